//! A program's `output`: where its times are, and how it says that it passed, failed or gave up.

mod perf;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::filter::{FilteredOutput, Found, compile};
use super::pass_words::{PassClaim, despite_status_0};
use super::rocfft;
use crate::input::document::{Node, NodeKind};
use crate::model::error::{Result, unknown};
use crate::model::outcome::{Check, Failure, FailureKind};
use crate::model::value::Row;

const FAIL: &str = r"\bFAIL(?:ED|URE)?\b";
const SKIP: &str = r"\bSKIPPED\b";

/// Each unit of time, with its length in microseconds.
pub(super) const UNITS: [(&str, f64); 5] = [("s", 1e6), ("ms", 1e3), ("us", 1.0), ("µs", 1.0), ("ns", 1e-3)];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutputFormat {
    pub times: Times,
    pass: Option<String>,
    fail: Option<String>,
    skip: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Times {
    /// The times are the numbers in the pattern's first group, wherever it matches.
    Pattern {
        pattern: String,
        microseconds: f64,
    },
    Perf,
    Rocfft {
        libraries: usize,
    },
}

/// What was read from the output of a run that did not fail.
#[derive(Debug)]
pub struct ParsedOutput {
    /// Times in microseconds as printed, even if zero or invalid. Only a run of several libraries has several series.
    pub series: Vec<Vec<f64>>,
    pub check: Check,
}

fn pattern(node: &Node, groups: usize) -> Result<String> {
    let source = node.text()?;
    let regex = compile(source).map_err(|why| node.place.error(format!("not a valid pattern: {why}")))?;
    if regex.is_match("") {
        return Err(node.place.error(format!("the pattern `{source}` matches anything")));
    }
    if regex.captures_len() <= groups {
        return Err(node.place.error(r"the pattern needs brackets around the number, as in 'took (\S+) ms'"));
    }
    Ok(source.into())
}

impl OutputFormat {
    fn perf() -> Self {
        let fail = Some(format!("{FAIL}|{}", perf::FAIL));
        Self { times: Times::Perf, pass: Some(perf::PASS.into()), fail, skip: Some(SKIP.into()) }
    }

    /// Parses a bench's `output` key. `libraries` is how many libraries the command gives to `--lib`.
    pub(crate) fn parse(node: Option<&Node>, libraries: usize) -> Result<Self> {
        let Some(node) = node else { return Ok(Self::perf()) };
        if let NodeKind::Text(name) = &node.kind {
            let fail = Some(format!("{FAIL}|{}", rocfft::FAIL));
            return match name.to_lowercase().trim_end_matches(':') {
                "perf" => Ok(Self::perf()),
                "rocfft-bench" => {
                    Ok(Self { times: Times::Rocfft { libraries }, pass: None, fail, skip: Some(SKIP.into()) })
                }
                _ => Err(node.place.error(unknown("output format", name, ["perf", "rocfft-bench"]))),
            };
        }
        let table = node.table(&["time", "unit", "pass", "fail", "skip"])?;
        let unless_off = |key, default: &str| match table.get(key) {
            None => Ok(Some(default.to_owned())),
            Some(Node { kind: NodeKind::Bool(false), .. }) => Ok(None),
            Some(node) => pattern(node, 0).map(Some),
        };
        let time = pattern(table.required("time")?, 1)?;
        Ok(Self {
            times: Times::Pattern { pattern: time, microseconds: table.required("unit")?.choice("unit", &UNITS)? },
            pass: table.optional("pass", |node| pattern(node, 0))?,
            fail: unless_off("fail", FAIL)?,
            skip: unless_off("skip", SKIP)?,
        })
    }

    /// The patterns that the output must be searched for.
    pub fn patterns(&self) -> Vec<&str> {
        let times = match &self.times {
            Times::Pattern { pattern, .. } => &[pattern.as_str()][..],
            Times::Perf => &perf::PATTERNS,
            Times::Rocfft { .. } => &rocfft::PATTERNS,
        };
        let verdicts = [&self.pass, &self.fail, &self.skip].into_iter().flatten().map(String::as_str);
        times.iter().copied().chain(verdicts).collect()
    }

    /// Reads the output of a run that exited with status 0. Names that it printed go into `tags`, even on failure.
    pub fn read(&self, output: &FilteredOutput, tags: &mut Row) -> std::result::Result<ParsedOutput, Failure> {
        let series = match &self.times {
            Times::Pattern { pattern, microseconds } => {
                let times = output.matches(pattern).iter().map(|found| times(found, 1, pattern, *microseconds));
                times
                    .flatten_ok()
                    .try_collect()
                    .map(|times: Vec<f64>| Vec::from_iter((!times.is_empty()).then_some(times)))
            }
            Times::Perf => perf::read(output, tags),
            Times::Rocfft { libraries } => rocfft::read(output, *libraries, tags),
        };
        let first = |pattern: &Option<String>| output.matches(pattern.as_ref()?).first().map(Found::line);
        let failed = |why: String| FailureKind::Failed.because(why);
        let passes = self.pass.as_ref().map_or(&[][..], |pattern| output.matches(pattern));
        if let Some(line) = first(&self.fail).or_else(|| PassClaim::Denied.first_among(passes)) {
            return Err(failed(despite_status_0(&line)));
        }
        if let Some(line) = first(&self.skip) {
            return Err(FailureKind::Skipped.because(format!("the program printed: {line}")));
        }
        let series = series.map_err(failed)?;
        if series.is_empty() {
            let wanted = match &self.times {
                Times::Pattern { pattern, .. } => format!("no line matches `{pattern}`"),
                Times::Perf => "no line is like `Perf: 1.5 ms`; say what to look for in `output`".into(),
                Times::Rocfft { .. } => "there is no `Execution gpu time:` line".into(),
            };
            return Err(failed(output.explain(&format!("it printed no time: {wanted}"))));
        }
        let unchecked = |reason: &str| Check::Unchecked { reason: reason.into() };
        let check = match (&self.times, &self.pass) {
            _ if PassClaim::Passed.first_among(passes).is_some() => Check::Reported,
            _ if !passes.is_empty() => unchecked(&format!("it printed: {}", passes[0].line())),
            (Times::Pattern { .. }, Some(pass)) => {
                return Err(failed(output.explain(&format!("it never printed `{pass}`"))));
            }
            (Times::Pattern { .. }, None) => unchecked("its `output` has no `pass`"),
            (Times::Perf, _) => unchecked("the program did not say that it passed a check"),
            (Times::Rocfft { .. }, _) => unchecked("rocfft-bench does not check its answers"),
        };
        Ok(ParsedOutput { series, check })
    }
}

/// The numbers in a group, in microseconds.
pub(super) fn times(found: &Found, group: usize, pattern: &str, unit: f64) -> std::result::Result<Vec<f64>, String> {
    Ok(found.numbers(group, pattern)?.into_iter().map(|number| number * unit).collect())
}

/// The numbers in a group, in microseconds, where the next group holds their unit.
pub(super) fn times_with_unit(found: &Found, group: usize, pattern: &str) -> std::result::Result<Vec<f64>, String> {
    let unit = UNITS.iter().find(|(name, _)| found.group(group + 1).eq_ignore_ascii_case(name));
    times(found, group, pattern, unit.map_or(1e3, |(_, microseconds)| *microseconds))
}
