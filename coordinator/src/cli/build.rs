//! `coordinator build`.

use std::path::Path;

use anyhow::Result;
use hipsweep_kernels::arch::nominal_device;
use hipsweep_kernels::device::Device;
use hipsweep_proto::options::DeviceOptions;

use super::Ending;
use super::output::Output;
use super::selection::Selection;
use crate::launch::Source;
use crate::plan::Order;
use crate::record::Status;
use crate::report::table::View;
use crate::run::{Run, Work};
use crate::store::Store;

#[derive(clap::Args)]
pub struct Options {
    /// Compile for this architecture, such as gfx942, sm_90 or cpu [default: this machine's]
    #[arg(long, value_parser = nominal_device, conflicts_with_all = ["device", "runtime"])]
    arch: Option<Device>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    devices: DeviceOptions,
    #[command(flatten)]
    output: Output,
}

impl Options {
    pub fn run(self, state: &Path) -> Result<Ending> {
        self.output.check()?;
        let plan = self.selection.checked_plan(self.arch.as_ref(), true)?;
        let source = Source::Local { devices: self.devices, build_for: self.arch.map(|device| device.target) };
        let (settings, label, placement, origin) = Default::default();
        let order = Order { plan, settings, label, placement, origin, build_only: true };
        let run = Run { work: Work::New(Box::new(order)), source, state };
        // Nothing is measured, so only the cache keeps anything.
        run.execute(Store::in_memory()?, |mut report| {
            report.sweep.id = None;
            report.devices.clear();
            report.provenance = None;
            self.output.write(&report, View::Builds)?;
            Ok(if report.tally()?.is_clean(Status::Built) { Ending::Good } else { Ending::CasesFailed })
        })
    }
}
