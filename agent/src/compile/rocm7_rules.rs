//! Tells users of the `cpu` runtime what ROCm 7 would refuse in their source.

use itertools::Itertools;

use super::{BuildOrder, diagnosis};

/// With these flags the prelude holds a source to ROCm 7's rules. ROCm has no arrays of variable length either.
pub const STRICT_FLAGS: [&str; 2] = ["-DHIPSWEEP_AS_ROCM7", "-Werror=vla"];
/// The text of the assertion in `cpu/wave.h`.
const NARROW_MASK: &str = "a mask of 64 lanes needs 64 bits";

/// Whether the source might build without the strict flags.
pub fn may_be_the_cause(log: &str) -> bool {
    ["warpSize", NARROW_MASK, "[-W"].iter().any(|sign| log.contains(sign))
}

/// Turns the log of a strict build that failed, of a source that builds otherwise, into a warning for each rule.
pub fn warnings(log: &str, order: &BuildOrder) -> Vec<String> {
    let lines = log.lines().collect_vec();
    let is_error = |line: &&str| line.contains(": error: ");
    let mask = lines.iter().any(|line| is_error(line) && line.contains(NARROW_MASK)).then(|| {
        let about_masks = lines.iter().filter(|line| !is_error(line) || line.contains(NARROW_MASK)).join("\n");
        let headline = diagnosis::headline(&about_masks, order);
        format!("{}: ROCm 7 refuses a 32-bit mask on 64 lanes; write it as `~0ull`, or with `ull`", place(&headline))
    });
    let other = lines.iter().position(|line| is_error(line) && !line.contains(NARROW_MASK)).map(|first| {
        let headline = diagnosis::headline(lines[first], order);
        let is_about_warp_size =
            lines[first..].iter().take(6).any(|line| line.contains("warpSize") && !line.contains("_sync"));
        match headline.split_once(": error: ") {
            Some((_, error)) if !is_about_warp_size => {
                format!("{}: ROCm 7 is likely to refuse this: {error}", place(&headline))
            }
            _ => format!(
                "{}: in ROCm 7, `warpSize` is not a constant; give the source `device.warp_size` as a define",
                place(&headline)
            ),
        }
    });
    mask.into_iter().chain(other).collect()
}

/// The file and line of an error, without its column, which compilers count differently.
fn place(headline: &str) -> String {
    headline.split(':').take(2).join(":")
}
