//! Samples some cases round by round, in turns, until each has had enough.

use hipsweep_kernels::model::outcome::Measurement;
use hipsweep_kernels::model::samples::Samples;
use hipsweep_kernels::model::settings::Mode;
use itertools::Itertools;

use super::timer::Timer;
use crate::runtime::Result;
use crate::sampling::incumbent::Pace;
use crate::sampling::kernel::{self, Round, Standing};
use crate::telemetry::Monitor;

const LONE_TURN: usize = 64;

/// Turns are short, so that drift in clocks or temperature falls on all the cases alike. Each costs a warm-up and a
/// check, so they have a few more samples where those are brief.
const TURN: usize = 3;
const BRIEF_TURN: usize = 5;
const BRIEF_MICROSECONDS: f64 = 400.0;

/// One launch by itself gives a time that can be out by this factor.
const ALIKE: f64 = 1.5;

pub struct Field<'a, 't> {
    pub timers: Vec<Timer<'t>>,
    pub mode: Mode,
    pub pace: Pace,
    pub monitor: &'a mut Monitor,
    /// Is told whose turn comes next.
    pub announce: &'a dyn Fn(usize),
}

#[derive(PartialEq, Eq)]
enum Ending {
    Sampled,
    StoppedEarly,
    /// The racers' medians are of different states of the device, and cannot be compared.
    Unfair,
}

impl Field<'_, '_> {
    pub fn time(mut self, fixed_samples: Option<u32>) -> Result<Vec<Measurement>> {
        self.size_batches()?;
        let rounds = kernel::rounds(fixed_samples, self.longest_sample(), self.pace);
        let mut ending = self.run(&rounds, false)?;
        if ending == Ending::Unfair {
            self.timers.iter_mut().for_each(Timer::start_over);
            ending = self.run(&rounds, true)?;
        }
        self.timers.iter().map(|timer| timer.measurement(ending == Ending::StoppedEarly)).collect()
    }

    /// Close rivals get batches of one size, so that the gap between two replays weighs the same on each.
    fn size_batches(&mut self) -> Result<()> {
        let times = Samples::keeping_usable(self.timers.iter().map(Timer::launch_microseconds));
        let typical = times.map(|times| times.estimate().median);
        for index in 0..self.timers.len() {
            self.introduce(index);
            let own = self.timers[index].launch_microseconds();
            let shared = typical.filter(|typical| (own / ALIKE..own * ALIKE).contains(typical));
            self.timers[index].size_batch(shared.unwrap_or(own))?;
        }
        Ok(())
    }

    /// A lone case has been announced once, so that its time limit covers all its turns.
    fn introduce(&self, index: usize) {
        if self.timers.len() > 1 {
            (self.announce)(index);
        }
    }

    fn longest_sample(&self) -> f64 {
        self.timers.iter().map(Timer::sample_microseconds).fold(0.0, f64::max)
    }

    fn run(&mut self, rounds: &[Round], is_rerun: bool) -> Result<Ending> {
        let mut running = (0..self.timers.len()).collect_vec();
        for round in rounds {
            self.sample(&mut running, round, is_rerun)?;
            let all: Vec<Standing> = self.timers.iter().map(Timer::standing).try_collect()?;
            let standings = running.iter().map(|&index| all[index]).collect_vec();
            let going_on =
                if round.glance.is_some() { vec![true] } else { kernel::going_on(self.mode, &standings, is_rerun) };
            // A count of samples that the user has fixed makes one round, which is taken as it comes.
            if self.mode == Mode::Race && !is_rerun && rounds.len() > 1 && kernel::is_unfair(&all) {
                return Ok(Ending::Unfair);
            }
            if !going_on.contains(&true) {
                break;
            }
            let is_behind = standings.iter().all(|heat| self.pace.leaves_behind(heat.estimate, heat.samples));
            if is_behind && !self.timers.iter().any(Timer::shares_its_device) {
                return Ok(Ending::StoppedEarly);
            }
            running =
                running.into_iter().zip(going_on).filter_map(|(index, goes_on)| goes_on.then_some(index)).collect();
        }
        Ok(Ending::Sampled)
    }

    fn sample(&mut self, running: &mut [usize], round: &Round, is_drifting: bool) -> Result<()> {
        let turn = match self.timers.len() {
            1 => LONE_TURN,
            _ if !is_drifting && self.longest_sample() < BRIEF_MICROSECONDS => {
                round.samples.div_ceil(2).clamp(TURN, BRIEF_TURN)
            }
            _ => TURN,
        };
        while running.iter().any(|&index| self.timers[index].sample_count() < round.samples) {
            for &index in &*running {
                let taken = self.timers[index].sample_count();
                if taken < round.samples {
                    self.introduce(index);
                    let timer = &mut self.timers[index];
                    timer.take_turn(turn.min(round.samples - taken), round.glance.filter(|_| taken == 0))?;
                    timer.note(self.monitor.after_work());
                }
            }
            // Nobody always follows the same rival.
            running.reverse();
        }
        Ok(())
    }
}
