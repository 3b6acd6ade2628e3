//! Writes reports. Each format has a module of its own.

mod arena;
mod csv;
mod digest;
pub mod dispatch;
pub mod explain;
pub mod folder;
pub mod html;
pub mod json;
mod junit;
mod markdown;
mod names;
mod plot;
mod rerun;
mod rocfft;
mod rocfft_perf;
mod rocfft_table;
mod savings;
mod search;
mod short_names;
pub mod table;
mod usage;
#[cfg(test)]
mod view_tests;
mod words;

use std::collections::HashMap;
use std::io::{self, Write};

use clap::ValueEnum;
use hipsweep_kernels::model::error::unknown;

pub use words::{duration, figure, tally, time};

use crate::record::{Case, Report};
use digest::Digest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For a terminal
    Table,
    /// Every field of every case; serves as a baseline
    Json,
    /// A row for each case
    Csv,
    /// One page with plots, which opens offline
    Html,
    /// For a pull request
    Markdown,
    /// JUnit XML, for CI
    Junit,
    /// A folder of plots
    Svg,
    /// A folder of plots
    Png,
    /// A CSV of each shape and model's best params
    Winners,
    /// A line for each instance, as Composable Kernel lists them
    Names,
    /// A folder with AgentKernelArena's three reports
    Arena,
    /// A folder of rocfft-perf's .dat files
    #[value(alias = "dat", alias = "rocfft-dat")]
    RocfftPerf,
    /// A folder of rocFFT's table CSVs
    #[value(alias = "rocfft-tables", alias = "rocfft-csv")]
    RocfftTable,
}

impl Format {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    pub fn names() -> impl Iterator<Item = String> {
        Self::value_variants().iter().map(|format| format.name())
    }

    /// Parses a format's name, as a remote client sends it.
    pub fn named(name: &str) -> Result<Self, String> {
        Self::from_str(name, true).map_err(|_| unknown("format", name, Self::names()))
    }

    /// Whether the sweep has anything that the format can hold.
    fn suits(self, digest: &Digest) -> bool {
        let shapes = || digest.panels.values().flat_map(|panel| &panel.shapes);
        let mut timed = shapes().filter(|results| results.is_timed());
        match self {
            Self::Svg | Self::Png => timed.next().is_some(),
            Self::RocfftPerf | Self::RocfftTable => timed.any(|results| results.shape.fft_token().is_some()),
            Self::Winners => shapes().any(|results| results.winner().is_some()),
            _ => true,
        }
    }

    /// Whether the format is several files, which `write` gives as a tar archive.
    pub fn is_folder(self) -> bool {
        self.file_type().is_none()
    }

    /// The format's file extension and media type, or `None` if it is a folder.
    pub fn file_type(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Table => Some(("txt", "text/plain; charset=utf-8")),
            Self::Json => Some(("json", "application/json")),
            Self::Csv => Some(("csv", "text/csv; charset=utf-8")),
            Self::Html => Some(("html", "text/html; charset=utf-8")),
            Self::Markdown => Some(("md", "text/markdown; charset=utf-8")),
            Self::Junit => Some(("xml", "application/xml")),
            Self::Winners => Self::Csv.file_type(),
            Self::Names => Self::Table.file_type(),
            Self::Svg | Self::Png | Self::Arena | Self::RocfftPerf | Self::RocfftTable => None,
        }
    }
}

pub fn write(report: &Report, format: Format, layout: table::TableLayout, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Table => table::write(report, layout, out),
        Format::Json => json::write(report, out),
        Format::Csv => csv::write(report, out),
        Format::Html => html::write(report, out),
        Format::Markdown => markdown::write(report, out),
        Format::Junit => junit::write(report, out),
        Format::Svg => plot::files::write_svg(report, out),
        Format::Png => plot::files::write_png(report, out),
        Format::Winners => dispatch::write_winners(&dispatch::DispatchTable::of_winners(report), out),
        Format::Names => names::write(report, out),
        Format::Arena => arena::write(report, out),
        Format::RocfftPerf => rocfft_perf::write(report, out),
        Format::RocfftTable => rocfft_table::write(report, out),
    }
}

/// Each case of a contest, with the first earlier one that has the same code and launches, if there is one.
fn with_twins(contest: &[Case]) -> impl Iterator<Item = (&Case, Option<&Case>)> {
    let mut first_with: HashMap<&str, &Case> = HashMap::new();
    contest.iter().map(move |case| {
        let first = case.fingerprint().map(|fingerprint| *first_with.entry(fingerprint).or_insert(case));
        (case, first.filter(|first| !std::ptr::eq(*first, case)))
    })
}

/// How `other` is named in `case`'s row: by its variant, and its bench too if that differs.
fn name_from(case: &Case, other: &Case) -> String {
    if case.name.bench == other.name.bench { other.variant.name.clone() } else { full_name(other) }
}

pub fn full_name(case: &Case) -> String {
    format!("{} {}", case.name.bench, case.variant.name)
}
