//! What is known of a job, from what `srun`, `squeue` and the job's own tasks print.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use hipsweep_proto::options::SlurmTask;
use itertools::Itertools;

use crate::record::counted;

/// How long the first devices wait for the rest, of which some may be on a node that is hung.
const STRAGGLERS: Duration = Duration::from_secs(30);

/// How long agents get to connect after opening their devices. They dial at once if they can reach us.
const DIALLING: Duration = Duration::from_secs(60);

/// Phrases that Slurm prints as a job ends, each with our wording. Of those seen, the first in this list is the cause.
const ENDINGS: [(&str, &str); 7] = [
    ("DUE TO TIME LIMIT", "ran out of time"),
    ("DUE TO PREEMPTION", "was preempted"),
    ("DUE TO NODE FAILURE", "lost its nodes"),
    ("CANCELLED AT", "was cancelled"),
    ("has been cancelled", "was cancelled"),
    ("has been revoked", "was cancelled"),
    ("Node failure on", "has no agent left"),
];

#[derive(Default)]
pub struct JobStatus {
    job: Option<String>,
    pub is_queued: bool,
    /// Slurm's reason for keeping the job queued, and its estimate of the start time.
    wait: Option<String>,
    /// The job's numbers of nodes and tasks, as the latest task reported them.
    nodes: usize,
    tasks: usize,
    reported: usize,
    devices: usize,
    first_offer: Option<Instant>,
    first_join: Option<Instant>,
    has_started: bool,
    /// An index into `ENDINGS`.
    ending: Option<usize>,
    /// Lines for the user.
    pub notices: Vec<String>,
}

impl JobStatus {
    pub fn on_srun_line(&mut self, line: &str) {
        // `--label` puts the task's number first.
        if let Some(task) = line.find('{').and_then(|start| serde_json::from_str::<SlurmTask>(&line[start..]).ok()) {
            (self.job, self.nodes, self.tasks, self.is_queued) = (Some(task.job), task.nodes, task.tasks, false);
            self.reported += 1;
            self.devices = self.devices.saturating_add(task.devices);
            self.first_offer = self.first_offer.or((task.devices > 0).then(Instant::now));
            return;
        }
        self.ending = self.ending.into_iter().chain(ENDINGS.iter().position(|(phrase, _)| line.contains(phrase))).min();
        match line.strip_prefix("srun: job ").and_then(|rest| rest.split_once(' ')) {
            Some((job, "queued and waiting for resources")) => (self.job, self.is_queued) = (Some(job.into()), true),
            Some((_, "has been allocated resources")) => self.is_queued = false,
            _ if line.is_empty() || self.notices.last().is_some_and(|last| last == line) => {}
            _ => self.notices.push(line.into()),
        }
    }

    /// Parses a row of `squeue`: a start time or `N/A`, and then a reason.
    pub fn on_squeue_row(&mut self, row: &str) {
        let Some((start, reason)) = row.trim().split_once(' ') else { return };
        let estimate = start.starts_with(|c: char| c.is_ascii_digit()).then(|| format!("expected to start at {start}"));
        let wait = Some(reason).filter(|reason| *reason != "None").into_iter().chain(estimate.as_deref()).join(", ");
        self.wait = Some(wait).filter(|wait| !wait.is_empty());
    }

    pub fn job(&self) -> Option<String> {
        self.job.clone()
    }

    pub fn has_agents(&self) -> bool {
        self.devices > 0
    }

    fn name(&self) -> String {
        self.job.as_ref().map_or("the Slurm job".into(), |job| format!("Slurm job {job}"))
    }

    /// Returns what the sweep's start waits for, with `joined` devices connected.
    pub fn waits_for(&mut self, joined: usize) -> Result<Option<String>> {
        if self.has_started {
            return Ok(None);
        }
        self.first_join = self.first_join.or((joined > 0).then(Instant::now));
        let has_passed = |since: Option<Instant>, limit| since.is_some_and(|since| since.elapsed() > limit);
        let is_whole = self.reported >= self.tasks && joined >= self.devices;
        if joined > 0 && (is_whole || has_passed(self.first_join, STRAGGLERS)) {
            self.has_started = true;
            self.notices.push(format!(
                "{} has {} on {}",
                self.name(),
                counted(joined, "device"),
                counted(self.nodes, "node")
            ));
            return Ok(None);
        }
        if joined == 0 && has_passed(self.first_offer, DIALLING) {
            bail!("the agents of {} cannot reach this machine; give --listen a port that is open to them", self.name());
        }
        Ok(Some(match &self.wait {
            Some(wait) if self.is_queued => format!("{}, which is queued: {wait}", self.name()),
            None if self.is_queued => format!("{}, which is queued", self.name()),
            _ => format!("the agents of {}", self.name()),
        }))
    }

    /// Returns why the job ended, followed by the output lines that the user has not seen.
    pub fn ending_reason(&mut self) -> String {
        let cause = match self.ending.and_then(|index| ENDINGS.get(index)) {
            Some((_, ending)) => format!("{} {ending}", self.name()),
            None if self.job.is_none() => "Slurm started no agent".into(),
            None => format!("{} has no agent left", self.name()),
        };
        std::iter::once(cause).chain(self.notices.drain(..)).join("\n  ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_lines(lines: &[&str]) -> JobStatus {
        let mut job_status = JobStatus::default();
        lines.iter().for_each(|line| job_status.on_srun_line(line));
        job_status
    }

    #[test]
    fn the_start_waits_for_every_task_and_its_devices_but_not_for_ever() {
        let task = |devices| format!(r#"0: {{"job":"7","nodes":2,"tasks":3,"devices":{devices}}}"#);
        let mut job_status = after_lines(&[&task(2), &task(0)]);
        assert_eq!(job_status.waits_for(2).unwrap().unwrap(), "the agents of Slurm job 7");
        job_status.on_srun_line(&task(2));
        assert!(job_status.waits_for(3).unwrap().is_some() && job_status.waits_for(4).unwrap().is_none());

        let mut job_status = after_lines(&[&task(2)]);
        job_status.first_join = Instant::now().checked_sub(STRAGGLERS);
        assert_eq!(job_status.waits_for(1).unwrap(), None);
    }

    #[test]
    fn a_time_limit_is_the_cause_whatever_is_said_around_it() {
        let mut job_status = after_lines(&[
            "srun: job 27 queued and waiting for resources",
            "srun: error: Node failure on n2",
            "slurmstepd-n1: error: *** STEP 27.0 ON n1 CANCELLED AT 2026-12-25T15:02:32 DUE TO TIME LIMIT ***",
            "srun: Job allocation 27 has been revoked",
        ]);
        assert!(job_status.ending_reason().starts_with("Slurm job 27 ran out of time\n"));
    }
}
