//! Reports with times of a test's choosing.

use std::sync::Arc;

use hipsweep_kernels::model::arch::nominal_device;
use hipsweep_kernels::model::device::Ceilings;
use hipsweep_kernels::model::outcome::{CaseResult, Check, Facts, Measurement, Outcome};
use hipsweep_kernels::model::samples::{Estimate, Samples};
use hipsweep_kernels::model::settings::{Cache, Method};
use hipsweep_kernels::model::value::{Row, Value, Variant};

use crate::record::{
    Basis, BenchName, Case, Change, JoinedDevice, Judgement, Progress, Report, Round, State, StoredResult, Sweep,
    TaggedShape,
};
use crate::report::table::View;
use crate::report::{Format, write};

/// A finalist of the group `axpy` on `N=size`, which moves 8 bytes and does 2 operations for each element.
pub fn timed(size: usize, variant: &str, microseconds: f64) -> Case {
    let samples = Samples::keeping_usable([0.99, 1.0, 1.01].map(|noise| noise * microseconds)).unwrap();
    let measurement = Measurement::new(samples, Method::Graph, Cache::Cold, Check::Passed { max_error: 0.0 });
    let facts = Facts { flops: Some(2.0 * size as f64), bytes: Some(8.0 * size as f64), ..Facts::default() };
    let latest = Box::new(StoredResult::of(CaseResult { outcome: Outcome::Pass(measurement), facts }, Round::Final));
    Case::new(
        size,
        Arc::new(BenchName { bench: "axpy".into(), group: "axpy".into(), kernel: "axpy".into() }),
        Arc::new(Variant { name: variant.into(), params: Row::default(), is_yardstick: false }),
        Arc::new(TaggedShape { shape: Row(vec![("N".into(), Value::Int(size as i64))]), tags: Row::default() }),
        Some("test model".into()),
        Progress::Decided { device: Some("node/0".into()), latest },
    )
}

pub fn edited(mut case: Case, edit: impl FnOnce(&mut StoredResult)) -> Case {
    let Progress::Decided { latest, .. } = &mut case.progress else { panic!("no verdict") };
    edit(latest);
    case
}

pub fn winning(case: Case) -> Case {
    edited(case, |latest| latest.best = true)
}

pub fn changed(mut case: Case, judgement: Judgement, baseline_us: f64) -> Case {
    let speedup = case.estimate().map(|now| baseline_us / now.median);
    let speedup = speedup.map(|median| Estimate { low: median * 0.99, median, high: median * 1.01 });
    case.change = Some(Box::new(Change {
        rerun_us: None,
        judgement,
        basis: Basis::Stored,
        baseline_us: Some(baseline_us),
        speedup,
        note: None,
    }));
    case
}

pub fn report(cases: Vec<Case>) -> Report {
    let sweep = Sweep { id: Some("0123abcd".into()), state: State::Done, ..Sweep::unstored("axpy".into()) };
    let device = JoinedDevice {
        id: "node/0".into(),
        host: "node".into(),
        device: nominal_device("gfx942").unwrap(),
        ceilings: Ceilings { copy_gbps: Some(2000.0), fp32_tflops: Some(50.0), launch_gap_us: Some(1.5) },
        quarantine: None,
    };
    let mut report = Report::new(sweep, cases);
    report.devices.push(device);
    report
}

pub fn written(report: &Report, format: Format) -> String {
    let mut out = Vec::new();
    write(report, format, crate::report::table::TableLayout { view: View::Ranking { top: 8 }, width: 120 }, &mut out)
        .unwrap();
    String::from_utf8(out).unwrap()
}
