//! Samples some cases round by round, in turns, until each has had enough.

use hipsweep_kernels::model::outcome::Measurement;
use hipsweep_kernels::model::samples::Samples;
use hipsweep_kernels::model::settings::Mode;

use super::timer::Timer;
use crate::runtime::Result;
use crate::sampling::incumbent::Incumbent;
use crate::sampling::kernel::KernelPolicy;
use crate::sampling::{Next, Race, Racer, Turn};
use crate::telemetry::Monitor;

const LONE_TURN: usize = 64;

/// The samples in a turn. Turns are short, so that drift in clocks or temperature falls on all the cases alike. Each
/// costs a warm-up and a check, so a turn of brief samples has up to `BRIEF_TURN`.
const TURN: usize = 3;
const BRIEF_TURN: usize = 5;
const BRIEF_MICROSECONDS: f64 = 400.0;

/// Launch times within this factor count as alike, since the time of a lone launch can be out by as much.
const ALIKE: f64 = 1.5;

pub struct Sampler<'a, 't> {
    pub timers: &'a mut [Timer<'t>],
    pub mode: Mode,
    pub incumbent: Incumbent,
    pub monitor: &'a mut Monitor,
    /// The sampler calls this with the index of the timer whose turn comes next.
    pub announce: &'a dyn Fn(usize),
}

impl Sampler<'_, '_> {
    pub fn time(mut self, fixed_samples: Option<u32>) -> Result<Vec<Measurement>> {
        self.size_batches()?;
        let policy = KernelPolicy::new(fixed_samples, self.longest_sample(), self.incumbent);
        let (mut race, mut turn_length) = (Race::new(policy, self.mode, self.incumbent, self.timers.len()), TURN);
        loop {
            match race.next(self.timers) {
                Next::Turn(turn) => {
                    if turn.begins_round {
                        turn_length = self.turn_length(&turn);
                    }
                    self.take(&turn, turn_length)?;
                }
                Next::StartOver => self.timers.iter_mut().for_each(Timer::start_over),
                Next::Finished { stopped_early } => {
                    return self.timers.iter().map(|timer| timer.measurement(stopped_early)).collect();
                }
            }
        }
    }

    /// Close rivals get batches of one size, so that the gap between two replays weighs the same on each.
    fn size_batches(&mut self) -> Result<()> {
        let times = Samples::keeping_usable(self.timers.iter().map(Timer::launch_microseconds));
        let typical = times.map(|times| times.estimate().median);
        for index in 0..self.timers.len() {
            self.announce_racer(index);
            let own = self.timers[index].launch_microseconds();
            let shared = typical.filter(|typical| (own / ALIKE..own * ALIKE).contains(typical));
            self.timers[index].size_batch(shared.unwrap_or(own))?;
        }
        Ok(())
    }

    /// A lone case has been announced once, so that its time limit covers all its turns.
    fn announce_racer(&self, index: usize) {
        if self.timers.len() > 1 {
            (self.announce)(index);
        }
    }

    fn longest_sample(&self) -> f64 {
        self.timers.iter().map(Timer::sample_microseconds).fold(0.0, f64::max)
    }

    /// A race is run again when the device's speed drifts, and then keeps its turns as short as can be.
    fn turn_length(&self, Turn { round, is_rerun, .. }: &Turn) -> usize {
        match self.timers.len() {
            1 => LONE_TURN,
            _ if !is_rerun && self.longest_sample() < BRIEF_MICROSECONDS => {
                round.quota.div_ceil(2).clamp(TURN, BRIEF_TURN)
            }
            _ => TURN,
        }
    }

    fn take(&mut self, &Turn { racer, round, .. }: &Turn, length: usize) -> Result<()> {
        self.announce_racer(racer);
        let timer = &mut self.timers[racer];
        let taken = timer.taken();
        timer.take_turn(length.min(round.quota - taken), round.early_stop.filter(|_| taken == 0))?;
        timer.note(self.monitor.after_work());
        Ok(())
    }
}
