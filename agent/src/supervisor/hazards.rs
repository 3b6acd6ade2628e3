//! Puts an audited case through the hazards, and decides what a worker's death there means.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use hipsweep_kernels::model::outcome::{Failure, FailureKind};
use hipsweep_kernels::model::settings::Settings;

use super::{Supervisor, end};
use crate::worker::protocol::{Hazard, HazardEvent, WorkerCase, WorkerRequest};

enum HazardEnding {
    /// The hazard could not be set up, which says nothing of the case.
    NotTried,
    Survived(Option<String>),
    Faulted(Failure),
}

impl Supervisor {
    /// Returns the case's warnings, or its failure. The outer error means that the device is lost.
    pub(super) async fn face_hazards(
        &mut self,
        case: &Arc<WorkerCase>,
        settings: Settings,
        notify: &dyn Fn(String),
    ) -> Result<Result<Vec<String>, Failure>> {
        let mut warnings = Vec::new();
        let fences = self.face(Hazard::Fences, case, settings, notify).await?;
        if !matches!(fences, HazardEnding::Survived(_)) {
            // A fence stops a read and a write alike, and only the margins tell them apart.
            match (self.face(Hazard::Margins, case, settings, notify).await?, fences) {
                (HazardEnding::Survived(Some(write)), _) => {
                    return Ok(Err(FailureKind::Wrong.because(write).within("in its audit")));
                }
                (HazardEnding::Faulted(fault), _) => {
                    return Ok(Err(fault.within("in its audit, it reached far outside its buffers")));
                }
                (HazardEnding::Survived(None), HazardEnding::Faulted(_)) => warnings
                    .push("it reads outside a buffer, which faults where the buffer borders on unmapped memory".into()),
                (HazardEnding::NotTried, HazardEnding::Faulted(fault)) => {
                    return Ok(Err(fault.within("in its audit, it read or wrote outside its buffers")));
                }
                _ => {}
            }
        }
        if case.kernel.candidate.shared_buffers().any(|buffer| buffer.has_default_data) {
            warnings.extend(match self.face(Hazard::LargeInputs, case, settings, notify).await? {
                HazardEnding::NotTried => None,
                HazardEnding::Survived(overflow) => overflow,
                HazardEnding::Faulted(fault) => Some(format!("with much larger inputs it fails: {fault}")),
            });
        }
        Ok(Ok(warnings))
    }

    async fn face(
        &mut self,
        hazard: Hazard,
        case: &Arc<WorkerCase>,
        settings: Settings,
        notify: &dyn Fn(String),
    ) -> Result<HazardEnding> {
        self.needs_python |= case.needs_python();
        let (mut child, mut is_running) = (self.lease_worker(notify).await?, false);
        // A failed send needs no handling here, since the worker then fails to answer.
        child.send(&WorkerRequest::Hazard(hazard, case.clone(), settings.cache)).await.ok();
        let fault = loop {
            let limit = settings.timeout.unwrap_or(Duration::MAX).saturating_add(Duration::from_secs(if is_running {
                0
            } else {
                60
            }));
            match tokio::time::timeout(limit, child.receive()).await {
                Ok(Ok(HazardEvent::IsRunning(is))) => is_running = is,
                Ok(Ok(HazardEvent::Done(Ok(finding)))) => {
                    self.keep(child);
                    return Ok(HazardEnding::Survived(finding));
                }
                Ok(Ok(HazardEvent::Done(Err(failure)))) if failure.kind != FailureKind::Crashed => {
                    self.keep(child);
                    return Ok(HazardEnding::NotTried);
                }
                Ok(Ok(HazardEvent::Done(Err(fault)))) => break end(&mut child).await.map(|()| fault)?,
                Ok(Err(_)) => {
                    end(&mut child).await?;
                    break FailureKind::Crashed.because(format!("the worker {}", child.cause_of_death().await));
                }
                Err(_) => break end(&mut child).await.map(|()| FailureKind::Timeout.because("it did not end"))?,
            }
        };
        Ok(if is_running { HazardEnding::Faulted(fault) } else { HazardEnding::NotTried })
    }
}
