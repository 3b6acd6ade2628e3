//! Sweeps in allocations of a real Slurm.

use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value as Json;

use super::slurm_cluster::Slurm;
use crate::support::rocm::with_stand_in;
use crate::support::{
    Background, DOUBLING, Kernel, STALLING, Sandbox, assert_consistent, column, contents, files_in, processes_in, repo,
    statuses, wait_until, words,
};

const BOTH_NODES: &str = "--nodes 2 --gpus-per-node 2";

fn start(sandbox: &Sandbox, command: &str, arguments: &str) -> Background {
    let mut line = sandbox.coordinator(&words(command));
    Background::start(line.args(["--format", "json", "--slurm", arguments]))
}

fn sweep(sandbox: &Sandbox, arguments: &str) -> Background {
    start(sandbox, "sweep k.toml --runtime cpu --samples 2 --label mine", arguments)
}

fn sorted(report: &Json, field: &str) -> String {
    let mut values = column(report["devices"].as_array().unwrap(), field);
    values.sort_unstable();
    values.join(" ")
}

/// A sweep that is inside a case, and stays there until there is a file `go`.
fn stalled(sandbox: &Sandbox, arguments: &str) -> Background {
    std::fs::remove_file(sandbox.path("stalled")).ok();
    let mut running = sweep(sandbox, arguments);
    wait_until("a kernel stalls", || running.has_ended() || sandbox.path("stalled").exists());
    assert!(!running.has_ended(), "{}", running.said());
    running
}

fn on_second_node(sandbox: &Sandbox) -> impl Iterator<Item = PathBuf> {
    processes_in(sandbox).into_iter().filter(|one| contents(one, "environ").contains("SLURMD_NODENAME=n2"))
}

#[test]
fn each_gpu_granted_is_one_device_however_it_was_asked_for() {
    let Some((slurm, sandbox)) = Slurm::start(DOUBLING.in_sandbox()) else { return };
    // As on a login node with a mask, inside another job.
    let sandbox = sandbox.with("CUDA_VISIBLE_DEVICES", "5").with("SLURM_JOB_ID", "999").with("SLURM_NTASKS", "7");
    for (arguments, devices) in [
        (BOTH_NODES, "n1/0 n1/1 n2/0 n2/1"),
        ("--ntasks 3 --gpus-per-task 1", "n1/0 n1/1 n2/0"),
        ("-w n2 --ntasks 4 --gres gpu:2 --label --job-name 'two words'", "n2/0 n2/1"),
        ("-w n1 --gpus 2 --ntasks-per-gpu 2", "n1/0 n1/1"),
        ("-N2", "n1/0 n2/0"),
    ] {
        let report = sweep(&sandbox, arguments).end().exits(0).json();
        assert_consistent(&report);
        assert_eq!(sorted(&report, "id"), devices, "{arguments}");
        slurm.wait_until_free();
    }
    wait_until("every process is gone", || processes_in(&sandbox).is_empty());
    assert_eq!(files_in(&sandbox, "tmp"), Vec::<PathBuf>::new());
    assert!(!sandbox.path("state/agent.access").exists());
}

#[test]
fn under_slurms_stacked_masks_hip_gets_exactly_the_gpus_granted() {
    let Some((_slurm, sandbox)) = with_stand_in().and_then(Slurm::start) else { return };
    Kernel { reference: "", ..DOUBLING }.write(&sandbox);
    let run = |arguments| start(&sandbox, "sweep k.toml --samples 2", arguments).end();
    let report = run("-w n1 --ntasks 2 --gpus-per-task 1").exits(0).json();
    assert_eq!(sorted(&report, "pci_address"), "0000:10:00.0 0000:11:00.0");
    assert_eq!(sorted(&run("-w n2 --gpus 1").exits(0).json(), "pci_address"), "0000:10:00.0");
    run("-w n1").exits(3).says(&["n1: Slurm granted no GPU", "--gpus-per-node"]);
}

