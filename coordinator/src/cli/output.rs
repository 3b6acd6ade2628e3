//! Where a report goes, and in which format.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hipsweep_kernels::error::{InputError, Place};

use crate::record::Report;
use crate::report::table::View;
use crate::report::{self, Format};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The format of standard output, and of every --out [default: table]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Also write to this file, in the format of its extension: .json, .csv or .txt; repeatable
    #[arg(long, value_name = "PATH")]
    out: Vec<PathBuf>,
    /// How many rows a table shows for each shape; 0 for all [default: 8, and 100 in a plan]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
}

impl Output {
    pub fn top(&self, default: usize) -> usize {
        self.top.map_or(default, |top| if top == 0 { usize::MAX } else { top })
    }

    pub fn ranking(&self) -> View {
        View::Ranking { top: self.top(8) }
    }

    fn format_of(&self, path: &Path) -> Result<Format, InputError> {
        let place = Place::whole(format!("--out {}", path.display()));
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        if path.is_dir() || !folder.is_dir() {
            return Err(place.error("expected a file in a folder that exists"));
        }
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let named = [("json", Format::Json), ("csv", Format::Csv), ("txt", Format::Table)];
        let by_extension = named.iter().find(|(known, _)| *known == extension).map(|(_, format)| *format);
        self.format.or(by_extension).ok_or_else(|| place.error("end it in .json, .csv or .txt, or give --format"))
    }

    /// Finds a mistake before a sweep has been run for it.
    pub fn check(&self) -> Result<(), InputError> {
        self.out.iter().try_for_each(|path| self.format_of(path).map(drop))
    }

    /// Tries every destination, even if one fails.
    pub fn write(&self, report: &Report, view: View) -> Result<()> {
        let to_file = |path: &PathBuf| {
            let format = self.format_of(path)?;
            let written = File::create(path).map(BufWriter::new).and_then(|mut file| {
                report::write(report, format, view, &mut file)?;
                file.flush()
            });
            written.with_context(|| format!("cannot write {}", path.display()))
        };
        let files: Vec<Result<()>> = self.out.iter().map(to_file).collect();
        print(|out| report::write(report, self.format.unwrap_or(Format::Table), view, out))?;
        files.into_iter().collect()
    }
}

/// A reader that has seen enough, as `head` has, is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(why) if why.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}
