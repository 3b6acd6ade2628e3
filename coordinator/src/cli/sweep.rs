//! `coordinator sweep`.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use hipsweep_kernels::model::settings::{Audit, Cache, MAX_SAMPLES, Settings};
use hipsweep_proto::options::parse_seconds;

use super::baseline::GateArgs;
use super::execution::{ExecutionArgs, SweepSelection};
use super::search::SearchArgs;
use super::selection::Selection;
use super::{CommandOutcome, origin};
use crate::client::Client;
use crate::plan::{Filter, Placement, Submission};
use crate::record::GateTerms;
use crate::spec::Importer;

const EXAMPLES: &str = "\
Examples:
  coordinator sweep quick
  coordinator sweep kernel.toml --shape 4096x512 --set BLOCK=128,256 --out results.json
  coordinator sweep kernel.toml --budget 10m
  coordinator sweep kernel.toml --baseline main --threshold 3
  coordinator sweep silu --listen 0.0.0.0:7070 --wait-for 8
  coordinator sweep gemm --access client.access --on MI300X --detach";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct SweepArgs {
    /// Stop a case whose own run takes longer; 0 for no limit
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = parse_seconds)]
    timeout: Duration,
    /// Take exactly this many samples [default: until the median is known to 1%]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_SAMPLES)))]
    samples: Option<u32>,
    /// Give clear losers all their samples; --samples and --baseline imply this
    #[arg(long)]
    no_early_stop: bool,
    /// Whether a launch finds its data in the caches [default: cold, and warm on the cpu runtime]
    #[arg(long, value_enum)]
    cache: Option<CacheChoice>,
    /// How a GPU's launches are queued; graph falls back to gated where capture fails
    #[arg(long, value_enum, default_value = "graph")]
    method: MethodChoice,
    /// Which cases get the deeper checks: fresh inputs, many launches, dirty shared memory and fenced buffers
    #[arg(long, value_enum, default_value = "winners")]
    audit: AuditChoice,
    /// Repeat the audit that had this seed [default: a new one each time]
    #[arg(long, value_name = "N")]
    audit_seed: Option<u32>,
    /// A name to use in place of its id, with `report`, `compare`, --baseline and so on
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// Run only on the models whose names contain this, and wait for one; repeatable [default: each model present]
    #[arg(long, value_name = "MODEL", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    on: Vec<String>,
    /// Run every case on every device, and not once on each model
    #[arg(long)]
    each_device: bool,
    /// Fail on what is slower than in this sweep, JSON report, rocfft-perf folder or rocFFT table
    #[arg(long, value_name = "ID|LABEL|FILE", value_hint = clap::ValueHint::AnyPath, help_heading = "Gate")]
    baseline: Option<String>,
    #[command(flatten)]
    gate: GateArgs,
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    execution: ExecutionArgs,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, ValueEnum)]
enum AuditChoice {
    Winners,
    All,
    None,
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

impl SweepArgs {
    pub fn run(self, state: &Path) -> Result<CommandOutcome> {
        self.execution.output.check()?;
        // Asking git takes as long as planning, so the two run in parallel.
        let targets = self.selection.targets.clone();
        let origin = std::thread::Builder::new().spawn(move || origin::gather(&targets))?;
        let on_a_node = self.execution.route(state)?.map(|route| {
            let on = self.on.clone();
            move |file| Client::connect(route.clone())?.describe(file, &on)
        });
        let mut importer = Importer::new(&self.execution.devices.interpreter, None);
        importer.on_a_node = on_a_node.as_ref().map(|import| import as _);
        let agent = if self.selection.names_a_python_file() { self.execution.launch_for_python(state)? } else { None };
        let expansion =
            self.selection.checked(importer, None, Filter { budget: self.search.budget, ..Filter::default() })?;
        let (search, plan) = (self.search.terms(&expansion)?, expansion.plan);
        let settings = Settings {
            timeout: Some(self.timeout).filter(|timeout| !timeout.is_zero()),
            samples: self.samples,
            cache: self.cache.map(|choice| match choice {
                CacheChoice::Cold => Cache::Cold,
                CacheChoice::Warm => Cache::Warm,
            }),
            gated: self.method == MethodChoice::Gated,
            audit: match self.audit {
                AuditChoice::Winners => Audit::Winners,
                AuditChoice::All => Audit::All,
                AuditChoice::None => Audit::None,
            },
            audit_seed: self.audit_seed,
            is_decisive: false,
            // The gate judges every case's time, even a loser's, so a baseline turns early stopping off.
            stops_early: !self.no_early_stop && self.baseline.is_none(),
        };
        let placement = Placement { on: self.on, each_device: self.each_device, wait_for: self.execution.wait_for() };
        let origin = origin.join().map_err(|_| anyhow!("cannot tell where the sweep comes from"))?;
        let terms = GateTerms { rules: self.gate.rules(), baseline: self.baseline, ..GateTerms::default() };
        let submission =
            Submission { plan, settings, label: self.label, placement, origin, terms, build_only: false, search };
        self.execution.run(SweepSelection::New(Box::new(submission), &self.search.from), agent, state)
    }
}
