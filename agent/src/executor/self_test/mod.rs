//! A small kernel that is known to be good, for `agent --check` and for telling a bad device from a bad case.

use std::time::Duration;

use anyhow::Result;
use hipsweep_kernels::input::blob::Blob;
use hipsweep_kernels::input::files::Bundle;
use hipsweep_kernels::model::settings::{Audit, Settings};
use hipsweep_kernels::model::value::{Row, Value, Variant};
use hipsweep_proto::messages::Entrant;
use hipsweep_proto::v1;

use super::bench::OpenBench;
use super::node::NodeResources;

const FILES: [(&str, &str); 2] =
    [("mirror.toml", include_str!("mirror.toml")), ("mirror.hip", include_str!("mirror.hip"))];
pub const ELEMENTS: i64 = 1 << 16;

/// A sweep's own settings, such as a short time limit, must not make the self-test fail.
pub const SETTINGS: Settings = Settings {
    audit: Audit::None,
    audit_seed: None,
    is_decisive: false,
    timeout: Some(Duration::from_secs(60)),
    samples: Some(9),
    cache: None,
    gated: false,
    stops_early: false,
};

pub async fn bench(node: &NodeResources) -> Result<OpenBench> {
    let files = Bundle::from(FILES.map(|(name, text)| (name.into(), Blob::new(text.as_bytes()))));
    OpenBench::open(node, v1::Bench { manifest: FILES[0].0.into(), ..v1::Bench::default() }, files).await
}

/// The kernel gets the `spoiled` element wrong on purpose, if one is given.
pub fn entrant(case: u64, spoiled: Option<i64>) -> Entrant {
    let row = |name: &str, value| Row(vec![(name.into(), Value::Int(value))]);
    let variant = Variant { name: String::new(), params: row("SPOILED", spoiled.unwrap_or(-1)), is_yardstick: false };
    Entrant { case, bench: 0, shape: row("N", ELEMENTS), variant }
}