#[test]
fn a_job_that_cannot_run_says_why_and_holds_nothing() {
    let Some((slurm, sandbox)) = Slurm::start(DOUBLING.in_sandbox()) else { return };
    sweep(&sandbox, "--partition none").end().exits(3).says(&["invalid partition"]);
    sweep(&sandbox, "--nodez 2").end().exits(3).says(&["--nodez"]);
    sweep(&sandbox, "--job-name 'open").end().exits(2).says(&["quote"]);
    sweep(&DOUBLING.in_sandbox().with("PATH", "/none"), "-N1").end().exits(3).says(&["cannot run `srun`"]);
    sweep(&sandbox.with("CXX", "/none"), BOTH_NODES).end().exits(3).says(&["n1: ", "n2: ", "C++ compiler"]);
    slurm.wait_until_free();
}

#[test]
fn a_wait_in_the_queue_is_shown_and_ends_with_the_coordinator() {
    let Some((slurm, sandbox)) = Slurm::start(DOUBLING.in_sandbox()) else { return };
    let queued = |arguments, reason| {
        let mut waiting = sweep(&sandbox, arguments);
        waiting.wait_to_say(reason);
        waiting.wait_to_say(&format!("Slurm job {}, which is queued", slurm.jobs()));
        waiting
    };
    let interrupted = queued("--begin now+1hour", "BeginTime, expected to start at 2");
    interrupted.signal(Signal::INT);
    interrupted.end().exits(3);
    assert_eq!(slurm.jobs(), "");

    queued("--hold", "JobHeld").signal(Signal::KILL);
    slurm.wait_until_free();

    let (cancelled, job) = (queued("--hold", "JobHeld"), slurm.jobs());
    slurm.run(&format!("scancel {job}"));
    cancelled.end().exits(3).says(&[&format!("Slurm job {job} was cancelled")]);

    let released = queued("--hold --gpus 1", "JobHeld");
    slurm.run(&format!("scontrol release {}", slurm.jobs()));
    released.end().all_pass();
}

#[test]
fn a_running_job_shows_no_token_and_is_released_however_the_coordinator_ends() {
    let Some((slurm, sandbox)) = Slurm::start(STALLING.in_sandbox().with("STALL_FROM", "2")) else { return };
    for signal in [Signal::INT, Signal::KILL] {
        let running = stalled(&sandbox, BOTH_NODES);
        let shown: String = processes_in(&sandbox)
            .iter()
            .flat_map(|one| ["cmdline", "environ"].map(|file| contents(one, file)))
            .collect();
        let is_new_token = |word: &&str| word.len() == 64 && !std::env::vars().any(|(_, value)| value.contains(word));
        assert!(shown.contains("--as-worker") && shown.contains("SLURM_STEP_GPUS"));
        assert_eq!(shown.split(|c: char| !c.is_ascii_hexdigit()).find(is_new_token), None);

        running.signal(signal);
        slurm.wait_until_free();
        wait_until("every process is gone", || processes_in(&sandbox).is_empty());
        assert_eq!(files_in(&sandbox, "tmp"), Vec::<PathBuf>::new());
    }
}

#[test]
fn a_sweep_outlives_a_node_that_slurm_takes_down_or_whose_processes_all_die() {
    // Enough stalling cases that every device is inside one.
    let many = Kernel { shapes: "{ N = { from = 1, to = 12, step = 1 } }", ..STALLING };
    let Some((slurm, sandbox)) = Slurm::start(many.in_sandbox().with("STALL_FROM", "2")) else { return };
    let kill_the_second = || {
        let on_node = on_second_node(&sandbox);
        let ids: Vec<i32> = on_node.map(|one| one.file_name().unwrap().to_str().unwrap().parse().unwrap()).collect();
        assert!(ids.len() >= 3, "an agent and two workers should be seen");
        for id in ids {
            // A worker goes by itself once its agent has.
            kill_process(Pid::from_raw(id).unwrap(), Signal::KILL).ok();
        }
    };
    let take_the_first_down = || drop(slurm.run("scontrol update nodename=n1 state=down reason=test"));
    for (lose, said) in [(&kill_the_second as &dyn Fn(), "n2: task 1: Killed"), (&take_the_first_down, "failure on n1")]
    {
        std::fs::remove_file(sandbox.path("go")).ok();
        let mut running = stalled(&sandbox, BOTH_NODES);
        lose();
        running.wait_to_say(said);
        sandbox.write("go", "");
        let ran = running.end();
        assert_consistent(&ran.json());
        assert_eq!(ran.all_pass().len(), 48);
        slurm.wait_until_free();
    }
}

