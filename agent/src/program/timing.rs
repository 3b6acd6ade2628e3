//! Times programs on one device: one by itself, or several in turns.

use std::sync::Arc;

use anyhow::Result;
use hipsweep_kernels::device::Device;
use hipsweep_kernels::outcome::{Facts, Failure, Measurement};
use hipsweep_kernels::program::Timed;
use hipsweep_kernels::settings::{Mode, Settings};
use itertools::Itertools;

use super::folder::WorkFolder;
use super::process::Site;
use super::runner::Runs;
use super::{Program, stopping};
use crate::pace::Pace;
use crate::supervisor::Supervisor;

/// A program's case, built and ready to run.
pub struct Case {
    pub program: Arc<Program>,
    pub timed: Timed,
    /// The root of what its build left.
    pub built: Option<std::path::PathBuf>,
}

/// A run of several libraries, kept so that the heats of the others need not repeat it.
pub struct Spare {
    of: Timed,
    taken: Vec<usize>,
    runs: Runs,
}

/// One process's command, and the cases that its output times.
struct Entry<'a> {
    cases: Vec<&'a Case>,
    folder: Option<WorkFolder>,
    runs: Runs,
}

fn are_one_run(a: &Timed, b: &Timed) -> bool {
    a.series != b.series && *a == Timed { series: a.series, ..b.clone() }
}

impl Case {
    async fn folder(&self, device: &Device) -> Result<WorkFolder, Failure> {
        let Program { kernel, workspace, .. } = &*self.program;
        match &self.built {
            Some(folder) => WorkFolder::copy_of(Site { workspace, device, folder }, kernel).await,
            None => WorkFolder::with_files(workspace.temporary(), kernel.clone()).await,
        }
    }

    fn take_spare(&self, device: &Device) -> Option<Runs> {
        let mut spares = self.program.spares.lock();
        let spare = spares
            .get_mut(&device.index)
            .filter(|spare| are_one_run(&spare.of, &self.timed) && !spare.taken.contains(&self.timed.series))?;
        spare.taken.push(self.timed.series);
        Some(spare.runs.clone())
    }

    fn leave_spare(&self, device: &Device, runs: &Runs) {
        let spare = Spare { of: self.timed.clone(), taken: Vec::new(), runs: runs.clone() };
        self.program.spares.lock().insert(device.index, spare);
    }
}

/// An outcome for each case. An error means that the device is lost.
pub async fn run(
    supervisor: &mut Supervisor,
    mode: Mode,
    settings: Settings,
    pace: Pace,
    cases: Vec<(&Case, &mut Facts)>,
    notify: &dyn Fn(String),
) -> Result<Vec<Result<Measurement, Failure>>> {
    let (device, mut entries, mut places) = (&supervisor.device.clone(), Vec::<Entry<'_>>::new(), Vec::new());
    for (case, _) in &cases {
        let is_with =
            |other: &&Case| Arc::ptr_eq(&other.program, &case.program) && are_one_run(&other.timed, &case.timed);
        let place = entries.iter().position(|entry| entry.cases.iter().all(is_with)).unwrap_or(entries.len());
        places.push(place);
        if let Some(entry) = entries.get_mut(place) {
            entry.cases.push(case);
        } else if let Some(runs) = (mode == Mode::Heats).then(|| case.take_spare(device)).flatten() {
            entries.push(Entry { cases: vec![case], folder: None, runs });
        } else {
            let (folder, mut runs) = (case.folder(device).await, Runs::default());
            runs.failure = folder.as_ref().err().cloned();
            entries.push(Entry { cases: vec![case], folder: folder.ok(), runs });
        }
    }
    let field = entries.iter_mut().filter(|entry| entry.folder.is_some()).collect_vec();
    if !field.is_empty() {
        let (ended, conditions) = supervisor.watch(notify, take_turns(device, mode, settings, pace, field)).await?;
        ended?;
        entries.iter_mut().for_each(|entry| entry.runs.conditions = conditions);
    }
    for entry in entries.iter().filter(|entry| mode == Mode::Heats && entry.folder.is_some()) {
        entry.cases.iter().for_each(|case| case.leave_spare(device, &entry.runs));
    }
    let outcomes = cases
        .into_iter()
        .zip(places)
        .map(|((case, facts), place)| entries[place].runs.outcome(&case.timed, settings, facts));
    Ok(outcomes.collect())
}

async fn take_turns(
    device: &Device,
    mode: Mode,
    settings: Settings,
    pace: Pace,
    mut field: Vec<&mut Entry<'_>>,
) -> Result<()> {
    let is_alone = field.len() == 1;
    while !field.is_empty() {
        for Entry { cases, folder, runs } in field.iter_mut().map(|entry| &mut **entry) {
            if let Some((case, folder)) = cases.first().zip(folder.as_ref()) {
                let site = Site { workspace: &case.program.workspace, device, folder: &folder.path };
                runs.add(site, &case.timed, &case.timed.line(settings.samples), settings).await?;
            }
        }
        field.retain(|entry| entry.runs.failure.is_none());
        let standings = field.iter().enumerate().flat_map(|(index, entry)| {
            entry.cases.iter().filter_map(move |case| Some((index, entry.runs.standing(case.timed.series)?)))
        });
        let (owners, standings): (Vec<_>, Vec<_>) = standings.unzip();
        let going_on = owners.into_iter().zip(stopping::going_on(mode, &standings, is_alone)).collect_vec();
        let wants_more = |(index, entry): &(usize, &mut Entry<'_>)| {
            let fixed = entry.cases.first().and_then(|case| entry.runs.is_short_of_its_count(&case.timed, settings));
            fixed.unwrap_or(going_on.contains(&(*index, true)))
        };
        // Reversed, so that nobody always follows the same rival.
        field = field.into_iter().enumerate().filter(wants_more).map(|(_, entry)| entry).rev().collect();
        if let ([Entry { cases, runs, .. }], [heat]) = (&mut field[..], &standings[..])
            && cases.iter().all(|case| runs.is_short_of_its_count(&case.timed, settings).is_none())
            && pace.leaves_behind(heat.estimate, heat.samples)
        {
            runs.stopped_early = true;
            break;
        }
    }
    Ok(())
}
