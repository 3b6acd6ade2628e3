//! One `serve`, with real gRPC, TLS and SQLite, under 1,000 agents that answer at once: `cargo bench --bench scale`.
//!
//! The agents run nothing, and their times mean nothing. Prints each figure beside its target, and exits 1 on a miss.
#![allow(clippy::unwrap_used)]

use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use hipsweep_proto::access::Access;
use hipsweep_proto::v1::agent_message::Message as Said;
use hipsweep_proto::v1::coordinator_message::Message as Heard;
use hipsweep_proto::{PROTOCOL, tls, v1};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::Value as Json;
use tokio_stream::wrappers::UnboundedReceiverStream;

const AGENTS: usize = 1000;
const VARIANTS: usize = 1000;

/// Linear is 10 times as much for 10 times the cases, and timings on a shared machine wander by a fifth.
const LINEAR: f64 = 12.0;

const MANIFEST: &str = r#"
name = "k"
source = "k.hip"
entry = "k"
sizes = ["N"]
grid = [1]
block = [1]
args = [{ name = "out", type = "f32", role = "output", len = "N" }, { name = "mode", type = "i32", value = "MODE" }]
"#;

fn result(case: u64) -> v1::CaseResult {
    let time = 10.0 + 20.0 * fastrand::Rng::with_seed(case).f64();
    let pass = v1::Measurement {
        samples_us: (0..9).map(|_| time * (1.0 + 0.01 * fastrand::f64())).collect(),
        launches_per_sample: 16,
        method: v1::Method::Graph.into(),
        cache: v1::Cache::Cold.into(),
        check: Some(v1::measurement::Check::MaxError(1e-4)),
        ..Default::default()
    };
    let (outcome, fingerprint) = (Some(v1::case_result::Outcome::Pass(pass)), Some(format!("{case:016x}")));
    v1::CaseResult { outcome, fingerprint, flops: Some(1e9), bytes: Some(1e6), ..Default::default() }
}

/// Reports each heat in a message of its own, as a real agent does.
async fn agent(mut client: tls::SignedAgentsClient, number: usize) -> Option<()> {
    let (outgoing, queued) = tokio::sync::mpsc::unbounded_channel();
    let say = |said: Said| outgoing.send(said.into()).ok();
    let devices = vec![v1::Device { name: "Idle".into(), runtime: v1::Runtime::Hip.into(), ..Default::default() }];
    let (host, instance) = (format!("node{number}"), number.to_string());
    say(Said::Register(v1::Register { protocol: PROTOCOL, host, devices, instance, ..Default::default() }))?;
    (0..3).try_for_each(|_| say(Said::Pull(v1::Pull { device: 0 })))?;
    let (mut incoming, mut sequence) =
        (client.work(UnboundedReceiverStream::new(queued)).await.unwrap().into_inner(), 0);
    loop {
        let Some(Heard::Assignment(work)) = incoming.message().await.ok()??.message else { continue };
        for together in work.entrants.chunks(if work.mode() == v1::Mode::Heats { 1 } else { work.entrants.len() }) {
            let cases = together.iter().map(|one| v1::ReportedCase { case: one.case, result: Some(result(one.case)) });
            sequence += 1;
            say(Said::Report(v1::Report {
                assignment: work.id,
                attempt: work.attempt,
                sequence,
                cases: cases.collect(),
            }))?;
        }
        say(Said::Pull(v1::Pull { device: 0 }))?;
    }
}

fn coordinator(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_coordinator"));
    command.args(line.split(' ')).current_dir(folder).env("HIPSWEEP_STATE", "state").env("HIPSWEEP_LOG", "warn");
    command
}

fn json(folder: &Path, line: &str) -> Json {
    serde_json::from_slice(&coordinator(folder, line).output().unwrap().stdout).unwrap()
}

fn wait_until(mut condition: impl FnMut() -> bool) {
    while !condition() {
        std::thread::sleep(Duration::from_millis(200));
    }
}

struct Serve(Child);

impl Drop for Serve {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

struct Figures {
    /// From the sweep's start to its end, as `serve` counts it.
    running: f64,
    /// The submission, the sweep and both reports.
    whole: f64,
    peak_megabytes: f64,
}

fn measure(cases: usize) -> Figures {
    let (folder, runtime) = (tempfile::tempdir().unwrap(), tokio::runtime::Runtime::new().unwrap());
    let (folder, shapes) = (folder.path(), cases / VARIANTS);
    let space = format!(
        "shapes = {{ N = {{ from = 1, to = {shapes} }} }}\nparams = {{ MODE = {{ from = 1, to = {VARIANTS} }} }}"
    );
    std::fs::write(folder.join("k.toml"), format!("{MANIFEST}{space}")).unwrap();
    std::fs::write(folder.join("k.hip"), "").unwrap();
    let serve = Serve(coordinator(folder, "serve --listen 127.0.0.1:0").spawn().unwrap());
    wait_until(|| folder.join("state/serve.lock").exists());
    let access = Access::read(&folder.join("state/agent.access")).unwrap();
    for number in 0..AGENTS {
        runtime.spawn(agent(runtime.block_on(tls::connect(&access, tls::Peer::Local)).unwrap(), number));
    }
    let connected = || json(folder, "devices --format json")["devices"].as_array().unwrap().len();
    wait_until(|| connected() == AGENTS);

    let (started, status) = (Instant::now(), || json(folder, "status --format json")["sweeps"][0].take());
    assert!(coordinator(folder, "sweep k.toml --detach").output().unwrap().status.success());
    let submitting = started.elapsed().as_secs_f64();
    wait_until(|| status()["state"] == "done");
    assert!(status()["counts"]["pass"] == cases && connected() == AGENTS);
    let [json, csv] = ["json", "csv"].map(|format| {
        let started = Instant::now();
        let mut report =
            coordinator(folder, &format!("report --format {format}")).stdout(Stdio::piped()).spawn().unwrap();
        let lines = std::io::BufRead::split(std::io::BufReader::new(report.stdout.take().unwrap()), b'\n').count();
        assert!(report.wait().unwrap().success() && lines > cases);
        started.elapsed().as_secs_f64()
    });
    let memory = std::fs::read_to_string(format!("/proc/{}/status", serve.0.id())).unwrap();
    let peak = memory.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
    let (peak_megabytes, running) =
        (peak.map(|kibibytes: f64| kibibytes * 1024e-6).unwrap(), status()["elapsed_seconds"].as_f64().unwrap());
    println!(
        "{cases} cases: submitted in {submitting:.1} s, run in {running:.1} s, JSON {json:.1} s, CSV {csv:.1} s, peak {peak_megabytes:.0} MB"
    );
    Figures { running, whole: started.elapsed().as_secs_f64(), peak_megabytes }
}

fn main() -> ExitCode {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    let (small, large) = (measure(100_000), measure(1_000_000));
    let rows = [
        ("cases committed a second, finals aside", 1e6 / large.running, 10_000.0..f64::MAX),
        ("peak memory of `serve`, MB", large.peak_megabytes, 0.0..500.0),
        ("time for 10 times the cases", large.whole / small.whole, 0.0..LINEAR),
        ("memory for 10 times the cases", large.peak_megabytes / small.peak_megabytes, 0.0..10.0),
    ];
    let misses = rows.into_iter().filter(|(name, figure, target)| {
        let wanted =
            if target.start > 0.0 { format!("at least {}", target.start) } else { format!("under {}", target.end) };
        println!("{name}: {figure:.1} ({wanted}){}", if target.contains(figure) { "" } else { " MISSED" });
        !target.contains(figure)
    });
    ExitCode::from(u8::from(misses.count() > 0))
}
