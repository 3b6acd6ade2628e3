//! One stored case in the user's own process, with no coordinator and no worker between them.

mod disassembly;
mod replay;

use std::sync::Arc;

use anyhow::Result;
use hipsweep_kernels::input::blob::Blob;
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::outcome::Facts;
use hipsweep_kernels::model::value::Variant;
use hipsweep_proto::foreground::Foreground;
use hipsweep_proto::messages::Entrant;
use hipsweep_proto::v1;

use crate::executor::bench::{OpenBench, ReadyCase};
use crate::executor::node::NodeResources;

pub const FOREGROUND: Foreground = Foreground {
    replay: |case, terms| replay::run(case, terms).map_err(|why| format!("{why:#}")),
    disassemble: |case, device, registers| disassembly::of(case, device, registers).map_err(|why| format!("{why:#}")),
};

fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

async fn prepare(
    node: &Arc<NodeResources>,
    stored: v1::StoredCase,
    device: &Device,
    facts: &mut Facts,
) -> Result<ReadyCase> {
    let (bench, variant) = (stored.bench.unwrap_or_default(), stored.variant.unwrap_or_default());
    let files =
        bench.files.iter().zip(stored.blobs).map(|(file, bytes)| (file.path.clone(), Blob::new(bytes))).collect();
    let variant = Variant {
        name: variant.name,
        params: variant.params.unwrap_or_default().try_into()?,
        is_yardstick: variant.yardstick,
    };
    let entrant = Entrant { case: 0, bench: 0, shape: stored.shape.unwrap_or_default().try_into()?, variant };
    Ok(OpenBench::open(node, bench, files).await?.prepare(node, device, &entrant, facts).await?)
}
