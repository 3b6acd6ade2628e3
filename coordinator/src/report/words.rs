//! Numbers and counts as a person reads them.

use hipsweep_kernels::model::settings::Blas;
use hipsweep_kernels::model::terminal::printable;
use itertools::Itertools;
use textwrap::core::{Word, break_words, display_width};
use textwrap::wrap_algorithms::wrap_first_fit;

use crate::record::{Status, word};

/// Counts cases by status, such as `58 pass, 2 wrong`.
pub fn tally(counts: impl IntoIterator<Item = (Status, usize)>) -> String {
    let present = counts.into_iter().filter(|(_, count)| *count > 0).sorted();
    present.map(|(status, count)| format!("{count} {}", word(status))).join(", ")
}

pub fn duration(seconds: f64) -> String {
    let whole = seconds as u64;
    match whole {
        0..60 => format!("{seconds:.1} s"),
        60..3600 => format!("{} min {} s", whole / 60, whole % 60),
        _ => format!("{} h {} min", whole / 3600, whole / 60 % 60),
    }
}

/// Formats a number to four significant digits, or to all the digits before its point if there are more.
pub fn figure(value: f64) -> String {
    let decimals = if value > 0.0 { (3.0 - value.log10().floor()).clamp(0.0, 9.0) } else { 0.0 };
    format!("{value:.*}", decimals as usize)
}

/// Rounds a number as `figure` does.
pub fn significant(value: f64) -> f64 {
    if value.abs() >= 1e3 { value.round() } else { format!("{value:.3e}").parse().unwrap_or(value) }
}

/// The unit that suits a time, and how many microseconds it is.
pub fn time_unit(microseconds: f64) -> (&'static str, f64) {
    match microseconds {
        ..1e3 => ("µs", 1.0),
        ..1e6 => ("ms", 1e3),
        _ => ("s", 1e6),
    }
}

pub fn time(microseconds: f64) -> String {
    let (unit, size) = time_unit(microseconds);
    format!("{} {unit}", figure(microseconds / size))
}

/// Escapes or replaces the characters that XML or a terminal cannot hold.
pub fn legible(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// Breaks text into lines after any of `breaks`, or within a word that is too long. `indent` begins all but the first.
pub fn wrapped(text: &str, width: usize, breaks: &[char], indent: &str) -> String {
    let lines = text.split('\n').map(|line| {
        let room = width.saturating_sub(indent.len()).max(1);
        if display_width(line) <= width {
            return line.to_owned();
        }
        let words = break_words(line.split_inclusive(breaks).map(Word::from), room);
        let lines = wrap_first_fit(&words, &[width as f64, room as f64]);
        let text = |words: &[Word<'_>]| {
            words.iter().flat_map(|word| [word.word, word.whitespace]).join("").trim_end().to_owned()
        };
        lines.into_iter().map(text).join(&format!("\n{indent}"))
    });
    { lines }.join("\n")
}

/// Cuts the middle out of text that is too long, since names often differ only at their ends.
pub fn clipped(text: &str, max_chars: usize) -> String {
    let count = text.chars().count();
    let (head, tail) = (max_chars / 2, max_chars.saturating_sub(max_chars / 2 + 1));
    match count > max_chars {
        true => text.chars().take(head).chain(['…']).chain(text.chars().skip(count - tail)).collect(),
        false => text.into(),
    }
}

/// An older agent does not say which library it called.
pub fn yardstick_name(library: Option<Blas>) -> &'static str {
    library.map_or("the vendor's BLAS", Blas::name)
}
