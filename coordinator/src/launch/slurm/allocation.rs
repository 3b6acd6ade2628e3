//! One `srun`, which makes an allocation, runs agents in it, and releases it by ending.

use std::ffi::OsString;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use hipsweep_proto::SLURM_TASK_ROLE;
use hipsweep_proto::options::LocalAgent;
use parking_lot::{Mutex, MutexGuard};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, Command};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::status::JobStatus;

/// These arguments follow the user's, and so override them. Losing a node or an agent must not end the others.
const OUR_ARGUMENTS: [&str; 6] =
    ["--no-kill", "--kill-on-bad-exit=0", "--wait=0", "--mpi=none", "--input=all", "--output=all"];

/// A script that ends the job if the coordinator dies. It runs in `srun`'s process group, reads the job's id, and acts
/// when its input closes. `srun` ends by itself once its agents have gone, but not while it is queued or one of its
/// nodes is hung.
const WATCHDOG: &str = r#"read -r job && read -r _; sleep 2; [ -z "$job" ] || scancel "$job"; kill -TERM 0"#;

/// The time allowed for agents to leave cleanly, and then for each step of ending the job by force.
const STOP_LIMIT: Duration = Duration::from_secs(5);

/// The longest gap between `squeue` calls. Slurm's controller serves a whole site, so the gap grows with the wait.
const SLOWEST_QUERY: Duration = Duration::from_secs(30);

pub struct SlurmAllocation {
    srun: Child,
    /// `srun` forwards this input to every task, and each task stops when it closes.
    lifeline: ChildStdin,
    watchdog: Child,
    group: Pid,
    job_status: SharedJobStatus,
    listening: JoinHandle<()>,
    /// False with `--jobid`: the job is then the user's, and only our step may be ended.
    owns_job: bool,
}

type SharedJobStatus = Arc<Mutex<JobStatus>>;

/// Whether a variable is withheld from `srun`. This machine's device masks say nothing of the nodes' GPUs, and an
/// enclosing job's variables would make the new job a step of it.
fn is_withheld(name: &OsString) -> bool {
    let (name, is_in_job) =
        (name.to_string_lossy(), ["SLURM_JOB_ID", "SLURM_JOBID"].iter().any(|id| std::env::var_os(id).is_some()));
    let finds_the_cluster = ["SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT"].contains(&&*name);
    name.ends_with("_VISIBLE_DEVICES")
        || name == "GPU_DEVICE_ORDINAL"
        || (is_in_job && name.starts_with("SLURM_") && !finds_the_cluster)
}

impl SlurmAllocation {
    pub async fn start(arguments: &[String], config: &LocalAgent) -> Result<Self> {
        // The watchdog starts a new process group, so that Ctrl-C reaches only the coordinator.
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", WATCHDOG]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut watchdog = watchdog.process_group(0).spawn().context("cannot run /bin/sh")?;
        let group = watchdog.id().and_then(|id| Pid::from_raw(id.cast_signed())).context("cannot run /bin/sh")?;
        let watchdog_input = watchdog.stdin.take().context("cannot run /bin/sh")?;
        // `srun` accepts abbreviated options, so `--jobid` is matched by its prefix.
        let owns_job = !arguments.iter().any(|word| word.starts_with("--jobi"));

        let mut srun = Command::new("srun");
        srun.arg("--job-name=hipsweep").args(arguments).args(OUR_ARGUMENTS);
        srun.arg(std::env::current_exe()?).arg(SLURM_TASK_ROLE).process_group(group.as_raw_pid());
        for name in std::env::vars_os().map(|(name, _)| name).filter(is_withheld) {
            srun.env_remove(name);
        }
        let srun = srun.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut srun = srun.context("cannot run `srun`; give --slurm on a machine that can submit Slurm jobs")?;
        let pipes = srun.stdin.take().zip(srun.stdout.take()).zip(srun.stderr.take());
        let ((mut lifeline, stdout), stderr) = pipes.context("`srun` has no input or output")?;
        // The write fails if `srun` has already rejected its arguments, which `exhausted` reports.
        lifeline.write_all((serde_json::to_string(config)? + "\n").as_bytes()).await.ok();

        let job_status = SharedJobStatus::default();
        let shared = job_status.clone();
        let listening = tokio::spawn(async move {
            tokio::select! {
                _ = async { tokio::join!(listen(stdout, &shared), listen(stderr, &shared)) } => {}
                () = follow_the_job(&shared, watchdog_input, owns_job) => {}
            }
        });
        Ok(Self { srun, lifeline, watchdog, group, job_status, listening, owns_job })
    }

    pub fn job_status(&self) -> MutexGuard<'_, JobStatus> {
        self.job_status.lock()
    }

    /// Returns only once the job has ended, with the reason.
    pub async fn exhausted(&mut self) -> anyhow::Error {
        if let Err(why) = self.srun.wait().await {
            return why.into();
        }
        // The last lines that `srun` printed hold the reason.
        if !self.listening.is_finished() {
            timeout(STOP_LIMIT, &mut self.listening).await.ok();
        }
        anyhow!(self.job_status().ending_reason())
    }

    pub async fn stop(self) {
        let Self { mut srun, lifeline, mut watchdog, group, job_status, listening, owns_job } = self;
        drop(lifeline);
        let has_agents = job_status.lock().has_agents();
        if !has_agents || timeout(STOP_LIMIT, srun.wait()).await.is_err() {
            let job = job_status.lock().job().filter(|_| owns_job);
            if let Some(job) = job {
                timeout(STOP_LIMIT, Command::new("scancel").arg(job).output()).await.ok();
            }
            kill_process_group(group, Signal::TERM).ok();
            timeout(STOP_LIMIT, srun.wait()).await.ok();
        }
        // Slurm has been told by now, and `srun` could only be waiting for a node that is hung.
        kill_process_group(group, Signal::KILL).ok();
        let _ = tokio::join!(srun.wait(), watchdog.wait());
        listening.abort();
    }
}

async fn listen(stream: impl AsyncRead + Unpin, job_status: &SharedJobStatus) {
    let mut lines = BufReader::new(stream).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        job_status.lock().on_srun_line(String::from_utf8_lossy(&line).trim());
    }
}

/// Never returns, and so keeps the watchdog's input open.
async fn follow_the_job(job_status: &SharedJobStatus, mut watchdog: ChildStdin, owns_job: bool) {
    let mut delay = Duration::from_millis(50);
    let job = loop {
        if let Some(job) = job_status.lock().job() {
            break job;
        }
        sleep(delay).await;
    };
    if owns_job {
        watchdog.write_all(format!("{job}\n").as_bytes()).await.ok();
    }
    loop {
        delay = (4 * delay).min(SLOWEST_QUERY);
        sleep(delay).await;
        if !job_status.lock().is_queued {
            continue;
        }
        let mut squeue = Command::new("squeue");
        squeue.args(["--noheader", "--states=PENDING", "--format=%S %r", "--jobs", &job]).stdin(Stdio::null());
        if let Ok(output) = squeue.env_remove("SLURM_TIME_FORMAT").kill_on_drop(true).output().await {
            job_status.lock().on_squeue_row(&String::from_utf8_lossy(&output.stdout));
        }
    }
}
