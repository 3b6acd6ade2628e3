//! One sweep while it is being run: its devices, its counts, and what has yet to be committed.

mod changes;
mod restore;
mod statuses;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hipsweep_kernels::input::blob::Blob;
use hipsweep_kernels::model::terminal::on_one_line;

pub use restore::Restored;

use super::fleet::free_name;
use super::gate_run::GateRun;
use crate::plan::{Dialect, Lane, Plan, PlanEntry, Submission};
use crate::record::{CaseId, DeviceId, JoinedDevice, State, Sweep, SweepSummary, counted};
use crate::schedule::{Scheduler, SweepId};
use crate::search::{Offer, Search};
use crate::store::{FileLock, StoreChange, SweepKey};
use statuses::CaseStatuses;

pub struct SweepJob {
    pub key: SweepKey,
    pub submission: Arc<Submission>,
    pub blobs: HashMap<String, Blob>,
    pub claim: Option<FileLock>,
    pub dialect: Dialect,
    /// The lanes are empty until the sweep starts.
    pub lanes: Vec<Lane>,
    /// The devices, under this sweep's names for them. Here a name always means the same device and versions.
    pub devices: HashMap<DeviceId, JoinedDevice>,
    /// The devices that this sweep excludes, each with its agent's instance id.
    pub left_out: HashMap<DeviceId, String>,
    /// Set once the sweep has started, if it has a baseline or a base.
    pub gate_run: Option<GateRun>,
    pub state: State,
    /// Set once the sweep has started, if it has a budget.
    pub search: Option<Search>,
    /// The search's new cases, which are scheduled only once they are committed.
    pub offers: Vec<Offer>,
    /// The assignments that were taken back from agents, whose results may still be on their way.
    pub withdrawn: HashSet<u64>,
    /// Set when failures have been retracted or a search has closed, until the schedule is read back.
    pub needs_rescheduling: bool,
    pub waits_for: Option<String>,
    pub statuses: CaseStatuses,
    /// The time that earlier runs took, and when this one began.
    clock: Option<(Duration, Instant)>,
    changes: Vec<StoreChange>,
    committed: Option<(State, Option<String>)>,
}

impl SweepJob {
    pub fn new(key: SweepKey, submission: Submission, claim: Option<FileLock>) -> Self {
        let statuses = CaseStatuses::pending(submission.plan.entries.listed().len());
        let (lanes, devices, left_out, waits_for, search, offers, withdrawn, clock, changes, committed) =
            Default::default();
        Self {
            blobs: submission.plan.blobs(),
            dialect: submission.dialect(),
            submission: Arc::new(submission),
            needs_rescheduling: false,
            key,
            claim,
            lanes,
            devices,
            left_out,
            gate_run: None,
            state: State::Queued,
            waits_for,
            statuses,
            search,
            offers,
            withdrawn,
            clock,
            changes,
            committed,
        }
    }

    pub fn id(&self) -> SweepId {
        SweepId(self.key.number)
    }

    /// How many case numbers the sweep takes. The baseline's follow them.
    pub fn numbers(&self) -> usize {
        self.submission.plan.entries.span() * self.lanes.len()
    }

    pub fn elapsed_seconds(&self) -> Option<f64> {
        self.clock.map(|(before, since)| before.saturating_add(since.elapsed()).as_secs_f64())
    }

    pub fn start(&mut self, lanes: Vec<Lane>, elapsed: Duration) {
        (self.lanes, self.clock) = (lanes, Some((elapsed, Instant::now())));
        // The sweep may have been cancelled while it was loading.
        if self.state == State::Queued {
            self.state = State::Running;
        }
    }

    pub fn may_have_suspects(&self) -> bool {
        self.gate_run.as_ref().is_some_and(|gate_run| !gate_run.has_no_suspects)
    }

