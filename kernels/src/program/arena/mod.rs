//! AgentKernelArena tasks: their three stages, and how the second and third are judged.

pub mod envelope;
mod printed;
mod report;

use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use printed::{PERFORMANCE_PATTERNS, read_printed};
pub use report::{read_report, report_says_failed};

use super::CommandLine;
use super::filter::{FilteredOutput, Found};
use super::pass_words::{PassClaim, despite_status_0};
use crate::model::outcome::{Check, Failure, FailureKind};
use crate::model::value::{Row, Shape, Value};

/// Where a task may write its performance report, in the order in which the arena looks.
pub const PERFORMANCE_REPORTS: [&str; 5] = [
    "build/performance_report.json",
    "performance_report.json",
    "build/perf_report.json",
    "perf_report.json",
    "perf/benchmark_results.json",
];
pub const CORRECTNESS_REPORT: &str = "build/correctness_report.json";

/// Test cases are limited because all of a task's travel in one message.
const MAX_TEST_CASES: usize = 2000;
const MAX_SHAPE_BYTES: usize = 2000;

/// Matches `FAIL` or `FAILED`, with any count that stands before or after it.
const VERDICT: &str = r"(?:\b([\d.]+)\s+)?\bFAIL(?:ED)?\b(?:\s*[:=]\s*([\d.]+))?";

const RAN_NOTHING: &str =
    r"(?i)skip|\bno tests? (?:ran|found|were|collected|to run)|\b(?:ran|collected|running) 0 (?:tests|items)";
pub const CORRECTNESS_PATTERNS: [&str; 4] = ["(?i)fail", "(?i)pass", RAN_NOTHING, VERDICT];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArenaTask {
    /// Only a task of schema 2 has this.
    pub protocol: Option<envelope::TaskProtocol>,
    pub compile: TaskStage,
    pub correctness: TaskStage,
    pub performance: TaskStage,
    /// Whether this is a torch2hip task, whose reports hold PyTorch's time beside the kernel's.
    pub is_torch2hip: bool,
    /// The architectures that the task can run on. Empty means any.
    pub archs: Vec<String>,
    pub skip_reason: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskStage {
    /// Each command is a line for `sh`.
    pub commands: Vec<String>,
    /// The commands of schema 2, which no shell reads.
    #[serde(default)]
    pub lines: Vec<CommandLine>,
    pub timeout: Option<Duration>,
}

impl TaskStage {
    pub fn lines(&self) -> impl Iterator<Item = CommandLine> {
        self.commands.iter().map(|command| CommandLine::of(["sh", "-c", command])).chain(self.lines.clone())
    }
}

/// One of the problems that a task timed.
#[derive(Clone, Debug, PartialEq)]
pub struct TestCase {
    pub id: String,
    pub shape: Shape,
    pub tags: Row,
    /// The time, which is positive and finite, or why there is none.
    pub microseconds: Result<f64, Failure>,
}

impl TestCase {
    fn new(id: &str, shape: Shape, microseconds: Result<f64, Failure>) -> Self {
        let microseconds = microseconds.and_then(|time| match time.is_normal() && time > 0.0 {
            true => Ok(time),
            false => {
                Err(FailureKind::Failed.because(format!("the task gave it {:?} ms, which is no time", time / 1e3)))
            }
        });
        let id = format!("{id:.200}");
        Self { tags: Row(vec![("test_case_id".into(), Value::Word(id.clone()))]), id, shape, microseconds }
    }
}

/// Gives each test case a distinct shape. Its id stands in for a missing shape, and tells equal shapes apart.
fn with_distinct_shapes(mut cases: Vec<TestCase>) -> Result<Vec<TestCase>, String> {
    if cases.len() > MAX_TEST_CASES {
        return Err(format!("it is over the limit of {MAX_TEST_CASES} test cases"));
    }
    cases
        .iter_mut()
        .filter(|case| case.shape.to_string().len() > MAX_SHAPE_BYTES)
        .for_each(|case| case.shape.0.clear());
    for is_by_position in [false, true] {
        let counts = cases.iter().map(|case| case.shape.identity()).counts();
        let is_alone = cases.len() == 1;
        for (case, position) in cases.iter_mut().zip(0..) {
            if counts[&case.shape.identity()] > 1 || (case.shape.0.is_empty() && !is_alone) {
                let name = if is_by_position { format!("{}#{position}", case.id) } else { case.id.clone() };
                case.shape.set("test_case", Value::Word(name));
            }
        }
    }
    Ok(cases)
}

/// The first line that says FAIL, unless it is a tally of passes and no failures.
pub fn printed_failure(output: &FilteredOutput) -> Option<String> {
    let counts_none = |found: &Found| {
        let count = [2, 1].map(|group| found.group(group)).into_iter().find(|count| !count.is_empty());
        count.is_some_and(|count| count.trim_end_matches('.') == "0") && found.line().to_lowercase().contains("pass")
    };
    let failure = output.matches(VERDICT).iter().find(|found| !counts_none(found)).map(printed_reason);
    failure.or_else(|| output.require_all(VERDICT, "lines with FAIL").err())
}

fn printed_reason(found: &Found) -> String {
    despite_status_0(&found.line())
}

/// Judges the output of a correctness command that exited with status 0. The arena fails only output that says `fail`
/// and never `pass`, which lets through a FAIL among passes, so that is looked for too.
pub fn judge_correctness(output: &FilteredOutput) -> Result<Check, Failure> {
    let [fails, passes, skips, _] = CORRECTNESS_PATTERNS.map(|pattern| output.matches(pattern));
    let has_passed = PassClaim::Passed.first_among(passes).is_some();
    let denial = PassClaim::Denied.first_among(passes).map(|line| despite_status_0(&line));
    if let Some(reason) =
        printed_failure(output).or(denial).or(fails.first().filter(|_| passes.is_empty()).map(printed_reason))
    {
        return Err(FailureKind::Wrong.because(reason));
    }
    Ok(match skips.iter().chain(passes).next().filter(|_| !has_passed) {
        Some(found) => Check::Unchecked { reason: format!("its correctness command printed: {}", found.line()) },
        None => Check::Reported,
    })
}
