//! The tables of rocFFT's `measurePerformance.py`, such as `short_f0.csv`.

use std::io::{self, Write};

use hipsweep_kernels::input::files::safe_name;
use itertools::Itertools;

use super::rocfft::{self, Transform};
use super::words::figure;
use crate::record::Report;

const COLUMNS: [(&str, usize); 11] = [
    ("lengthx", 11),
    ("lengthy", 11),
    ("lengthz", 11),
    ("batch", 11),
    ("device", 7),
    ("inlay", 6),
    ("outlay", 7),
    ("place", 6),
    ("precision", 10),
    ("label", 12),
    ("GFLOPS", 11),
];

fn aligned(cells: [String; 11]) -> String {
    cells.iter().zip(COLUMNS).map(|(cell, (_, width))| format!("{cell:>width$}")).join(",")
}

/// The script's three decimals would round a tiny transform's time away, so a rate under 1 gets four digits.
fn rate(gflops: f64) -> String {
    if gflops > 0.0 && gflops < 1.0 { figure(gflops) } else { format!("{gflops:.3}") }
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let runs = rocfft::gather(report, |run, Transform { case, fft, .. }| {
        let table = case.shape.tags.get("table").map_or_else(|| case.name.group.clone(), ToString::to_string);
        // A table has no column for the direction, so a complex inverse would be read as a forward transform.
        let suffix = if fft.is_inverse && !fft.is_real { "_inverse" } else { "" };
        let label = report.sweep.label.as_deref().or(table.split('_').next()).unwrap_or_default();
        let device = report.device_of(case);
        let [x, y, z] = [0, 1, 2].map(|axis| fft.lengths.get(axis).unwrap_or(&1).to_string());
        let [input, output] = fft.sides().map(|side| side.array_type().to_string());
        let [_, _, place, precision, _] = fft.words().map(|(_, word)| word.to_owned());
        let gflops = case.estimate().map(|time| fft.flops() / time.median / 1e3).filter(|rate| rate.is_finite());
        let Some(gflops) = gflops else { return };
        let index = device.map_or(0, |joined| joined.device.index).to_string();
        let row =
            [x, y, z, fft.batch.to_string(), index, input, output, place, precision, safe_name(label), rate(gflops)];
        *run.files.entry(format!("{}{suffix}.csv", safe_name(&table))).or_default() += &format!("{},\n", aligned(row));
    })?;
    let started =
        report.sweep.started.map(|time| time.strftime("%Y-%m-%d %H:%M:%S%.6f").to_string()).unwrap_or_default();
    let command =
        format!("coordinator report {} --format rocfft-table", report.sweep.id.as_deref().unwrap_or_default());
    let header = aligned(COLUMNS.map(|(name, _)| name.into())).replacen(' ', "#", 1);
    let heading = |_: &str, facts: &[(&str, String)]| {
        let facts = facts.iter().map(|(fact, text)| format!("#{fact}: {}\n", text.replace(',', ""))).join("");
        format!("#Timestamp: {started}\n#\n#Cmd: {command}\n#\n{facts}#\n{header}\n")
    };
    rocfft::write(&runs, heading, out)
}
