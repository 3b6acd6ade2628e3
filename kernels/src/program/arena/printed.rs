//! The times of a task that writes no report.

use itertools::Itertools;

use super::{TestCase, VERDICT, with_distinct_shapes};
use crate::model::outcome::FailureKind;
use crate::model::value::{Row, Value};
use crate::program::filter::{FilteredOutput, Found};
use crate::program::output::times_with_unit;

const NUMBERED: &str = r"(?i)Test\s*case\s+(\d+)[:\s]+(\S+?)\s*(ms)\b";
const SHAPED: &str = r"(?i)Shape[:\s]+\[([0-9,\s]+)\][:\s]+(\S+?)\s*(ms)\b";
const PERFORMANCE: &str =
    r"(?i)Performance:\s*([-+]?(?:[\d.][-+\d.,e]*|nan|inf))\s*(ms|us|s)(?:econds?)?\b(?:\s*\((\w+)\))?";
const GEAK: &str = r"GEAK_RESULT_LATENCY_MS=(\S+)";
const NAMED: &str =
    r"(?i)(?:execution|elapsed|avg)[_\s]time[:\s]+([-+]?(?:[\d.][-+\d.,e]*|nan|inf))\s*(ms|us|s)(?:econds?)?\b";
const BARE: &str = r"(\d)\s*(ms)\b";

pub const PERFORMANCE_PATTERNS: [&str; 7] = [NUMBERED, SHAPED, PERFORMANCE, GEAK, NAMED, BARE, VERDICT];

fn case(id: &str, shape: Row, found: &Found, group: usize) -> TestCase {
    // The empty pattern keeps a comma from separating two numbers, whatever the real pattern has.
    let time = times_with_unit(found, group, "").map(|times| times.first().copied().unwrap_or(f64::NAN));
    TestCase::new(id, shape, time.map_err(|why| FailureKind::Failed.because(why)))
}

/// Reads the times from the first kind of line that the output has, trying the kinds in the arena's order.
pub fn read_printed(output: &FilteredOutput) -> Result<Vec<TestCase>, String> {
    let numbered = output.matches(NUMBERED).iter();
    let numbered = numbered.map(|found| case(&format!("test_case_{}", found.group(1)), Row::default(), found, 2));
    let shaped = output.matches(SHAPED).iter().enumerate().map(|(index, found)| {
        let sizes = found.group(1).split(',').filter_map(|size| size.trim().parse().ok()).collect();
        case(&format!("shape_{index}"), Row(vec![("shape".into(), Value::Tuple(sizes))]), found, 2)
    });
    let mut cases = numbered.chain(shaped).collect_vec();
    if cases.is_empty() {
        cases.extend(output.matches(PERFORMANCE).iter().enumerate().map(|(index, found)| {
            let id = Some(found.group(3).into_owned()).filter(|id| !id.is_empty()).unwrap_or(format!("perf_{index}"));
            case(&id, Row::default(), found, 1)
        }));
    }
    if cases.is_empty() {
        // The arena takes the first bare time, but one among several could measure anything, so only a lone one counts.
        let bare = output.matches(BARE).iter().exactly_one().ok();
        let only = output.matches(GEAK).first().or(output.matches(NAMED).first()).or(bare);
        cases.extend(only.map(|found| case("test_case_0", Row::default(), found, 1)));
    }
    with_distinct_shapes(cases)
}
