//! Shows how far a sweep is, on standard error: a bar on a terminal, and plain lines elsewhere.

use std::time::{Duration, Instant};

use hipsweep_kernels::model::terminal::{print_stderr, printable};
use indicatif::{ProgressBar, ProgressStyle};

use crate::record::{SearchBudget, SearchSummary, State, Status, Sweep, SweepSummary, counted, large_count};
use crate::report::{duration, tally, time};

const LINE_INTERVAL: Duration = Duration::from_secs(5);

const BAR_STEPS: u64 = 1000;

pub struct ProgressDisplay {
    bar: ProgressBar,
    /// When the sweep was first seen running, and how many cases were done by then.
    first_seen: Option<(Instant, usize)>,
    last_line: Instant,
    waits_for: Option<String>,
}

impl ProgressDisplay {
    pub fn new() -> Self {
        Self { bar: ProgressBar::hidden(), first_seen: None, last_line: Instant::now(), waits_for: None }
    }

    pub fn note(&self, text: &str) {
        self.bar.suspend(|| print_stderr(text));
    }

    pub fn show(&mut self, SweepSummary { sweep, counts, waits_for, .. }: &SweepSummary) {
        if *waits_for != self.waits_for {
            self.waits_for.clone_from(waits_for);
            waits_for.iter().for_each(|wanted| self.note(&format!("waiting for {wanted}")));
        }
        if !matches!(sweep.state, State::Running | State::Done) {
            return;
        }
        let (total, mut counts) = (counts.values().sum::<usize>(), counts.clone());
        let pending = counts.remove(&Status::Pending).unwrap_or(0);
        let done = total - pending;
        let (since, done_then) = *self.first_seen.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{bar:24} {wide_msg}");
            self.bar = ProgressBar::new(BAR_STEPS).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            self.last_line = Instant::now();
            (Instant::now(), done)
        });
        let outlook = match done.saturating_sub(done_then) {
            _ if sweep.state == State::Done => "done".into(),
            _ if pending == 0 => "finals".into(),
            0 => "starting".into(),
            since_then => {
                format!("{} left", duration(since.elapsed().as_secs_f64() * pending as f64 / since_then as f64))
            }
        };
        let counts = if done > 0 { format!(" ({})", tally(counts)) } else { String::new() };
        let (share, line) = match &sweep.search {
            Some(search) => searching(sweep, search, &counts),
            None => (done as f64 / total.max(1) as f64, format!("{done}/{total} cases{counts}, {outlook}")),
        };
        if !self.bar.is_hidden() {
            self.bar.set_position((share * BAR_STEPS as f64) as u64);
            self.bar.set_message(printable(&line));
        } else if sweep.state == State::Done || self.last_line.elapsed() >= LINE_INTERVAL {
            self.last_line = Instant::now();
            print_stderr(&line);
        }
    }
}

/// The share of a search's budget that is spent, and a line that gives what is left and the best so far.
fn searching(sweep: &Sweep, search: &SearchSummary, counts: &str) -> (f64, String) {
    let (tried, elapsed) = (search.tried(), sweep.elapsed_seconds.unwrap_or(0.0));
    let (share, left) = match search.budget {
        SearchBudget::Seconds(seconds) => (elapsed / seconds, duration((seconds - elapsed).max(0.0))),
        SearchBudget::Variants(count) => {
            let total: usize = search.spaces.iter().map(|space| count.min(space.allowed as usize)).sum();
            (tried as f64 / total.max(1) as f64, total.saturating_sub(tried).to_string())
        }
    };
    let outlook = match (search.combinations_refused, search.best_so_far_us) {
        _ if sweep.state == State::Done => "done".into(),
        (Some(refused), _) => {
            format!("{left} left; the rules have refused the last {} combinations", large_count(refused as f64))
        }
        (None, Some(best)) => format!("{left} left; best so far {}", time(best)),
        (None, None) => format!("{left} left"),
    };
    (share, format!("{} tried{counts}, {outlook}", counted(tried, "variant")))
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
