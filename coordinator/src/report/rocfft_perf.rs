//! A run folder as `rocfft-perf run` leaves it, for its `post`, `test`, `html` and `pdf`.

use std::io::{self, Write};

use hipsweep_kernels::input::files::safe_name;
use itertools::Itertools;

use super::rocfft::{self, Transform};
use crate::record::Report;

const SPECS: &str = "specs.txt";

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let suite = safe_name(&report.sweep.name);
    let runs = rocfft::gather(report, |run, Transform { case, token, fft }| {
        let [kind, _, _, precision, _] = fft.words().map(|(_, word)| word);
        let direction = if fft.is_inverse { "backward" } else { "forward" };
        let place = if fft.is_in_place { "in-place" } else { "out-of-place" };
        let name = format!("{suite}_{}D_{precision}_{direction}_{kind}_{place}.dat", fft.lengths.len());
        let samples = case.measurement().map_or(&[][..], |timed| timed.samples.values());
        let milliseconds = samples.iter().map(|microseconds| microseconds / 1e3).format("\t");
        *run.files.entry(name).or_default() += &format!("{token}\t{}\t{milliseconds}\n", samples.len());
        run.files.entry(SPECS.into()).or_default();
    })?;
    let heading = |file: &str, facts: &[(&str, String)]| {
        let lines = facts.iter().map(|(fact, text)| format!("{fact}: {text}\n"));
        match file.strip_suffix(".dat") {
            Some(title) => format!("# title: {title}\n"),
            None => lines.collect(),
        }
    };
    rocfft::write(&runs, heading, out)
}
