//! Shares a lane's heats out in tiles: runs of one shape's variants, each worked through by one device.
//!
//! A device that keeps to one shape makes its inputs once and sends few contenders to the races. A node that keeps to
//! one slice of the variants compiles only those. Slow shapes go first, so that their finals are not left to the end.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use itertools::Itertools;

use super::{AgentId, CaseId, DeviceId};

/// Enough that a shape's inputs, and one more contender, are a few percent of a tile's time.
const TILE_CASES: usize = 200;

/// A quicker kernel is launched many times a sample, so its heat is no shorter.
const QUICKEST_MICROSECONDS: f64 = 250.0;

/// How much more work another slice must have left before it is worth compiling.
const FOREIGN_PENALTY: f64 = 4.0;

#[derive(Clone)]
pub(super) struct Tile {
    pub contest: usize,
    /// Those not yet handed out are all in here.
    pub cases: Range<CaseId>,
    /// As shares of the contest's variants.
    slice: Range<f64>,
}

#[derive(Default)]
pub(super) struct Tiles {
    /// The first contest that has not been cut.
    uncut: usize,
    unclaimed: Vec<Tile>,
    claimed: BTreeMap<DeviceId, Tile>,
    /// The time of a launch, for the contests under way that have had a pass.
    launch_times: HashMap<usize, f64>,
    /// Where each agent's slice lies. Empty after the devices have changed.
    homes: HashMap<AgentId, f64>,
}

type Devices = BTreeMap<DeviceId, AgentId>;

impl Tiles {
    pub fn on_devices_changed(&mut self, device: DeviceId) {
        self.unclaimed.extend(self.claimed.remove(&device));
        self.homes.clear();
    }

    pub fn on_timed(&mut self, contest: usize, microseconds: f64) {
        self.launch_times.entry(contest).or_insert(microseconds.max(QUICKEST_MICROSECONDS));
    }

    pub fn on_decided(&mut self, contest: usize) {
        self.launch_times.remove(&contest);
    }

    pub fn of(&mut self, device: DeviceId) -> Option<&mut Tile> {
        self.claimed.get_mut(&device)
    }

    pub fn uncut(&self) -> usize {
        self.uncut
    }

    /// Drops the device's tile, and gives it another if there is one. `next` is the first contest that has not been
    /// cut and has heats left, with its singles.
    pub fn claim(
        &mut self,
        device: DeviceId,
        devices: &Devices,
        contests: usize,
        next: Option<(usize, Range<CaseId>)>,
    ) -> bool {
        self.claimed.remove(&device);
        let home = self.home_of(device, devices);
        let tile = match next {
            Some((contest, cases)) => {
                // With more devices than shapes, many share a shape in any case.
                let slices =
                    (cases.len() / TILE_CASES).max(devices.len() / contests).min(self.homes.len()).min(cases.len());
                self.cut(contest, &cases, slices.max(1), home)
            }
            None => self.take_unclaimed(home).or_else(|| self.steal(home)),
        };
        tile.map(|tile| self.claimed.insert(device, tile)).is_some()
    }

    fn home_of(&mut self, device: DeviceId, devices: &Devices) -> f64 {
        if self.homes.is_empty() {
            let homes = devices.values().sorted().dedup_with_count().scan(0, |taken, (count, agent)| {
                *taken += count;
                Some((*agent, (*taken as f64 - count as f64 / 2.0) / devices.len() as f64))
            });
            self.homes = homes.collect();
        }
        devices.get(&device).and_then(|agent| self.homes.get(agent)).copied().unwrap_or_default()
    }

    fn cut(&mut self, contest: usize, cases: &Range<CaseId>, slices: usize, home: f64) -> Option<Tile> {
        self.uncut = contest + 1;
        let (at, share) = (|slice| cases.start + cases.len() * slice / slices, |slice| slice as f64 / slices as f64);
        let tiles = (0..slices).map(|slice| Tile {
            contest,
            cases: at(slice)..at(slice + 1),
            slice: share(slice)..share(slice + 1),
        });
        let (mut own, others): (Vec<_>, Vec<_>) = tiles.partition(|tile| tile.slice.contains(&home));
        self.unclaimed.extend(others);
        own.pop()
    }

    /// A shape that has yet to report a time is likely to be a slow one.
    fn work_in(&self, tile: &Tile) -> f64 {
        tile.cases.len() as f64 * self.launch_times.get(&tile.contest).unwrap_or(&1e12)
    }

    fn take_unclaimed(&mut self, home: f64) -> Option<Tile> {
        let merits = self.unclaimed.iter().map(|tile| (tile.slice.contains(&home), self.work_in(tile)));
        let best = merits.position_max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))?;
        Some(self.unclaimed.swap_remove(best))
    }

    /// The second half of the tile that has most work left.
    fn steal(&mut self, home: f64) -> Option<Tile> {
        let merit = |tile: &Tile| self.work_in(tile) / if tile.slice.contains(&home) { 1.0 } else { FOREIGN_PENALTY };
        let victims = self.claimed.iter().filter(|(_, tile)| !tile.cases.is_empty());
        let victim = *victims.max_by(|a, b| merit(a.1).total_cmp(&merit(b.1)))?.0;
        let tile = self.claimed.get_mut(&victim)?;
        let stolen = Tile { cases: tile.cases.start.midpoint(tile.cases.end)..tile.cases.end, ..tile.clone() };
        tile.cases.end = stolen.cases.start;
        Some(stolen)
    }
}
