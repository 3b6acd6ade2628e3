//! Results that are kept in files: our JSON reports, and those of rocFFT's tools.

pub mod json;
mod rocfft;

use std::path::{Path, PathBuf};

use hipsweep_kernels::input::document::{SavedText, text};
use hipsweep_kernels::input::files::{MAX_SPEC_BYTES, read_within};
use hipsweep_kernels::model::error::{Place, Result};
use hipsweep_kernels::space::refuse_too_many;
use itertools::Itertools;

use crate::record::{Report, State, Sweep};
use rocfft::Transforms;

/// A million cases with their samples take about 1.5 GiB.
const MAX_REPORT_BYTES: u64 = 2 << 30;

const KINDS: &str = "a JSON report, a rocfft-perf folder of .dat files, or a rocFFT table";

/// Reads a file or a folder of results into a report, which is named after the path.
pub fn read(path: &Path) -> Result<Report> {
    let name = path.display().to_string();
    let (place, mut transforms) = (Place::whole(name.as_str()), Transforms::default());
    if path.is_dir() {
        for file in files_of_a_run(path, &place)? {
            let place = Place::file(&file);
            let bytes = read_within(&file, MAX_SPEC_BYTES).map_err(|why| place.error(why))?;
            transforms.add(&file, &text(&bytes), &place)?;
        }
    } else {
        let bytes = read_within(path, MAX_REPORT_BYTES).map_err(|why| place.error(why))?;
        let text = text(&bytes);
        if text.trim_start().starts_with(['{', '[']) || has_extension(path, "json") {
            if text.contains(char::REPLACEMENT_CHARACTER) {
                SavedText::of(&bytes).refuse_garbled_lines(&place)?;
            }
            return json::read(&text, &place);
        } else if bytes.len() as u64 > MAX_SPEC_BYTES {
            return Err(place.error("it is no JSON report, and any other file has a limit of 16 MiB"));
        }
        transforms.add(path, &text, &place)?;
    }
    let cases = transforms.into_cases();
    refuse_too_many(cases.len() as u64, &place)?;
    if cases.is_empty() {
        return Err(place.error(format!("it holds no results; expected {KINDS}")));
    }
    Ok(Report::new(Sweep { state: State::Done, ..Sweep::unstored(name) }, cases))
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Lists the folder's `.dat` files, or else its tables. Hidden files, such as those that macOS leaves, are ignored.
fn files_of_a_run(folder: &Path, place: &Place) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(|entries| entries.collect::<std::io::Result<Vec<_>>>());
    let shown = entries.map_err(|why| place.error(why))?.into_iter();
    let paths = shown.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")).map(|entry| entry.path());
    let paths = paths.sorted().collect_vec();
    let extension = if paths.iter().any(|path| has_extension(path, "dat")) { "dat" } else { "csv" };
    Ok(paths.into_iter().filter(|path| has_extension(path, extension)).collect())
}
