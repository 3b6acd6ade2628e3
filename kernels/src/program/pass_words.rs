//! Tells a line that reports a passed check from one that only has the word.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::filter::Found;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PassClaim {
    Passed,
    /// The line says that a check did not pass.
    Denied,
    /// The line says that nothing passed, which is also so when nothing ran, or that only some did.
    Incomplete,
}

const TALLY: &str =
    r"(?i)(\d+) ?(?:of|/|out of) ?(\d+)(?: [a-z]+){0,2}:? pass|pass[a-z]*\W{0,3}(\d+) ?(?:of|/|out of) ?(\d+)";
const DENIAL: &str = r#"(?i)(?:\bnot|n't|\bnever|\bno|\bnon)[ _-](?:all (?:[a-z]+ )?)?pass|pass[a-z]*['"]?\s*[:=?]\s*['"]?(?:false|no|fail)"#;
const NONE: &str = r#"(?i)(?:(?:^|[^\w.#:= -]|[,:=] )\s*0|\bnone|\bnothing|\bno [a-z]+|\bzero)(?: (?:tests?|checks?|cases?))? pass|pass[a-z]*['"]?\s*[:=]\s*0(?:[^\w.]|$)"#;

pub(super) fn despite_status_0(line: &str) -> String {
    format!("it exited with status 0, but printed: {line}")
}

impl PassClaim {
    pub fn of(line: &str) -> Self {
        static PATTERNS: LazyLock<[Option<Regex>; 3]> =
            LazyLock::new(|| [TALLY, DENIAL, NONE].map(|pattern| Regex::new(pattern).ok()));
        let [tally, denial, none] = PATTERNS.each_ref().map(|pattern| pattern.as_ref()?.captures(line));
        let counts: Vec<u64> = tally
            .iter()
            .flat_map(|found| found.iter().skip(1).flatten())
            .filter_map(|count| count.as_str().parse().ok())
            .collect();
        match counts[..] {
            _ if denial.is_some() => Self::Denied,
            [0, 0] => Self::Incomplete,
            [0, _] => Self::Denied,
            // This may be a log of progress, whose last line then decides.
            [passed, all] if passed < all => Self::Incomplete,
            [_, _] => Self::Passed,
            _ if none.is_some() => Self::Incomplete,
            _ => Self::Passed,
        }
    }

    /// The first of the lines that makes this claim.
    pub fn first_among(self, lines: &[Found]) -> Option<String> {
        lines.iter().map(Found::line).find(|line| Self::of(line) == self)
    }
}

#[cfg(test)]
mod tests {
    use super::PassClaim::{self, Denied, Incomplete, Passed};

    #[test]
    fn a_negated_or_empty_pass_is_no_pass() {
        let passes = [
            "PASS",
            "8 of 8 PASSED",
            "[1/8] PASS",
            "12 passed, 0 failed",
            "test 0 PASSED",
            "error 0.0 PASS",
            "10 passed",
            "PASS: 0.001",
            "max_err=0 PASS",
            "passed=True",
        ];
        let denials = [
            "0 of 8 PASSED",
            "check: NOT PASSED",
            "PASS: false",
            "correctness_passed=False",
            "did not pass",
            "PASSED 0/8",
            "\"pass\": false",
            "not all tests passed",
        ];
        let empties = [
            "0 passed, 12 skipped",
            "=== 0 passed in 1s ===",
            "0/0 tests passed",
            "3 of 8 PASSED",
            "no tests passed",
            "PASSED: 0",
            "3 skipped, 0 passed",
        ];
        for (lines, claim) in [(&passes[..], Passed), (&denials, Denied), (&empties, Incomplete)] {
            lines.iter().for_each(|line| assert_eq!(PassClaim::of(line), claim, "{line}"));
        }
    }
}
