//! Runs programs in turns, until each has been run often enough.

use anyhow::Result;
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::settings::{Mode, Settings};

use super::folder::WorkFolder;
use super::process::RunContext;
use super::runner::ProgramRuns;
use super::timing::ProgramCase;
use crate::os::device_lock::DeviceLease;
use crate::sampling::incumbent::Incumbent;
use crate::sampling::program::ProgramPolicy;
use crate::sampling::{Next, Race, Racer, Standing};

/// One process's command, and the cases that its output times.
pub struct ProgramRacer<'a> {
    pub cases: Vec<&'a ProgramCase>,
    /// `None` if an earlier process has timed its cases, or its folder could not be made.
    pub folder: Option<WorkFolder>,
    pub runs: ProgramRuns,
    pub settings: Settings,
}

impl Racer for ProgramRacer<'_> {
    fn taken(&self) -> usize {
        self.runs.counted()
    }

    fn is_out(&self) -> bool {
        self.folder.is_none() || self.runs.failure.is_some()
    }

    fn standings(&self) -> impl Iterator<Item = Standing> {
        self.cases.iter().filter_map(|case| self.runs.standing(&case.run, self.settings))
    }
}

/// Runs the racers in turns until sampling ends. An error means that the device is lost.
pub async fn take_turns(
    racers: &mut [ProgramRacer<'_>],
    device: &Device,
    lease: Option<DeviceLease>,
    mode: Mode,
    incumbent: Incumbent,
) -> Result<()> {
    let is_alone = racers.iter().filter(|racer| !racer.is_out()).count() == 1;
    let mut race = Race::new(ProgramPolicy { mode, is_alone }, mode, incumbent, racers.len());
    loop {
        match race.next(racers) {
            Next::Turn(turn) => {
                let ProgramRacer { cases, folder, runs, settings } = &mut racers[turn.racer];
                let Some((case, folder)) = cases.first().zip(folder.as_ref()) else { return Ok(()) };
                let context = RunContext {
                    workspace: &case.program.workspace,
                    device,
                    folder: &folder.path,
                    lease: lease.as_ref(),
                };
                runs.add(context, &case.run, &case.run.line(settings.samples), *settings).await?;
            }
            Next::StartOver => racers.iter_mut().for_each(|racer| racer.runs.start_over()),
            Next::Finished { stopped_early } => {
                racers.iter_mut().for_each(|racer| racer.runs.stopped_early = stopped_early);
                return Ok(());
            }
        }
    }
}
