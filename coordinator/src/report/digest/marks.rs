//! What qualifies a time.

use crate::record::Case;
use crate::report::counted;

const STOPPED_EARLY: &str = "stopped early";

/// Each with what it means for the time, if that calls for a notice.
const MARKS: [(&str, Option<&str>); 6] = [
    ("tied", None),
    (STOPPED_EARLY, Some("far behind the leader, and so given fewer samples")),
    ("not checked", Some("timed, but not known to give the right answer")),
    ("noisy", Some("the median is not known to within 1%")),
    ("throttled", Some("the device held its clocks down during the timing")),
    ("shared", Some("another process was using the device during the timing")),
];

#[derive(Clone, Copy, Default)]
pub struct Marks([bool; MARKS.len()]);

impl Marks {
    pub fn of(case: &Case) -> Self {
        case.measurement().map_or_else(Self::default, |timed| {
            let [throttled, shared] =
                [timed.conditions.throttled, timed.conditions.shared].map(|flag| flag == Some(true));
            let (is_tied, is_unchecked) = (case.is_tied && !case.is_best(), case.unchecked_reason().is_some());
            Self([is_tied, timed.stopped_early, is_unchecked, timed.noisy, throttled, shared])
        })
    }

    pub fn words(self) -> impl Iterator<Item = &'static str> {
        MARKS.iter().zip(self.0).filter(|(_, is_set)| *is_set).map(|((word, _), _)| *word)
    }

    /// Only those that cast doubt on the time.
    pub fn doubts(self) -> impl Iterator<Item = &'static str> {
        self.words().filter(|word| meaning(word).is_some() && *word != STOPPED_EARLY)
    }

    pub fn notice(word: &str, count: usize) -> Option<String> {
        Some(format!("{} {word}: {}.", counted(count, "case"), meaning(word)?))
    }
}

fn meaning(word: &str) -> Option<&'static str> {
    MARKS.iter().find(|(known, _)| *known == word)?.1
}
