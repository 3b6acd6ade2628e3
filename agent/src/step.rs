//! The cases that a device runs in one go: a lone heat, a lot of pairs, or a race.

use std::sync::Arc;

use anyhow::Result;
use hipsweep_kernels::device::Device;
use hipsweep_kernels::outcome::{CaseResult, Facts, Failure, Outcome};
use hipsweep_kernels::settings::{Mode, Settings};
use hipsweep_proto::messages::Entrant;
use tokio_util::task::AbortOnDropHandle;

use crate::bench;
use crate::node::Node;
use crate::supervisor::Supervisor;
use crate::worker::protocol::Case;

/// A case that is being resolved and compiled in the background.
pub type Preparing = AbortOnDropHandle<(Facts, Result<Case, Failure>)>;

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
    let (mut results, mut ready, mut waiting) = (Vec::new(), Vec::new(), Vec::new());
    for (id, preparing) in cases {
        match preparing.await? {
            (facts, Err(failure)) => results.push((id, CaseResult { outcome: Outcome::Failed(failure), facts })),
            (facts, Ok(_)) if mode == Mode::Build => results.push((id, CaseResult { outcome: Outcome::Built, facts })),
            (facts, Ok(case)) => {
                ready.push(Arc::new(case));
                waiting.push((id, facts));
            }
        }
    }
    let outcomes = supervisor.run(mode, settings, ready, notify).await?;
    for ((id, facts), outcome) in waiting.into_iter().zip(outcomes) {
        results.push((id, CaseResult { outcome: outcome.map_or_else(Outcome::Failed, Outcome::Pass), facts }));
    }
    Ok(results)
}
