//! Times programs on one device: one by itself, or several in turns.

use std::sync::Arc;

use anyhow::Result;
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::outcome::{Facts, Failure, Measurement};
use hipsweep_kernels::model::settings::{Mode, Settings};
use hipsweep_kernels::program::ProgramRun;

use super::ProgramBench;
use super::folder::WorkFolder;
use super::process::RunContext;
use super::runner::ProgramRuns;
use super::sampler::{ProgramRacer, take_turns};
use crate::sampling::incumbent::Incumbent;
use crate::supervisor::Supervisor;

/// A program's case, built and ready to run.
pub struct ProgramCase {
    pub program: Arc<ProgramBench>,
    pub run: ProgramRun,
    /// The root of what its build left.
    pub built: Option<std::path::PathBuf>,
}

/// A run of several libraries, kept so that the heats of the others need not repeat it.
pub struct SharedRun {
    of: ProgramRun,
    taken: Vec<usize>,
    runs: ProgramRuns,
}

fn are_one_run(a: &ProgramRun, b: &ProgramRun) -> bool {
    a.series != b.series && *a == ProgramRun { series: a.series, ..b.clone() }
}

impl ProgramCase {
    pub(super) async fn folder(&self, device: &Device) -> Result<WorkFolder, Failure> {
        let ProgramBench { kernel, workspace, .. } = &*self.program;
        match &self.built {
            Some(folder) => WorkFolder::copy_of(RunContext { workspace, device, folder, lease: None }, kernel).await,
            None => WorkFolder::with_files(workspace.temporary(), kernel.clone()).await,
        }
    }

    fn take_shared_run(&self, device: &Device) -> Option<ProgramRuns> {
        let mut shared_runs = self.program.shared_runs.lock();
        let shared = shared_runs
            .get_mut(&device.index)
            .filter(|shared| are_one_run(&shared.of, &self.run) && !shared.taken.contains(&self.run.series))?;
        shared.taken.push(self.run.series);
        Some(shared.runs.clone())
    }

    fn share_run(&self, device: &Device, runs: &ProgramRuns) {
        let shared = SharedRun { of: self.run.clone(), taken: Vec::new(), runs: runs.clone() };
        self.program.shared_runs.lock().insert(device.index, shared);
    }
}

/// Returns an outcome for each case. An error means that the device is lost.
pub async fn run(
    supervisor: &mut Supervisor,
    mode: Mode,
    settings: Settings,
    incumbent: Incumbent,
    cases: Vec<(&ProgramCase, &mut Facts)>,
    notify: &dyn Fn(String),
) -> Result<Vec<Result<Measurement, Failure>>> {
    let (device, mut entries, mut places) = (&supervisor.device.clone(), Vec::<ProgramRacer<'_>>::new(), Vec::new());
    for (case, _) in &cases {
        let is_with =
            |other: &&ProgramCase| Arc::ptr_eq(&other.program, &case.program) && are_one_run(&other.run, &case.run);
        let place = entries.iter().position(|entry| entry.cases.iter().all(is_with)).unwrap_or(entries.len());
        places.push(place);
        if let Some(entry) = entries.get_mut(place) {
            entry.cases.push(case);
        } else if let Some(runs) = (mode == Mode::Heats).then(|| case.take_shared_run(device)).flatten() {
            entries.push(ProgramRacer { settings, cases: vec![case], folder: None, runs });
        } else {
            let (folder, mut runs) = (case.folder(device).await, ProgramRuns::default());
            runs.failure = folder.as_ref().err().cloned();
            entries.push(ProgramRacer { settings, cases: vec![case], folder: folder.ok(), runs });
        }
    }
    if entries.iter().any(|entry| entry.folder.is_some()) {
        let (ended, conditions) =
            supervisor.watch(notify, |lease| take_turns(&mut entries, device, lease, mode, incumbent)).await?;
        ended?;
        entries.iter_mut().for_each(|entry| entry.runs.conditions = conditions);
    }
    // Runs that were cut short for one library's sake are too few for the others.
    for entry in
        entries.iter().filter(|entry| mode == Mode::Heats && entry.folder.is_some() && !entry.runs.stopped_early)
    {
        entry.cases.iter().for_each(|case| case.share_run(device, &entry.runs));
    }
    let outcomes = cases
        .into_iter()
        .zip(places)
        .map(|((case, facts), place)| entries[place].runs.outcome(&case.run, settings, facts));
    Ok(outcomes.collect())
}
