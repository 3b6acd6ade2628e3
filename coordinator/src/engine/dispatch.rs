//! Sends assignments to agents, and finds the files that they ask for.

use hipsweep_kernels::input::blob::Blob;
use hipsweep_kernels::model::settings::{Mode, Settings};
use hipsweep_proto::messages::{Assignment, Entrant};
use hipsweep_proto::v1;
use hipsweep_proto::v1::coordinator_message::Message;

use super::Engine;
use crate::plan::Dialect;
use crate::schedule::{Assigned, Purpose, SweepId, TriageStep};

/// A bench's id has the bench's number in this many low bits, and its sweep's number above them.
const BENCH_BITS: u32 = 32;

pub(super) fn sweep_of(bench: u64) -> SweepId {
    SweepId((bench >> BENCH_BITS).cast_signed())
}

fn triage_of(purpose: Purpose) -> v1::Triage {
    let Purpose::Triage(triage) = purpose else { return v1::Triage::Unspecified };
    match triage.step {
        TriageStep::Witness => v1::Triage::Unspecified,
        TriageStep::FreshWitness | TriageStep::FreshSuspect => v1::Triage::FreshWorker,
        TriageStep::SelfTest | TriageStep::Control => v1::Triage::SelfTest,
    }
}

impl Engine {
    pub(super) fn dispatch(&mut self, Assigned { id, attempt, sweep, device, mode, purpose, cases }: Assigned) {
        let Some((job, member)) = self.jobs.get(&sweep).zip(self.fleet.members.get(&device)) else { return };
        let Some(agent) = member.agent.and_then(|agent| self.fleet.agents.get_mut(&agent)) else { return };
        let submission = &job.submission;
        // An agent compares a contest's heats with each other, so other work, such as a retry, names no contest.
        let contest =
            cases.first().filter(|_| purpose == Purpose::Heat).map(|&case| submission.plan.contest_of(case) as u64);
        let entrants = cases.into_iter().map(|case| {
            let (plan, entry, number) = job.entry(case);
            let (bench, shape, variant) = plan.parts(entry);
            let id = sweep.0.cast_unsigned() << BENCH_BITS | number as u64;
            if agent.benches_sent.insert(id) {
                agent.sender.send(Message::Bench(v1::Bench {
                    id,
                    sweep: job.key.id.clone(),
                    ..(&bench.shipment).into()
                }));
            }
            Entrant { case: case as u64, bench: id, shape: shape.shape.clone(), variant: (**variant).clone() }
        });
        // A retry is audited too, or a case that failed only its audit would seem to pass on every other device.
        let is_decisive = match purpose {
            Purpose::Triage(triage) => !triage.step.is_self_test(),
            _ => mode == Mode::Pairs || self.scheduler.is_a_final(id),
        };
        let assignment = Assignment {
            id,
            attempt,
            mode,
            contest,
            triage: triage_of(purpose),
            is_search: job.search.is_some() && matches!(purpose, Purpose::Heat | Purpose::Calibration),
            entrants: entrants.collect(),
            device: member.joined.device.index,
            settings: Settings { is_decisive, ..submission.settings },
            sweep: job.key.id.clone(),
            owner: submission.origin.user.clone().unwrap_or_default(),
        };
        let mut assignment = v1::Assignment::from(assignment);
        if let Some(settings) =
            assignment.settings.as_mut().filter(|_| !self.scheduler.understands(device, Dialect::Audits))
        {
            (settings.audit, settings.decisive) = Default::default();
        }
        agent.sender.send(Message::Assignment(assignment));
    }

    pub(super) fn blob(&self, hash: &str) -> Option<Blob> {
        self.jobs.values().find_map(|job| job.blobs.get(hash)).cloned()
    }
}
