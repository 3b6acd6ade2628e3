//! Where a report goes, and in which format.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;
use hipsweep_kernels::input::files::folder_of;
use hipsweep_kernels::model::error::{InputError, Place};
use hipsweep_kernels::model::terminal::print_stderr;
use itertools::Itertools;

use crate::client::Client;
use crate::record::Report;
use crate::report::table::{DEFAULT_WIDTH, TableLayout, View};
use crate::report::{self, Format};

pub const NOT_A_FILE: &str = "expected a file in a folder that exists";
const RANKING_ROWS: usize = 8;
const NARROWEST: usize = 40;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The format of standard output, and of every --out [default: table]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Also write to this file, in the format of its extension, such as .json or .csv; repeatable
    #[arg(long, value_name = "PATH")]
    out: Vec<PathBuf>,
    /// How many rows a table shows for each shape, or up to two more if that is all; 0 for all [default: 8, and 100 in a plan]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Listing {
    Table,
    Json,
}

/// Writes one report, wherever it is kept, in any format. The number is the width of a table.
pub type Render<'a> = &'a dyn Fn(Format, usize, &mut dyn Write) -> io::Result<()>;

pub fn terminal_width() -> usize {
    let of_terminal = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
    std::env::var("COLUMNS")
        .ok()
        .and_then(|width| width.parse().ok())
        .filter(|width| *width > 0)
        .or_else(of_terminal)
        .unwrap_or(DEFAULT_WIDTH)
        .max(NARROWEST)
}

impl Output {
    pub fn top(&self, default: usize) -> usize {
        self.top.map_or(default, |top| if top == 0 { usize::MAX } else { top })
    }

    pub fn ranking(&self) -> View {
        View::Ranking { top: self.top(RANKING_ROWS) }
    }

    pub fn format(&self) -> Option<Format> {
        self.format
    }

    /// Removes and returns the `--out` paths for which `is_taken` holds.
    pub fn take_paths(&mut self, is_taken: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        self.out.extract_if(.., |path| is_taken(path)).collect()
    }

    fn format_of(&self, path: &Path) -> Result<Format, InputError> {
        let place = Place::whole(format!("--out {}", path.display()));
        if let Some(format) = self.format.filter(|format| format.is_folder()) {
            return if path.is_file() { Err(place.error("that format needs a folder")) } else { Ok(format) };
        }
        require_file_in_folder(path, &place)?;
        self.format.or_else(|| format_by_extension(path)).ok_or_else(|| {
            let known = extensions().map(|(known, _)| format!(".{known}")).unique().join(", ");
            place.error(format!(
                "end it in one of {known}, or give --format; plots need --format svg or png, and a folder"
            ))
        })
    }

    /// Checks the output flags, so that a mistake is found before the sweep runs.
    pub fn check(&self) -> Result<(), InputError> {
        if self.out.is_empty() && self.format.is_some_and(Format::is_folder) {
            return Err(Place::whole("--format").error("that format is a folder of files; name it with --out DIR"));
        }
        for path in &self.out {
            let format = self.format_of(path)?;
            if format_by_extension(path).is_some_and(|named| named.file_type() != format.file_type()) {
                print_stderr(&format!(
                    "{} will hold {}, since --format overrides its ending",
                    path.display(),
                    format.name()
                ));
            }
        }
        Ok(())
    }

    pub fn write(&self, report: &Report, view: View) -> Result<()> {
        self.deliver(&|format, width, out| report::write(report, format, TableLayout { view, width }, out))
    }

    pub fn fetch(&self, client: &Client, sweep: &str) -> Result<()> {
        self.deliver(&|format, width, out| client.report(sweep, format, self.top(RANKING_ROWS), width, out))
    }

    /// Writes the report to every destination, even if one of them fails.
    pub fn deliver(&self, render: Render<'_>) -> Result<()> {
        let save = |path: &PathBuf| match save(render, self.format_of(path)?, path) {
            Err(why) if why.kind() == io::ErrorKind::InvalidInput => Err(Place::whole("--format").error(why).into()),
            saved => saved.with_context(|| format!("cannot write {}", path.display())),
        };
        let files: Vec<Result<()>> = self.out.iter().map(save).collect();
        print(|out| {
            render(self.format.filter(|format| !format.is_folder()).unwrap_or(Format::Table), terminal_width(), out)
        })?;
        files.into_iter().collect()
    }
}

pub fn require_file_in_folder(path: &Path, place: &Place) -> Result<(), InputError> {
    if path.is_dir() || !folder_of(path).is_dir() { Err(place.error(NOT_A_FILE)) } else { Ok(()) }
}

fn extensions() -> impl Iterator<Item = (&'static str, Format)> {
    Format::value_variants().iter().filter_map(|format| Some((format.file_type()?.0, *format)))
}

pub fn format_by_extension(path: &Path) -> Option<Format> {
    let extension = path.extension()?;
    extensions().find(|(known, _)| extension.eq_ignore_ascii_case(known)).map(|(_, format)| format)
}

pub fn save(render: Render<'_>, format: Format, path: &Path) -> io::Result<()> {
    let mut file = BufWriter::new(if format.is_folder() { tempfile::tempfile()? } else { File::create(path)? });
    render(format, DEFAULT_WIDTH, &mut file)?;
    let mut file = file.into_inner()?;
    if format.is_folder() { file.rewind().and_then(|()| tar::Archive::new(file).unpack(path)) } else { Ok(()) }
}

/// Writes to standard output. A pipe that its reader closes early, as `head` does, is not an error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(why) if why.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot print the report"),
    }
}