#[test]
fn a_job_is_released_even_though_one_of_its_nodes_is_hung() {
    let Some((slurm, sandbox)) = Slurm::start(STALLING.in_sandbox().with("STALL_FROM", "2")) else { return };
    for signal in [Signal::KILL, Signal::INT] {
        let running = stalled(&sandbox, BOTH_NODES);
        let task = on_second_node(&sandbox).find(|one| contents(one, "cmdline").contains("--as-slurm-task")).unwrap();
        let parent = contents(&task, "status").lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok());
        let step_daemon = Pid::from_raw(parent.unwrap()).unwrap();
        kill_process(step_daemon, Signal::STOP).unwrap();
        running.signal(signal);
        wait_until("the job is ended", || slurm.run("squeue --noheader --states=RUNNING").is_empty());
        kill_process(step_daemon, Signal::CONT).unwrap();
        slurm.wait_until_free();
    }
}

#[test]
fn a_job_that_the_user_names_is_used_and_left_running() {
    let Some((slurm, sandbox)) = Slurm::start(STALLING.in_sandbox().with("STALL_FROM", "2")) else { return };
    slurm.run("salloc --no-shell --gpus 1");
    let job = slurm.jobs();
    stalled(&sandbox, &format!("--jobid {job} --gpus 1")).signal(Signal::KILL);
    wait_until("every process is gone", || processes_in(&sandbox).is_empty());
    assert_eq!(slurm.run("squeue --noheader --states=RUNNING --format=%i"), job);
}

#[test]
fn resume_carries_on_in_a_new_allocation_after_the_first_expires() {
    // Slurm says that the time is up before it signals the agent, which must not finish the sweep in between.
    let body = format!("while (mode == 3 && access(\"resumed\", F_OK)) usleep(10000);\n{}", STALLING.body);
    let sandbox = Kernel { body: &body, ..STALLING }.in_sandbox().with("STALL_FROM", "2");
    let Some((slurm, sandbox)) = Slurm::start(sandbox) else { return };
    let mut running = stalled(&sandbox, "--gpus 1 --time 5");
    // Not `EndTime=now`, which the controller refuses as past if the second changes on the way.
    slurm.run(&format!("scontrol update job={} TimeLimit=0", slurm.jobs()));
    running.wait_to_say("TIME LIMIT");
    sandbox.write("go", "");
    let first = running.end().exits(3).says(&["ran out of time", "coordinator resume"]);
    assert_eq!(first.json()["sweep"]["state"], "interrupted");
    assert!(statuses(&first.cases()).starts_with(&["pass", "pass"]));

    sandbox.write("resumed", "");
    let ran = start(&sandbox, "resume mine --runtime cpu", BOTH_NODES).end();
    assert_eq!(ran.json()["sweep"]["id"], first.json()["sweep"]["id"]);
    assert_eq!(ran.all_pass().len(), 4);
    slurm.wait_until_free();
}

#[test]
fn the_batch_script_lends_its_nodes_to_a_coordinator() {
    let Some((slurm, sandbox)) = Slurm::start(DOUBLING.in_sandbox()) else { return };
    let sweep = Background::listening(&sandbox, "--wait-for 4");
    let binaries = PathBuf::from(env!("CARGO_BIN_EXE_agent")).with_file_name("");
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut sbatch = sandbox.command("sbatch", &words("--nodes 2 --gpus-per-node 2 --cpus-per-task 2"));
    assert!(
        sbatch
            .arg(repo("deploy/slurm/agents.sbatch"))
            .args(["--runtime", "cpu"])
            .env("PATH", path)
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(sorted(&sweep.end().exits(0).json(), "id"), "n1/0 n1/1 n2/0 n2/1");
    slurm.wait_until_free();
}
