//! Writes a report out, with a file for each format.

mod csv;
mod digest;
pub mod folder;
pub mod html;
pub mod json;
mod junit;
mod markdown;
mod plot;
mod rerun;
pub mod table;
#[cfg(test)]
mod view_tests;
mod words;

use std::collections::HashMap;
use std::io::{self, Write};

pub use words::{counted, duration, figure, tally};

use crate::record::{Case, Report};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
    Html,
    Markdown,
    Junit,
    Svg,
    Png,
}

impl Format {
    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self).map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    /// Whether it is several files, which `write` gives as a tar archive.
    pub fn is_folder(self) -> bool {
        match self {
            Self::Table | Self::Json | Self::Csv => false,
            Self::Html | Self::Markdown | Self::Junit => false,
            Self::Svg | Self::Png => true,
        }
    }

    /// The ending of a file's name that asks for it, and the kind of content that it is.
    pub fn file_type(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Table => Some(("txt", "text/plain; charset=utf-8")),
            Self::Json => Some(("json", "application/json")),
            Self::Csv => Some(("csv", "text/csv; charset=utf-8")),
            Self::Html => Some(("html", "text/html; charset=utf-8")),
            Self::Markdown => Some(("md", "text/markdown; charset=utf-8")),
            Self::Junit => Some(("xml", "application/xml")),
            Self::Svg | Self::Png => None,
        }
    }
}

pub fn write(report: &Report, format: Format, view: table::View, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Table => table::write(report, view, out),
        Format::Json => json::write(report, out),
        Format::Csv => csv::write(report, out),
        Format::Html => html::write(report, out),
        Format::Markdown => markdown::write(report, out),
        Format::Junit => junit::write(report, out),
        Format::Svg => plot::files::write_svg(report, out),
        Format::Png => plot::files::write_png(report, out),
    }
}

/// Each case of a contest, with the first earlier one that has the same code and launches, if there is one.
fn with_twins(contest: &[Case]) -> impl Iterator<Item = (&Case, Option<&Case>)> {
    let mut first_with: HashMap<&str, &Case> = HashMap::new();
    contest.iter().map(move |case| {
        let fingerprint = case.verdict().and_then(|verdict| verdict.result.facts.fingerprint.as_deref());
        let first = fingerprint.map(|fingerprint| *first_with.entry(fingerprint).or_insert(case));
        (case, first.filter(|first| !std::ptr::eq(*first, case)))
    })
}

/// How `other` is named in `case`'s row: by its variant, and its bench too if that differs.
fn name_from(case: &Case, other: &Case) -> String {
    if case.name.bench == other.name.bench { other.variant.name.clone() } else { full_name(other) }
}

fn full_name(case: &Case) -> String {
    format!("{} {}", case.name.bench, case.variant.name)
}
