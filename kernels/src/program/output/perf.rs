//! `Perf:` lines: `Perf: 6.1 us/launch`, and Composable Kernel's `Perf: 0.2 ms, 90 TFlops, 264 GB/s, NAME`.

use indexmap::IndexMap;

use super::times_with_unit;
use crate::model::samples::Samples;
use crate::model::value::{Row, Value};
use crate::program::filter::FilteredOutput;

const LINE: &str = r"(Best )?Perf:\s*(\S+?)\s*(us|µs|ms)\b(?:.*?GB/s,(.*))?";
/// Matches ckProfiler's last line, and the only line of a CK Tile example.
const SUMMARY: &str = r"(?:Best Perf|Run \w+ kernel).*:\s*(\S+) (ms),";
pub const PATTERNS: [&str; 2] = [LINE, SUMMARY];

pub const PASS: &str = r"\bPASS(?:ED)?\b|verification result is: ?correct|valid:y\b";
/// Matches the failures after which some of CK's programs still exit with status 0.
pub const FAIL: &str = r"[Ii]ncorrect results|verification result is: ?fail|valid:n\b";

/// Reads the times. Where a program times several kernels, the fastest counts, as in CK's own summary.
pub fn read(output: &FilteredOutput, tags: &mut Row) -> Result<Vec<Vec<f64>>, String> {
    let mut kernels: IndexMap<String, Vec<f64>> = IndexMap::new();
    for found in output.matches(LINE).iter().filter(|found| found.group(1).is_empty()) {
        kernels.entry(found.group(4).into()).or_default().extend(times_with_unit(found, 2, LINE)?);
    }
    // A lone kernel's first times are enough, but the fastest of several may come last, so no line may be dropped.
    if kernels.keys().any(|name| !name.is_empty()) {
        output.require_all(LINE, "`Perf:` lines of named kernels")?;
    }
    if kernels.is_empty() {
        for found in output.matches(SUMMARY) {
            kernels.entry(String::new()).or_default().extend(times_with_unit(found, 1, SUMMARY)?);
        }
    }
    let median = |times: &[f64]| Samples::keeping_usable(times.to_vec()).map_or(f64::MAX, |it| it.estimate().median);
    let ranked = kernels.into_iter().map(|(name, times)| (median(&times), name, times));
    let Some((_, name, times)) = ranked.min_by(|a, b| a.0.total_cmp(&b.0)) else {
        return Ok(Vec::new());
    };
    if !name.is_empty() {
        tags.set("instance", Value::Word(format!("{name:.1000}")));
    }
    Ok(vec![times])
}
