//! Shows how far a sweep is, on standard error: a bar on a terminal, and plain lines elsewhere.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use hipsweep_kernels::terminal::{complain, printable};
use indicatif::{ProgressBar, ProgressStyle};

use crate::record::{Status, Verdict};
use crate::report::{counted, duration, tally};
use crate::schedule::CaseId;

const LINE_INTERVAL: Duration = Duration::from_secs(5);

pub struct Progress {
    bar: ProgressBar,
    statuses: Vec<Option<Status>>,
    counts: BTreeMap<Status, usize>,
    started: Instant,
    last_line: Instant,
    starved: String,
}

impl Progress {
    pub fn new() -> Self {
        let (now, bar) = (Instant::now(), ProgressBar::hidden());
        Self {
            bar,
            statuses: Vec::new(),
            counts: BTreeMap::new(),
            started: now,
            last_line: now,
            starved: String::new(),
        }
    }

    pub fn start(&mut self, cases: usize, headline: &str) {
        self.note(headline);
        let style =
            ProgressStyle::with_template("{bar:24} {wide_msg}").unwrap_or_else(|_| ProgressStyle::default_bar());
        self.bar = ProgressBar::new(cases as u64).with_style(style);
        self.statuses = vec![None; cases];
        (self.started, self.last_line) = (Instant::now(), Instant::now());
    }

    pub fn note(&self, text: &str) {
        self.bar.suspend(|| complain(text));
    }

    pub fn count(&mut self, case: CaseId, verdict: &Verdict) {
        let status = Status::of(&verdict.result.outcome);
        if let Some(earlier) = self.statuses[case].replace(status) {
            self.counts.entry(earlier).and_modify(|count| *count -= 1);
        }
        *self.counts.entry(status).or_default() += 1;
    }

    /// `starved` names the models that have work and no device.
    pub fn show(&mut self, undecided_contests: usize, starved: &str) {
        if starved != self.starved {
            self.starved = starved.into();
            if !starved.is_empty() {
                self.note(&format!("waiting for a device: {starved}"));
            }
        }
        let (done, total) = (self.counts.values().sum::<usize>(), self.statuses.len());
        let outlook = match (done, undecided_contests) {
            (0, _) => "starting".into(),
            (_, 0) => "done".into(),
            _ if done == total => format!("finals for {}", counted(undecided_contests, "shape")),
            _ => {
                format!("{} left", duration(self.started.elapsed().as_secs_f64() * (total - done) as f64 / done as f64))
            }
        };
        let counts = if done > 0 { format!(" ({})", tally(self.counts.clone())) } else { String::new() };
        let line = format!("{done}/{total} cases{counts}, {outlook}");
        if !self.bar.is_hidden() {
            self.bar.set_position(done as u64);
            self.bar.set_message(printable(&line));
        } else if undecided_contests == 0 || self.last_line.elapsed() >= LINE_INTERVAL {
            self.last_line = Instant::now();
            complain(&line);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
