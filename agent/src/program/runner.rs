//! Runs one command repeatedly, and collects what its runs report.

use std::time::{Duration, Instant};

use anyhow::Result;
use hipsweep_kernels::model::outcome::{Check, Conditions, Facts, Failure, FailureKind, Measurement, Transcript};
use hipsweep_kernels::model::samples::{Samples, estimate_over_processes};
use hipsweep_kernels::model::settings::Settings;
use hipsweep_kernels::model::value::Row;
use hipsweep_kernels::program::{CommandLine, MAX_SAMPLES, ProgramRun};

use super::process::RunContext;
use crate::os::blocking::off_thread;
use crate::sampling::Standing;
use crate::sampling::program::{ENOUGH, is_noisy};

/// A first run that takes longer than this has warmed the device by itself, and costs too much to throw away.
const WARMING: Duration = Duration::from_secs(1);

/// This many runs in a row with no usable time end a case.
const MAX_EMPTY_RUNS: u32 = 3;

/// The times of one case, over all the runs that counted.
#[derive(Clone, Default)]
struct TimeSeries {
    samples: Vec<f64>,
    process_medians: Vec<f64>,
}

#[derive(Clone, Default)]
pub struct ProgramRuns {
    series: Vec<TimeSeries>,
    warmups: u32,
    counted: u32,
    empty_runs: u32,
    spent: Duration,
    takes_trials: bool,
    check: Option<Check>,
    tags: Row,
    transcript: Option<Box<Transcript>>,
    pub stopped_early: bool,
    pub conditions: Conditions,
    pub failure: Option<Failure>,
}

impl ProgramRuns {
    /// Runs the command until one run counts, or it fails. An error means that the device is lost.
    pub async fn add(
        &mut self,
        context: RunContext<'_>,
        run: &ProgramRun,
        line: &CommandLine,
        settings: Settings,
    ) -> Result<()> {
        loop {
            let started = Instant::now();
            let ran = context.run(line, &run.output.patterns(), settings.timeout).await.ensure_not_stuck()?;
            self.spent += started.elapsed();
            let (format, mut tags) = (run.output.clone(), std::mem::take(&mut self.tags));
            let (reading, ran, tags) = off_thread(move || Ok((format.read(&ran.output, &mut tags), ran, tags))).await?;
            (self.tags, self.transcript) = (tags, Some(ran.transcript));
            let reading = match ran.failure.map_or(reading, Err) {
                Ok(reading) => reading,
                Err(failure) => {
                    self.failure = Some(failure);
                    return Ok(());
                }
            };
            // If any run checked its answer, the case counts as checked.
            self.check = self.check.take().filter(|check| *check == Check::Reported).or(Some(reading.check));
            let series: Vec<_> = reading.series.into_iter().map(Samples::keeping_usable).collect();
            let most = series.iter().flatten().map(|times| times.values().len()).max().unwrap_or(0);
            self.takes_trials = run.takes_trials() || most >= ENOUGH;
            let warmups = run.warmup.unwrap_or((!self.takes_trials && self.spent < WARMING).into());
            if self.counted == 0 && self.warmups < warmups {
                self.warmups += 1;
                continue;
            }
            self.empty_runs = if most == 0 { self.empty_runs + 1 } else { 0 };
            if most > 0 {
                self.counted += 1;
                self.series.resize(series.len().max(self.series.len()), TimeSeries::default());
                for (kept, new) in self.series.iter_mut().zip(series).filter_map(|(kept, new)| Some((kept, new?))) {
                    kept.samples.extend(new.values().iter().take(MAX_SAMPLES - kept.samples.len()));
                    kept.process_medians.push(new.estimate().median);
                }
                return Ok(());
            }
            if self.empty_runs >= MAX_EMPTY_RUNS || self.takes_trials || started.elapsed() >= WARMING {
                self.failure = Some(FailureKind::Failed.because(ran.output.explain(NO_TIME)));
                return Ok(());
            }
        }
    }

    pub fn start_over(&mut self) {
        (self.series, self.counted, self.spent) = Default::default();
    }

    /// Whether the case needs another run to reach a count that the user fixed, or `None` if no count is fixed.
    fn is_short_of_its_count(&self, run: &ProgramRun, settings: Settings) -> Option<bool> {
        let most = self.series.iter().map(|series| series.samples.len()).max().unwrap_or(0);
        let by_samples = settings.samples.map(|wanted| most < MAX_SAMPLES.min(wanted as usize));
        run.repeats.map(|repeats| self.counted < repeats).or(by_samples)
    }

    pub fn counted(&self) -> usize {
        self.counted as usize
    }

    /// Gives a series' samples, and the median of each process.
    fn times(&self, series: usize) -> Option<(Samples, Samples)> {
        let TimeSeries { samples, process_medians } = self.series.get(series)?.clone();
        Samples::keeping_usable(samples).zip(Samples::keeping_usable(process_medians))
    }

    pub fn standing(&self, run: &ProgramRun, settings: Settings) -> Option<Standing> {
        let (samples, process_medians) = self.times(run.series)?;
        Some(Standing {
            takes_trials: self.takes_trials,
            is_short_of_its_count: self.is_short_of_its_count(run, settings),
            ..Standing::new(estimate_over_processes(&samples, &process_medians), self.counted(), self.spent)
        })
    }

    pub fn outcome(&self, run: &ProgramRun, settings: Settings, facts: &mut Facts) -> Result<Measurement, Failure> {
        (facts.tags, facts.transcript) = (self.tags.clone(), self.transcript.clone());
        self.failure.clone().map_or(Ok(()), Err)?;
        let ((samples, process_medians), check) =
            self.times(run.series).zip(self.check.clone()).ok_or_else(|| FailureKind::Failed.because(NO_TIME))?;
        let adapts = self.is_short_of_its_count(run, settings).is_none() && !self.stopped_early;
        let noisy = adapts && self.standing(run, settings).is_some_and(|standing| is_noisy(&standing));
        let Self { stopped_early, conditions, .. } = *self;
        Ok(Measurement { noisy, stopped_early, conditions, ..Measurement::of_program(samples, process_medians, check) })
    }
}

const NO_TIME: &str = "it printed no usable time: each was zero, negative or not finite";
