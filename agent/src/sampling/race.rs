//! Samples racers round by round, in turns, and drops those that fall behind.

use hipsweep_kernels::model::settings::Mode;
use itertools::Itertools;

use super::incumbent::Incumbent;
use super::{Policy, Racer, RoundPlan, SETTLED, Standing};

/// A state machine that hands out turns. The caller runs each, so that a worker and an async task can both use it.
pub struct Race<P> {
    policy: P,
    mode: Mode,
    incumbent: Incumbent,
    /// The racers that are still in, in the order of the current pass.
    running: Vec<usize>,
    /// Where in `running` the pass has got to.
    cursor: usize,
    round: usize,
    has_round_begun: bool,
    is_rerun: bool,
}

pub enum Next {
    Turn(Turn),
    /// The medians are of different states of the device, so every racer must drop its samples.
    StartOver,
    Finished {
        stopped_early: bool,
    },
}

pub struct Turn {
    pub racer: usize,
    pub round: RoundPlan,
    pub begins_round: bool,
    /// Nobody drops out of a rerun, so all its medians are of the same stretch of time.
    pub is_rerun: bool,
}

impl<P: Policy> Race<P> {
    pub fn new(policy: P, mode: Mode, incumbent: Incumbent, racers: usize) -> Self {
        let running = (0..racers).collect();
        Self { policy, mode, incumbent, running, cursor: 0, round: 0, has_round_begun: false, is_rerun: false }
    }

    pub fn next(&mut self, racers: &[impl Racer]) -> Next {
        while let Some(round) = self.policy.round(self.round) {
            let is_short = |&index: &usize| !racers[index].is_out() && racers[index].taken() < round.quota;
            if let Some(skipped) = self.running[self.cursor..].iter().position(is_short) {
                self.cursor += skipped + 1;
                let begins_round = !std::mem::replace(&mut self.has_round_begun, true);
                return Next::Turn(Turn {
                    racer: self.running[self.cursor - 1],
                    round,
                    begins_round,
                    is_rerun: self.is_rerun,
                });
            } else if std::mem::take(&mut self.cursor) > 0 {
                // The next pass goes backwards, so that nobody always follows the same rival.
                self.running.reverse();
            } else if let Some(ending) = self.end_round(round, racers) {
                return ending;
            }
        }
        Next::Finished { stopped_early: false }
    }

    /// Gives `None` if another round follows.
    fn end_round(&mut self, round: RoundPlan, racers: &[impl Racer]) -> Option<Next> {
        (self.round, self.has_round_begun) = (self.round + 1, false);
        self.running.retain(|&index| !racers[index].is_out());
        let owned =
            self.running.iter().flat_map(|&index| racers[index].standings().map(move |standing| (index, standing)));
        let (owners, standings): (Vec<_>, Vec<_>) = owned.unzip();
        if round.early_stop.is_none() {
            let going_on =
                owners.into_iter().zip(going_on(&self.policy, self.mode, &standings, self.is_rerun)).zip(&standings);
            let going_on = going_on.filter(|((_, goes_on), case)| case.is_short_of_its_count.unwrap_or(*goes_on));
            self.running = going_on.map(|((owner, _), _)| owner).dedup().collect();
        }

        let is_over = self.running.is_empty();
        if self.mode == Mode::Race && !self.is_rerun && self.policy.checks_fairness(is_over) {
            let all = racers.iter().filter(|racer| !racer.is_out()).flat_map(Racer::standings);
            if is_unfair(&all.collect_vec()) {
                (self.running, self.round, self.is_rerun) = ((0..racers.len()).collect(), 0, true);
                return Some(Next::StartOver);
            }
        }
        let is_clear_loser = matches!(&standings[..], [heat] if heat.is_short_of_its_count.is_none()
            && !heat.shares_its_device
            && self.incumbent.leaves_behind(heat.estimate, heat.taken));
        (is_over || is_clear_loser).then_some(Next::Finished { stopped_early: !is_over })
    }
}

fn leader<'a>(cases: impl Iterator<Item = &'a Standing>) -> Option<&'a Standing> {
    cases.filter(|case| !case.is_yardstick).min_by(|a, b| a.estimate.median.total_cmp(&b.estimate.median))
}

/// Decides which of the cases go on to another round.
pub(super) fn going_on(policy: &impl Policy, mode: Mode, standings: &[Standing], is_rerun: bool) -> Vec<bool> {
    let leader = leader(standings.iter()).filter(|leader| mode == Mode::Race && policy.can_judge(leader));
    let to_beat = leader.map_or(f64::INFINITY, |leader| leader.estimate.high);
    let is_level = |case: &Standing| case.is_yardstick || !policy.can_judge(case) || case.estimate.low <= to_beat;
    let level = || standings.iter().filter(|case| is_level(case));
    let is_contested = mode == Mode::Race && level().filter(|case| !case.is_yardstick).count() > 1;

    let stays = |case: &Standing| is_rerun || is_level(case);
    let is_over = level().all(|case| policy.is_settled(case, is_contested))
        || standings.iter().any(|case| stays(case) && policy.is_out_of_budget(case, is_contested));
    standings.iter().map(|case| !is_over && stays(case)).collect()
}

/// Whether the device's speed has changed during a race, as it does at a power cap. Racers that dropped out earlier
/// then look quicker than they are, and a median can fall on either side of the change.
pub(super) fn is_unfair(race: &[Standing]) -> bool {
    let racers = || race.iter().filter(|case| !case.is_yardstick && case.is_short_of_its_count.is_none());
    let most = racers().map(|case| case.taken).max();
    let stayers = || racers().filter(|case| Some(case.taken) == most);
    // One racer by itself may only be noisy.
    let all_moved = |way: f64| stayers().count() > 1 && stayers().all(|case| way * (case.drift - 1.0) > SETTLED);
    leader(racers()).is_some_and(|leader| Some(leader.taken) != most || all_moved(1.0) || all_moved(-1.0))
}
