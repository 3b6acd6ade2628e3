//! Shares a lane's heats out in tiles: runs of one shape's variants, each worked through by one device.
//!
//! A device that keeps to one shape makes its inputs once, and sends few contenders to the races. Slow shapes go
//! first, so that their finals are not left to the end.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use itertools::Itertools;

use crate::record::{CaseId, DeviceId};

/// A tile is large enough that making a shape's inputs, and racing one more contender, are a small part of its time.
const TILE_CASES: usize = 200;

/// Launch times are rounded up to this: a quicker kernel is launched many times a sample, so its heat is no shorter.
const QUICKEST_MICROSECONDS: f64 = 250.0;

/// The launch time assumed for a shape that has yet to report one, since such a shape is likely to be slow.
const UNTIMED_MICROSECONDS: f64 = 1e12;

/// The time, in heats, from a shape's last assignment to its winner: the work that its device still holds, a semifinal
/// and the final.
const HEATS_TO_THE_END: f64 = 100.0;

/// An assignment's launch times add up to about this. A heat is about 40 launches, so that is a second's work.
const LAUNCH_MICROSECONDS_AN_ASSIGNMENT: f64 = 25_000.0;

/// The smallest tile that is halved for a device that has other work. An idle device may halve any tile.
const FEWEST_WORTH_HALVING: usize = 128;

#[derive(Clone)]
pub(super) struct Tile {
    pub contest: usize,
    /// This range covers all of the tile's unassigned cases.
    pub cases: Range<CaseId>,
}

#[derive(Default)]
pub(super) struct Tiles {
    /// The first contest that has not been cut into tiles.
    pub uncut: usize,
    unclaimed: Vec<Tile>,
    pub claimed: BTreeMap<DeviceId, Tile>,
    /// The launch time of each contest in progress that has had a passing case.
    launch_times: HashMap<usize, f64>,
}

impl Tiles {
    pub fn on_dismissed(&mut self, device: DeviceId) {
        self.unclaimed.extend(self.claimed.remove(&device));
    }

    pub fn on_timed(&mut self, contest: usize, microseconds: f64) {
        self.launch_times.entry(contest).or_insert(microseconds.max(QUICKEST_MICROSECONDS));
    }

    pub fn on_decided(&mut self, contest: usize) {
        self.launch_times.remove(&contest);
    }

    /// Drops the device's tile, and gives it another if there is one. `next` covers the whole of the first uncut
    /// contest, and is cut into tiles unless the device is the only one.
    pub fn claim(&mut self, device: DeviceId, next: Option<Tile>, is_alone: bool, is_idle: bool) -> bool {
        self.claimed.remove(&device);
        self.uncut = next.as_ref().map_or(self.uncut, |next| next.contest + 1);
        let tile = match next {
            Some(whole) if is_alone => Some(whole),
            Some(whole) => Some(self.cut(&whole)),
            None => self
                .split_straggler()
                .or_else(|| self.take_unclaimed())
                .or_else(|| self.steal(if is_idle { 1 } else { FEWEST_WORTH_HALVING }, 0.0)),
        };
        tile.map(|tile| self.claimed.insert(device, tile)).is_some()
    }

    /// Cuts a contest into tiles and returns one. The cuts and the first tile differ from contest to contest, so that a
    /// fleet compiles every variant at once.
    fn cut(&mut self, Tile { contest, cases }: &Tile) -> Tile {
        let count = (cases.len() / TILE_CASES).max(1);
        let shift = contest * 97 % (3 * TILE_CASES / 2);
        let cuts = (1..count).map(|cut| cases.start + cases.len() * cut / count + shift - 3 * TILE_CASES / 4);
        let bounds = std::iter::once(cases.start).chain(cuts).chain([cases.end]).tuple_windows();
        let first = self.unclaimed.len() + contest % count;
        self.unclaimed.extend(bounds.map(|(start, end)| Tile { contest: *contest, cases: start..end }));
        self.unclaimed.swap_remove(first)
    }

    fn launch_time(&self, tile: &Tile) -> f64 {
        self.launch_times.get(&tile.contest).copied().unwrap_or(UNTIMED_MICROSECONDS)
    }

    /// How many of a contest's heats make about a second's work. More would pile a slow shape up on one device.
    pub fn most_at_once(&self, contest: usize) -> usize {
        self.launch_times
            .get(&contest)
            .map_or(usize::MAX, |time| (LAUNCH_MICROSECONDS_AN_ASSIGNMENT / time).ceil() as usize)
    }

    fn take_unclaimed(&mut self) -> Option<Tile> {
        // Among equally slow shapes, such as those not yet timed, the one with the fewest devices is preferred.
        let crowds = self.claimed.values().map(|tile| tile.contest).counts();
        let merit = |tile: &Tile| (self.launch_time(tile).to_bits(), std::cmp::Reverse(crowds.get(&tile.contest)));
        let best = self.unclaimed.iter().position_max_by_key(|tile| merit(tile))?;
        Some(self.unclaimed.swap_remove(best))
    }

    /// Halves a tile whose shape would otherwise keep the sweep waiting after everything else is done.
    fn split_straggler(&mut self) -> Option<Tile> {
        let work = self
            .unclaimed
            .iter()
            .chain(self.claimed.values())
            .map(|tile| tile.cases.len() as f64 * self.launch_time(tile));
        self.steal(FEWEST_WORTH_HALVING, work.sum::<f64>() / (self.claimed.len() + 1) as f64)
    }

    /// Takes the second half of the tile whose shape will be decided last, if that is later than `horizon`.
    fn steal(&mut self, fewest_cases: usize, horizon: f64) -> Option<Tile> {
        let ends = |tile: &Tile| (tile.cases.len() as f64 + HEATS_TO_THE_END) * self.launch_time(tile);
        let victims = self.claimed.iter().filter(|(_, tile)| tile.cases.len() >= fewest_cases && ends(tile) > horizon);
        let victim = *victims.max_by(|a, b| ends(a.1).total_cmp(&ends(b.1)))?.0;
        let tile = self.claimed.get_mut(&victim)?;
        let stolen = Tile { cases: tile.cases.start.midpoint(tile.cases.end)..tile.cases.end, ..*tile };
        tile.cases.end = stolen.cases.start;
        Some(stolen)
    }
}
