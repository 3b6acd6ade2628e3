//! Runs a right kernel and a wrong one through the same code as a sweep's cases.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use hipsweep_kernels::model::device::{Ceilings, Device, Runtime};
use hipsweep_kernels::model::outcome::{Check, Conditions, Facts, Failure, FailureKind, Measurement};
use hipsweep_kernels::model::settings::{Mode, Settings};
use itertools::Itertools;

use super::checklist::{CheckItem, Level};
use super::within;
use crate::executor::bench::ReadyCase;
use crate::executor::node::NodeResources;
use crate::executor::self_test;
use crate::supervisor::Supervisor;
use crate::worker::protocol::{OpenDevice, WorkerCase};

/// These settings have no timeout, because the check puts its own time limit on each step.
const SETTINGS: Settings = Settings { timeout: None, ..self_test::SETTINGS };

const CANNOT_START: &str = "mend what is marked above, or choose other devices with --device";
const CANNOT_COMPILE: &str =
    "install a compiler that works and knows this architecture; for a GPU, a newer ROCm or NVRTC";
const CANNOT_RUN: &str = "see that the driver and the libraries are of releases that go together and support this \
                          device, and read `sudo dmesg`; if all that is well, send this output to hipsweep's authors";

struct Steps {
    findings: Vec<CheckItem>,
    limit: Duration,
    /// The supervisor's latest notice, such as who holds the GPU.
    notice: RefCell<Option<String>>,
}

/// Tests one device, and stops at the first step that fails.
pub async fn run(node: &Arc<NodeResources>, runtime: Runtime, index: u32, limit: Duration) -> Vec<CheckItem> {
    let mut steps = Steps { findings: Vec::new(), limit, notice: RefCell::default() };
    steps.all(node, OpenDevice::new(vec![runtime], Some(index))).await;
    steps.findings
}

impl Steps {
    async fn all(&mut self, node: &Arc<NodeResources>, open: OpenDevice) -> Option<()> {
        let mut supervisor = self
            .take("start", CANNOT_START, async |_| {
                let (supervisor, opened) = Supervisor::open(&node.workers, open).await?;
                let facts = [opened.device.model(), opened.device.firmware_version];
                Ok((supervisor, facts.iter().filter(|fact| !fact.is_empty()).join(", ")))
            })
            .await?;
        let device = supervisor.device.clone();
        let [right, wrong] = self.take("compile", CANNOT_COMPILE, async |_| compile(node, &device).await).await?;
        let mut outcome = async |case, notify: &dyn Fn(String)| {
            let outcome = supervisor.run(Mode::Heats, SETTINGS, vec![case], notify).await?.pop();
            outcome.ok_or_else(|| anyhow::anyhow!("it has no outcome"))
        };
        self.take("right kernel", CANNOT_RUN, async |notify| Ok(((), passed(outcome(right, notify).await??)?))).await?;
        self.take("wrong kernel", CANNOT_RUN, async |notify| Ok(((), caught(outcome(wrong, notify).await?)?))).await?;
        self.take("speed", CANNOT_RUN, async |notify| Ok(((), speed(supervisor.ceilings(notify).await?)))).await
    }

    /// Runs one step under the time limit and records its finding. `step` returns a value and the finding's text.
    async fn take<T>(
        &mut self,
        subject: &str,
        fix: &str,
        step: impl AsyncFnOnce(&dyn Fn(String)) -> Result<(T, String)>,
    ) -> Option<T> {
        let ended = within(self.limit, step(&|text| drop(self.notice.replace(Some(text))))).await;
        let notice = self.notice.take().map(|text| format!("\n{text}")).unwrap_or_default();
        let (product, finding) = match ended {
            Ok(Ok((product, text))) => (Some(product), Level::Ok.of(subject, text + &notice)),
            Ok(Err(why)) => (None, Level::Fail.of(subject, format!("{why:#}")).fixed_by(fix)),
            Err(why) => {
                let fix = format!("if the machine is busy, raise --check-timeout; otherwise {fix}");
                (None, Level::Fail.of(subject, why + &notice).fixed_by(fix))
            }
        };
        self.findings.push(finding);
        product
    }
}

async fn compile(node: &NodeResources, device: &Device) -> Result<([Arc<WorkerCase>; 2], String)> {
    let started = Instant::now();
    let bench = self_test::bench(node).await?;
    let case = async |spoiled| match bench
        .prepare(node, device, &self_test::entrant(0, spoiled), &mut Facts::default())
        .await?
    {
        ReadyCase::Kernel(case) => Ok(case),
        ReadyCase::Program(_) => Err(FailureKind::Failed.because("it is not a kernel")),
    };
    let (_, right, wrong) =
        tokio::try_join!(node.workers.tools(device), case(None), case(Some(self_test::ELEMENTS - 1)))?;
    Ok(([right, wrong], format!("for {}, in {:.1} s", device.target, started.elapsed().as_secs_f64())))
}

fn passed(Measurement { samples, method, cache, check, conditions, .. }: Measurement) -> Result<String> {
    if let Check::Unchecked { reason } = check {
        bail!("its answer was not checked: {reason}");
    }
    let (time, how) = (samples.estimate(), format!("method {method:?}, cache {cache:?}").to_lowercase());
    let Conditions { clock_mhz, temperature_c, power_w, throttled, shared, .. } = conditions;
    let readings = [
        clock_mhz.map(|clock| format!("; {clock} MHz")),
        temperature_c.map(|heat| format!("; {heat:.0} C")),
        power_w.map(|power| format!("; {power:.0} W")),
        (throttled == Some(true)).then(|| "; throttled".into()),
        (shared == Some(true)).then(|| "; another process uses this GPU".into()),
    ];
    let readings: String = readings.into_iter().flatten().collect();
    Ok(format!(
        "passes its check, and takes {:.2} us ({:.2} to {:.2}); {how}{readings}",
        time.median, time.low, time.high
    ))
}

fn caught(outcome: Result<Measurement, Failure>) -> Result<String> {
    match outcome {
        Err(Failure { kind: FailureKind::Wrong, reason, .. }) => Ok(format!("is caught: {reason}")),
        Err(failure) => Err(failure.into()),
        Ok(_) => bail!("it passed, so no check on this device can be trusted"),
    }
}

fn speed(Ceilings { copy_gbps, fp32_tflops, launch_gap_us }: Ceilings) -> String {
    let copy = copy_gbps.map_or("no figure for copies".into(), |rate| format!("copies {rate:.0} GB/s"));
    let sums = fp32_tflops.map_or("no figure for fp32".into(), |rate| format!("{rate:.3} TFLOP/s of fp32"));
    let gap = launch_gap_us.map(|gap| format!("; {gap:.2} us between launches")).unwrap_or_default();
    format!("{copy}; {sums}{gap}")
}
