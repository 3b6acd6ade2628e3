//! One sweep while it is being run: its devices, its counts, and what has yet to be committed.

mod changes;

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use anyhow::Result;
use hipsweep_kernels::input::files::Blob;
use itertools::Itertools;

use super::fleet::free_name;
use super::gate_run::Referee;
use crate::gate::Gate;
use crate::plan::{Entry, Lane, Order, Plan};
use crate::record::{CaseId, DeviceId, JoinedDevice, PastResult, State, Status, Summary, Sweep};
use crate::schedule::{self, Scheduler, SweepId};
use crate::store::{Change, Claim, Key, Store};

pub struct Job {
    pub key: Key,
    pub order: Order,
    pub blobs: HashMap<String, Blob>,
    pub claim: Option<Claim>,
    /// Empty until it starts.
    pub lanes: Vec<Lane>,
    /// Under the names that they have in this sweep, where a name always means the same device and versions.
    pub devices: HashMap<DeviceId, JoinedDevice>,
    /// Those that it has set aside, each with its agent's instance.
    pub barred: HashMap<DeviceId, String>,
    /// Once it has started, if it has a baseline or a base.
    pub referee: Option<Referee>,
    pub state: State,
    pub waits_for: Option<String>,
    statuses: Vec<Status>,
    counts: BTreeMap<Status, usize>,
    /// The time that earlier runs took, and when this one began.
    clock: Option<(Duration, Instant)>,
    changes: Vec<Change>,
    committed: Option<(State, Option<String>)>,
}

impl Job {
    pub fn new(key: Key, order: Order, claim: Option<Claim>) -> Self {
        let counts = BTreeMap::from([(Status::Pending, order.plan.entries.len())]);
        let (lanes, devices, barred, waits_for, statuses, clock, changes, committed) = Default::default();
        Self {
            blobs: order.plan.blobs(),
            key,
            order,
            claim,
            lanes,
            devices,
            barred,
            referee: None,
            state: State::Queued,
            waits_for,
            statuses,
            counts,
            clock,
            changes,
            committed,
        }
    }

    pub fn id(&self) -> SweepId {
        SweepId(self.key.number)
    }

    pub fn cases(&self) -> usize {
        self.order.plan.entries.len() * self.lanes.len()
    }

    pub fn start(&mut self, lanes: Vec<Lane>, elapsed: Duration) {
        (self.lanes, self.state, self.clock) = (lanes, State::Running, Some((elapsed, Instant::now())));
    }

    /// Its schedule as the database has it, which must be up to date.
    pub fn schedule(&mut self, store: &Store) -> Result<schedule::Sweep> {
        let mut sweep = schedule::Sweep::new(self.order.plan.contests.clone(), self.lanes.len(), self.order.build_only);
        if let Some(gate) = store.gate(&self.key)?.filter(|_| !self.order.build_only) {
            let referee =
                Referee::new(&self.order.plan, &self.lanes, &Gate::new(gate)?, store.baseline_plan(&self.key)?);
            self.blobs.extend(referee.baseline.iter().flat_map(Plan::blobs));
            sweep.prefer(&referee.favourites);
            self.referee = Some(referee);
        }
        let mut statuses = vec![Status::Pending; self.cases()];
        if !self.devices.is_empty() {
            let by_name = self.devices.iter().map(|(device, joined)| (joined.id.as_str(), *device)).collect();
            store.replay(&self.key, &by_name, |contest| {
                sweep.restore(contest);
                for (case, (_, result)) in contest.iter().filter_map(|past| Some((past.case, past.result?))) {
                    let status = if let PastResult::Failed { kind, .. } = result {
                        Status::of_failure(kind)
                    } else {
                        Status::Pass
                    };
                    statuses.get_mut(case).into_iter().for_each(|slot| *slot = status);
                }
            })?;
        }
        (self.counts, self.statuses, self.committed) =
            (statuses.iter().copied().counts().into_iter().collect(), statuses, None);
        Ok(sweep)
    }

    /// Gives the device's lane, if it has one.
    pub fn admit(&mut self, device: DeviceId, joined: &JoinedDevice, scheduler: &mut Scheduler) -> Option<usize> {
        let name = self.devices.get(&device).map(|known| known.id.clone());
        let name =
            name.unwrap_or_else(|| free_name(&joined.id, |name| self.devices.values().any(|known| known.id == name)));
        let model = joined.device.model();
        let is_its_own = |lane: &Lane| {
            lane.model == model && lane.device.as_ref().is_none_or(|only| [&name, &joined.id].contains(&only))
        };
        let is_trusted = !self.barred.contains_key(&device) && joined.set_aside.is_none();
        let lane = self.lanes.iter().position(is_its_own).filter(|_| is_trusted || self.order.placement.each_device)?;
        self.devices.entry(device).or_insert_with(|| JoinedDevice { id: name, ..joined.clone() });
        self.amend(device, |_| ());
        scheduler.admit(self.id(), device, lane);
        let former = self.referee.as_ref().and_then(|referee| referee.recognise(self.devices.get(&device)?));
        scheduler.sweep(self.id()).zip(former).into_iter().for_each(|(sweep, former)| sweep.recognise(device, former));
        Some(lane)
    }

    /// Changes what is stored of one of its devices.
    pub fn amend(&mut self, device: DeviceId, change: impl FnOnce(&mut JoinedDevice)) {
        if let Some(known) = self.devices.get_mut(&device) {
            change(known);
            self.changes.push(Change::Device(Box::new(known.clone())));
        }
    }

    pub fn name_of(&self, device: DeviceId) -> String {
        self.devices.get(&device).map(|known| known.id.clone()).unwrap_or_default()
    }

    /// With its bench's number. The baseline's entries and benches are numbered after the sweep's own.
    pub fn entry(&self, case: CaseId) -> (&Plan, Entry, usize) {
        let (own, baseline) = (&self.order.plan, self.referee.as_ref().and_then(|referee| referee.baseline.as_ref()));
        let former = baseline.zip(case.checked_sub(self.cases()));
        let (plan, index, benches_before) =
            former.map_or((own, case, 0), |(plan, index)| (plan, index, own.benches.len()));
        let entry = plan.entries[index % plan.entries.len()];
        (plan, entry, benches_before + entry.bench)
    }

    pub fn describe(&self, case: CaseId) -> String {
        let (plan, entry, _) = self.entry(case);
        let (bench, shape, variant) = plan.parts(entry);
        format!("{} {} on {}", bench.name.bench, variant.name, shape.shape.canonical())
    }

    pub fn summary(&self) -> Summary {
        let sweep = Sweep {
            id: Some(self.key.id.clone()),
            label: self.order.label.clone(),
            state: self.state,
            elapsed_seconds: self.clock.map(|(before, since)| before.saturating_add(since.elapsed()).as_secs_f64()),
            ..Sweep::unstored(self.order.plan.name.clone())
        };
        let counts = self.counts.iter().filter(|(_, count)| **count > 0).map(|(status, count)| (*status, *count));
        Summary {
            sweep,
            counts: counts.collect(),
            waits_for: self.waits_for.clone(),
            user: self.order.origin.user.clone(),
        }
    }
}
