//! The marks that qualify a case's time, such as `noisy`.

use hipsweep_kernels::model::settings::Method;

use crate::record::{Case, counted};

/// What a mark means for the time, where that calls for a notice.
#[derive(Clone, Copy)]
enum Meaning {
    Plain,
    Remark(&'static str),
    Doubt(&'static str),
}

const MARKS: [(&str, Meaning); 9] = [
    ("audited", Meaning::Plain),
    ("tied", Meaning::Plain),
    ("stopped early", Meaning::Remark("far behind the leader, and so given fewer samples")),
    ("not checked", Meaning::Doubt("timed, but not known to give the right answer")),
    ("noisy", Meaning::Doubt("the median is not known to within 1%")),
    ("throttled", Meaning::Doubt("the device held its clocks down during the timing")),
    ("shared", Meaning::Doubt("another process was using the device during the timing")),
    (
        "synchronized",
        Meaning::Remark("the launcher cannot be captured, so the time includes the host's work and waits"),
    ),
    ("with warnings", Meaning::Doubt("the JSON report and each case's details have them")),
];

#[derive(Clone, Copy, Default)]
pub struct Marks([bool; MARKS.len()]);

impl Marks {
    pub fn of(case: &Case) -> Self {
        case.measurement().map_or_else(Self::default, |timed| {
            let [throttled, shared] =
                [timed.conditions.throttled, timed.conditions.shared].map(|flag| flag == Some(true));
            let (is_tied, is_unchecked) = (case.is_tied && !case.is_best(), case.unchecked_reason().is_some());
            Self([
                timed.audit.is_some(),
                is_tied,
                timed.stopped_early,
                is_unchecked,
                timed.noisy,
                throttled,
                shared,
                timed.method == Method::Synchronized,
                !case.warnings().is_empty(),
            ])
        })
    }

    pub fn words(self) -> impl Iterator<Item = &'static str> {
        MARKS.iter().zip(self.0).filter(|(_, is_set)| *is_set).map(|((word, _), _)| *word)
    }

    pub fn is_checked(self) -> bool {
        self.words().all(|word| word != "not checked")
    }

    /// The marks that cast doubt on the time.
    pub fn doubts(self) -> impl Iterator<Item = &'static str> {
        self.words().filter(|word| matches!(meaning(word), Meaning::Doubt(_)))
    }

    pub fn notice(word: &str, count: usize) -> Option<String> {
        let (Meaning::Remark(text) | Meaning::Doubt(text)) = meaning(word) else { return None };
        Some(format!("{} {word}: {text}.", counted(count, "case")))
    }
}

fn meaning(word: &str) -> Meaning {
    MARKS.iter().find(|(known, _)| *known == word).map_or(Meaning::Plain, |(_, meaning)| *meaning)
}