    /// What the user is told as the sweep starts on this many devices.
    pub fn headline(&self, devices: usize) -> String {
        let devices = if devices > 0 { format!(" on {}", counted(devices, "device")) } else { String::new() };
        // A build is not stored, and uses no device.
        let place =
            if self.submission.build_only { String::new() } else { format!("{devices}; sweep {}", self.key.id) };
        let search = self.search.as_ref().map(|search| format!("a search of {}", search.summary().budget));
        format!(
            "{}: {}{place}",
            on_one_line(&self.submission.plan.name),
            search.unwrap_or_else(|| counted(self.numbers(), "case"))
        )
    }

    /// Admits a device to the sweep and returns its lane, or `None` if the sweep cannot use it.
    pub fn admit(&mut self, device: DeviceId, joined: &JoinedDevice, scheduler: &mut Scheduler) -> Option<usize> {
        if !scheduler.understands(device, self.dialect) {
            return None;
        }
        let name = self.devices.get(&device).map(|known| known.id.clone());
        let name =
            name.unwrap_or_else(|| free_name(&joined.id, |name| self.devices.values().any(|known| known.id == name)));
        let model = joined.device.model();
        let is_its_own = |lane: &Lane| {
            lane.model == model && lane.device.as_ref().is_none_or(|only| [&name, &joined.id].contains(&only))
        };
        let is_trusted = !self.left_out.contains_key(&device) && joined.quarantine.is_none();
        let lane =
            self.lanes.iter().position(is_its_own).filter(|_| is_trusted || self.submission.placement.each_device)?;
        self.devices.entry(device).or_insert_with(|| JoinedDevice { id: name, ..joined.clone() });
        self.amend(device, |_| ());
        scheduler.admit(self.id(), device, lane);
        let baseline_device =
            self.gate_run.as_ref().and_then(|gate_run| gate_run.recognise(self.devices.get(&device)?));
        scheduler
            .sweep(self.id())
            .zip(baseline_device)
            .into_iter()
            .for_each(|(sweep, baseline_device)| sweep.recognise(device, baseline_device));
        Some(lane)
    }

    /// Changes the stored record of one of the sweep's devices.
    pub fn amend(&mut self, device: DeviceId, change: impl FnOnce(&mut JoinedDevice)) {
        if let Some(known) = self.devices.get_mut(&device) {
            change(known);
            self.changes.push(StoreChange::Device(Box::new(known.clone())));
        }
    }

    pub fn name_of(&self, device: DeviceId) -> String {
        self.devices.get(&device).map(|known| known.id.clone()).unwrap_or_default()
    }

    /// Returns a case's plan, entry and bench number. The baseline's entries and benches follow the sweep's own.
    pub fn entry(&self, case: CaseId) -> (&Plan, PlanEntry, usize) {
        let own = self.search.as_ref().map_or(&self.submission.plan, |search| &search.plan);
        let baseline = self.gate_run.as_ref().and_then(|gate_run| gate_run.baseline.as_ref());
        let in_baseline = baseline.zip(case.checked_sub(self.numbers()));
        let (plan, index, benches_before) =
            in_baseline.map_or((own, case, 0), |(plan, index)| (plan, index, own.benches.len()));
        let entry = plan.entries.of(index);
        (plan, entry, benches_before + entry.bench)
    }

    pub fn describe(&self, case: CaseId) -> String {
        let (plan, entry, _) = self.entry(case);
        let (bench, shape, variant) = plan.parts(entry);
        format!("{} {} on {}", bench.name.bench, variant.name, shape.shape.canonical())
    }

    pub fn summary(&self) -> SweepSummary {
        let sweep = Sweep {
            id: Some(self.key.id.clone()),
            label: self.submission.label.clone(),
            state: self.state,
            elapsed_seconds: self.elapsed_seconds(),
            search: self.search.as_ref().map(Search::summary),
            ..Sweep::unstored(self.submission.plan.name.clone())
        };

        SweepSummary {
            sweep,
            counts: self.statuses.counts(),
            waits_for: self.waits_for.clone(),
            user: self.submission.origin.user.clone(),
        }
    }
}
