//! What rocFFT's two formats share: which cases are transforms, and which folder each goes in.

use std::io::{self, Write};

use hipsweep_kernels::input::files::safe_name;
use hipsweep_kernels::model::terminal::on_one_line;
use hipsweep_kernels::workload::fft::Fft;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::folder::TarFolder;
use crate::record::{Case, Report};

/// A case that has a time and a token.
pub struct Transform<'a> {
    pub case: &'a Case,
    pub token: &'a str,
    pub fft: Fft,
}

/// What one run of rocFFT's scripts would have measured, as text by file name.
#[derive(Default)]
pub struct RocfftRun {
    pub files: IndexMap<String, String>,
    pub devices: IndexSet<String>,
    pub has_unchecked: bool,
}

/// Runs keyed by model, by bench where several compete, and by variant.
pub type RocfftRuns = IndexMap<[String; 3], RocfftRun>;

pub fn gather(report: &Report, mut add: impl FnMut(&mut RocfftRun, &Transform<'_>)) -> io::Result<RocfftRuns> {
    let mut runs = RocfftRuns::new();
    for contest in report.contests() {
        let contest = contest?;
        let has_rivals = !contest.iter().map(|case| &case.name.bench).all_equal();
        for case in contest.iter().filter(|case| case.measurement().is_some()) {
            let token = case.shape.fft_token().unwrap_or_default();
            let Some((fft, _)) = Fft::from_token(token) else { continue };
            let bench = if has_rivals { &case.name.bench } else { "" };
            let key = [case.model.as_deref().unwrap_or_default(), bench, &case.variant.name].map(String::from);
            let run = runs.entry(key).or_default();
            run.devices.extend(case.device().map(String::from));
            run.has_unchecked |= !case.is_checked();
            add(run, &Transform { case, token, fft });
        }
    }
    runs.retain(|_, run| !run.files.is_empty());
    if runs.is_empty() {
        return Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "the sweep has no timed FFT that this format can hold",
        ));
    }
    Ok(runs)
}

/// Writes the runs. A single run fills the folder; several get a subfolder each, named by what tells them apart.
/// `heading` gives what a file begins with, from its name and the facts of its run.
pub fn write(
    runs: &RocfftRuns,
    heading: impl Fn(&str, &[(&str, String)]) -> String,
    out: &mut dyn Write,
) -> io::Result<()> {
    let varying = (0..3).filter(|part| !runs.keys().map(|key| &key[*part]).all_equal()).collect_vec();
    let mut folder = TarFolder::new(out);
    for (key, run) in runs {
        let name = safe_name(&varying.iter().map(|part| &key[*part]).filter(|part| !part.is_empty()).join("_"));
        let name = folder.unused_name(&name);
        let facts = [
            ("model", key[0].clone()),
            ("devices", run.devices.iter().join(" ")),
            ("checked", (!run.has_unchecked).to_string()),
        ];
        let facts = facts.map(|(fact, text)| (fact, on_one_line(&text)));
        for (file, rows) in &run.files {
            let path = if varying.is_empty() { file.clone() } else { format!("{name}/{file}") };
            folder.add(&path, (heading(file, &facts) + rows).as_bytes())?;
        }
    }
    folder.finish()
}
