//! rocfft-bench and dyna-rocfft-bench: the arguments that they take, and what they print.

use itertools::Itertools;

use super::MAX_SAMPLES;
use super::filter::FilteredOutput;
use super::output::times;
use crate::model::value::{Row, Value};
use crate::workload::fft::{Fft, Side};

/// The param that tells apart the libraries of one command.
pub const LIBRARY: &str = "lib";

/// A command with one of these flags names its own transform.
pub const PROBLEM_FLAGS: [&str; 2] = ["--length", "--token"];

/// The flags that `arguments` builds, each with the shape key that decides it.
pub const SHAPE_FLAGS: [(&str, &str); 10] = [
    ("-b", "batch"),
    ("--batchSize", "batch"),
    ("-t", "direction"),
    ("--transformType", "direction"),
    ("-o", "place"),
    ("--notInPlace", "place"),
    ("--precision", "precision"),
    ("--double", "precision"),
    ("--itype", "layout"),
    ("--otype", "layout"),
];

/// The number of trials that rocfft-perf asks for. rocfft-bench's own default is one.
const TRIALS: u32 = 20;

const TIMES: &str = r"(?:Execution gpu time|Max rank time):(.*) ms";
const TAGS: [(&str, &str); 3] = [
    ("token", r"^Token: *(\S+)"),
    ("sol_token", r"\[SolToken\]: *(\S.*)"),
    ("token_match", r"\[TokenMatch\]: *(\S.*)"),
];
pub const PATTERNS: [&str; 4] = [TIMES, TAGS[0].1, TAGS[1].1, TAGS[2].1];

/// Matches a failed call to HIP, after which rocfft-bench by default still exits with status 0.
pub const FAIL: &str = "HIP_V_THROWERROR";

/// Whether `word` is `flag`, alone or with its value, as in `--ntrial=5` and `-N5`.
pub fn is_flag(word: &str, flag: &str) -> bool {
    let is_value = |rest: &str| rest.starts_with(|c: char| c == '=' || (flag.len() == 2 && !c.is_alphabetic()));
    word.strip_prefix(flag).is_some_and(|rest| rest.is_empty() || is_value(rest))
}

/// The values of `--lib`, in order. A repeated one gets a number, so that a library can be compared with itself.
pub fn libraries<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let (mut paths, mut is_listing) = (Vec::new(), false);
    for word in words {
        paths.extend(word.strip_prefix("--lib=").or((is_listing && !word.starts_with('-')).then_some(word)));
        is_listing = word == "--lib" || (is_listing && !word.starts_with('-'));
    }
    let counts = paths.iter().copied().counts();
    let named = paths.iter().zip(1..).map(|(path, number): (_, u32)| match counts[path] {
        1 => path.to_string(),
        _ => format!("{path}#{number}"),
    });
    named.collect()
}

pub fn arguments(fft: &Fft) -> Vec<String> {
    let [_, _, _, (_, precision), _] = fft.words();
    let (lengths, batch, [itype, otype]) = (fft.lengths.iter().join(" "), fft.batch, fft.sides().map(Side::array_type));
    let (kind, place) = (fft.transform_type(), if fft.is_in_place { "" } else { "-o" });
    let line = format!(
        "--length {lengths} -b {batch} -t {kind} {place} --precision {precision} --itype {itype} --otype {otype}"
    );
    line.split_whitespace().map(str::to_owned).collect()
}

pub(super) fn ask_for_trials(words: &mut Vec<String>, samples: Option<u32>) {
    let has = |flags: &[&str]| words.iter().any(|word| flags.iter().any(|flag| is_flag(word, flag)));
    // A command that names no transform is some other program that prints as rocfft-bench does, so it gets no `-N`.
    if has(&PROBLEM_FLAGS) && !has(&["-N", "--ntrial"]) {
        words.extend(["-N".into(), samples.unwrap_or(TRIALS).min(MAX_SAMPLES as u32).to_string()]);
    }
}

/// Reads a series of times for each library, in the order of the command line.
pub(super) fn read(output: &FilteredOutput, libraries: usize, tags: &mut Row) -> Result<Vec<Vec<f64>>, String> {
    for (tag, pattern) in TAGS {
        // Each library may name a solution and the output does not say whose it is, so all the names are kept.
        let said = output.matches(pattern).iter().map(|found| found.group(1)).unique().join(" ");
        if !said.is_empty() {
            tags.set(tag, Value::Word(format!("{said:.1000}")));
        }
    }
    let lines: Vec<_> = output.matches(TIMES).iter().map(|found| times(found, 1, TIMES, 1e3)).try_collect()?;
    match lines.len() {
        count if count == 0 || count == libraries => Ok(lines),
        _ if libraries < 2 => Ok(vec![lines.concat()]),
        count => Err(format!("it was given {libraries} libraries, and printed the times of {count}")),
    }
}
