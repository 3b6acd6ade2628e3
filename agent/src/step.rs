//! The cases that a device runs in one go: a lone heat, a lot of pairs, or a race.

use std::sync::Arc;

use anyhow::Result;
use hipsweep_kernels::device::Device;
use hipsweep_kernels::outcome::{CaseResult, Facts, Failure, Outcome};
use hipsweep_kernels::settings::{Mode, Settings};
use hipsweep_proto::messages::Entrant;
use tokio_util::task::AbortOnDropHandle;

use crate::bench::{self, Ready};
use crate::node::Node;
use crate::program;
use crate::supervisor::Supervisor;

/// A case that is being resolved and compiled in the background.
pub type Preparing = AbortOnDropHandle<(Facts, Result<Ready, Failure>)>;

pub fn prepare(node: &Arc<Node>, bench: &bench::Opened, device: &Device, entrant: &Entrant) -> Preparing {
    let (node, bench, device, entrant) = (node.clone(), bench.clone(), device.clone(), entrant.clone());
    AbortOnDropHandle::new(tokio::spawn(async move {
        let mut facts = Facts::default();
        let case = match &*bench {
            Ok(bench) => bench.prepare(&node, &device, &entrant, &mut facts).await,
            Err(failure) => Err(failure.clone()),
        };
        (facts, case)
    }))
}

/// An error means that the device is lost. Dropping the future stops whatever it has started.
pub async fn run(
    supervisor: &mut Supervisor,
    mode: Mode,
    settings: Settings,
    cases: Vec<(u64, Preparing)>,
    notify: &dyn Fn(String),
) -> Result<Vec<(u64, CaseResult)>> {
    let (mut results, mut kernels, mut programs) = (Vec::new(), Vec::new(), Vec::new());
    for (id, preparing) in cases {
        match preparing.await? {
            (facts, Err(failure)) => results.push((id, CaseResult { outcome: Outcome::Failed(failure), facts })),
            (facts, Ok(_)) if mode == Mode::Build => results.push((id, CaseResult { outcome: Outcome::Built, facts })),
            (facts, Ok(Ready::Kernel(case))) => kernels.push((id, case, facts)),
            (facts, Ok(Ready::Program(case))) => programs.push((id, case, facts)),
        }
    }
    let ready = kernels.iter().map(|(_, case, _)| case.clone()).collect();
    let mut outcomes = supervisor.run(mode, settings, ready, notify).await?;
    let ready = programs.iter_mut().map(|(_, case, facts)| (&**case, facts)).collect();
    outcomes.extend(program::run(supervisor, mode, settings, ready, notify).await?);
    let kernels = kernels.into_iter().map(|(id, _, facts)| (id, facts));
    let timed = kernels.chain(programs.into_iter().map(|(id, _, facts)| (id, facts)));
    for ((id, facts), outcome) in timed.zip(outcomes) {
        results.push((id, CaseResult { outcome: outcome.map_or_else(Outcome::Failed, Outcome::Pass), facts }));
    }
    Ok(results)
}
