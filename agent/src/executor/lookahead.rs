//! How many more assignments a device asks for in a search, so that the compilers keep ahead of it. No I/O.
//!
//! A search's next variant may lie many assignments ahead, behind the last one's other shapes.

use std::time::Duration;

/// Before any case has run, the depth grows once in this time.
const LEAST_WAIT: Duration = Duration::from_millis(10);

/// A coordinator gives a device no more than 64 assignments.
const MOST_EXTRA: usize = 60;

#[derive(Clone, Copy, Default)]
pub struct Lookahead {
    pub extra: usize,
    /// A moving average of the time that a case takes.
    case_time: Duration,
    waited: Duration,
}

impl Lookahead {
    pub fn after_case(self, spent: Duration) -> Self {
        Self { case_time: (self.case_time * 7 + spent) / 8, ..self }
    }

    /// Notes that the device has waited for builds while a compiler was free. One more assignment would have covered
    /// each wait that is as long as an assignment of `cases`.
    pub fn after_waiting(self, time: Duration, cases: usize) -> Self {
        let waited = self.waited + time;
        match waited >= LEAST_WAIT.max(self.case_time.mul_f64(cases as f64)) {
            true => Self { extra: MOST_EXTRA.min(self.extra + 1), waited: Duration::ZERO, ..self },
            false => Self { waited, ..self },
        }
    }
}
