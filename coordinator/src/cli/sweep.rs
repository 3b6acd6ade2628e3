//! `coordinator sweep`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use hipsweep_kernels::settings::{Cache, Settings};
use hipsweep_proto::options::{DeviceOptions, parse_seconds};

use super::Ending;
use super::output::Output;
use super::selection::Selection;
use crate::launch::Source;
use crate::record::{Status, Tally};
use crate::run::Run;
use crate::store::Store;

const EXAMPLES: &str = "\
Examples:
  coordinator sweep quick
  coordinator sweep kernel.toml --shape 4096x512 --set BLOCK=128,256 --out results.json
  coordinator sweep silu --listen 0.0.0.0:7070 --wait-for 8";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// Stop a case whose own run takes longer; 0 for no limit
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = parse_seconds)]
    timeout: Duration,
    /// Take exactly this many samples [default: until the median is known to 1%]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    samples: Option<u32>,
    /// Whether a launch finds its data in the caches [default: cold, and warm on the cpu runtime]
    #[arg(long, value_enum)]
    cache: Option<CacheChoice>,
    /// How a GPU's launches are queued; graph falls back to gated where capture fails
    #[arg(long, value_enum, default_value = "graph")]
    method: MethodChoice,
    /// A name by which `report` can find this sweep
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// What makes the exit status 1: any failed case, or only a shape with no winner
    #[arg(long, value_enum, default_value = "any")]
    fail_on: FailOn,
    /// Run on the agents that join at this address, and not on this machine
    #[arg(long, value_name = "HOST:PORT", value_parser = parse_address, conflicts_with_all = ["device", "runtime", "jobs"])]
    listen: Option<SocketAddr>,
    /// Hold the start until this many devices have joined [default: 1]
    #[arg(long, value_name = "N", requires = "listen")]
    wait_for: Option<NonZeroUsize>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    devices: DeviceOptions,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
enum CacheChoice {
    Cold,
    Warm,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum MethodChoice {
    Graph,
    Gated,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Any,
    NoWinner,
}

fn parse_address(text: &str) -> Result<SocketAddr, String> {
    let addresses = text.to_socket_addrs().map_err(|why| format!("{why}; expected an address such as 0.0.0.0:7070"));
    addresses?.next().ok_or_else(|| "that name has no address".into())
}

impl FailOn {
    fn judge(self, tally: &Tally) -> Ending {
        let has_failed = match self {
            Self::Any => !tally.is_clean(Status::Pass),
            Self::NoWinner => tally.winnerless > 0,
        };
        if has_failed { Ending::CasesFailed } else { Ending::Good }
    }
}

impl Options {
    pub fn run(self, state: &Path) -> Result<Ending> {
        self.output.check()?;
        let plan = self.selection.checked_plan(None, false)?;
        let settings = Settings {
            timeout: Some(self.timeout).filter(|timeout| !timeout.is_zero()),
            samples: self.samples,
            cache: self.cache.map(|choice| match choice {
                CacheChoice::Cold => Cache::Cold,
                CacheChoice::Warm => Cache::Warm,
            }),
            gated: self.method == MethodChoice::Gated,
        };
        let source = match self.listen {
            Some(address) => Source::Listen { address, wait_for: self.wait_for.map_or(1, usize::from) },
            None => Source::Local { devices: self.devices, build_for: None },
        };
        let run = Run { plan: &plan, settings, label: self.label.as_deref(), build_only: false, source, state };
        run.execute(Store::open(state)?, |report| {
            self.output.write(&report, self.output.ranking())?;
            Ok(self.fail_on.judge(&report.tally()?))
        })
    }
}
