//! Runs programs in turns, until each has been run often enough.

use anyhow::Result;
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::settings::{Mode, Settings};
use itertools::Itertools;

use super::folder::WorkFolder;
use super::process::Site;
use super::runner::Runs;
use super::timing::Case;
use crate::sampling::incumbent::Pace;
use crate::sampling::program::{self, Standing};

/// One process's command, and the cases that its output times.
pub struct Entry<'a> {
    pub cases: Vec<&'a Case>,
    /// Nothing if it is not to run.
    pub folder: Option<WorkFolder>,
    pub runs: Runs,
}

impl Entry<'_> {
    fn is_running(&self) -> bool {
        self.folder.is_some() && self.runs.failure.is_none()
    }

    fn standings(&self) -> impl Iterator<Item = Standing> {
        self.cases.iter().filter_map(|case| self.runs.standing(case.timed.series))
    }

    fn is_short_of_its_count(&self, settings: Settings) -> Option<bool> {
        self.cases.first().and_then(|case| self.runs.is_short_of_its_count(&case.timed, settings))
    }
}

#[derive(Clone, Copy)]
pub struct Turns<'a> {
    pub device: &'a Device,
    pub mode: Mode,
    pub settings: Settings,
    pub pace: Pace,
}

impl Turns<'_> {
    /// An error means that the device is lost.
    pub async fn time(self, entries: &mut [Entry<'_>]) -> Result<()> {
        self.take(entries, false).await?;
        if self.mode == Mode::Race && self.is_led_by_a_dropout(entries) {
            entries.iter_mut().for_each(|entry| entry.runs.start_over());
            self.take(entries, true).await?;
        }
        Ok(())
    }

    /// It then only looks quicker, since the device has slowed down after it left.
    fn is_led_by_a_dropout(self, entries: &[Entry<'_>]) -> bool {
        let racers = entries.iter().filter(|entry| entry.is_running());
        let racers = racers.filter(|entry| entry.is_short_of_its_count(self.settings).is_none());
        let standings = racers.flat_map(Entry::standings).collect_vec();
        let leader = standings.iter().min_by(|a, b| a.estimate.median.total_cmp(&b.estimate.median));
        leader.is_some_and(|leader| standings.iter().any(|other| other.runs > leader.runs))
    }

    async fn take(self, entries: &mut [Entry<'_>], is_rerun: bool) -> Result<()> {
        let Self { device, mode, settings, pace } = self;
        let mut field = entries.iter_mut().filter(|entry| entry.is_running()).collect_vec();
        let is_alone = field.len() == 1;
        while !field.is_empty() {
            for Entry { cases, folder, runs } in field.iter_mut().map(|entry| &mut **entry) {
                if let Some((case, folder)) = cases.first().zip(folder.as_ref()) {
                    let site = Site { workspace: &case.program.workspace, device, folder: &folder.path };
                    runs.add(site, &case.timed, &case.timed.line(settings.samples), settings).await?;
                }
            }
            field.retain(|entry| entry.is_running());
            let standings =
                field.iter().enumerate().flat_map(|(index, entry)| entry.standings().map(move |it| (index, it)));
            let (owners, standings): (Vec<_>, Vec<_>) = standings.unzip();
            let going_on =
                owners.into_iter().zip(program::going_on(mode, &standings, is_alone, is_rerun)).collect_vec();
            let wants_more = |(index, entry): &(usize, &mut Entry<'_>)| {
                entry.is_short_of_its_count(settings).unwrap_or(going_on.contains(&(*index, true)))
            };
            // Reversed, so that nobody always follows the same rival.
            field = field.into_iter().enumerate().filter(wants_more).map(|(_, entry)| entry).rev().collect();
            if let ([entry], [heat]) = (&mut field[..], &standings[..])
                && entry.is_short_of_its_count(settings).is_none()
                && pace.leaves_behind(heat.estimate, heat.samples)
            {
                entry.runs.stopped_early = true;
                break;
            }
        }
        Ok(())
    }
}
