//! The `agent` command.

pub mod launched;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};
use clap_complete::Shell;
use hipsweep_proto::access::{AGENT_ACCESS, AccessError, Route, state_folder};
use hipsweep_proto::logs::{LogOptions, log_fatal};
use hipsweep_proto::options::{DeviceOptions, parse_seconds};
use hipsweep_proto::signals::Signals;

use crate::check::NodeCheck;
use crate::executor::node::NodeResources;
use crate::link::connection;
use crate::link::lifecycle::{self, LifecycleLimits};
use crate::link::session::Session;
use crate::os::slurm;

/// The default drain time is below the 30 s after which Slurm and Kubernetes send SIGKILL.
const DRAIN_SECONDS: &str = "25";

const EXAMPLES: &str = "\
Examples:
  agent --check                                  # is this machine ready?
  agent                                          # all GPUs, beside `coordinator serve`
  agent --device 0,1 --access agent.access       # on another machine
  agent --completions bash > ~/.local/share/bash-completion/completions/agent

Exit status: 0 all is well; 2 bad usage or a bad access file; 3 no device, a failed check, or a refusal.";

/// Runs hipsweep's cases on this machine's GPUs, for a coordinator.
#[derive(Parser)]
#[command(name = "agent", version, after_help = EXAMPLES)]
struct AgentArgs {
    /// The coordinator's access file [default: agent.access in the state folder]
    #[arg(long, value_name = "FILE")]
    access: Option<PathBuf>,
    /// The address to dial [default: the one in the access file]
    #[arg(long, value_name = "HOST:PORT")]
    coordinator: Option<String>,
    /// The folder with the access file and the build cache [default: ~/.hipsweep]
    #[arg(long, value_name = "DIR", env = "HIPSWEEP_STATE")]
    state: Option<PathBuf>,
    /// Exit with status 0 after this long without work [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    idle_exit: Option<Duration>,
    /// How long SIGTERM lets running cases finish
    #[arg(long, value_name = "SECONDS", default_value = DRAIN_SECONDS, value_parser = parse_seconds)]
    drain: Duration,
    #[command(flatten)]
    logs: LogOptions,
    /// Print this shell's completions, and exit
    #[arg(long, value_name = "SHELL")]
    completions: Option<Shell>,
    /// Say what is found here, run a self-test on each device, say how to mend what is wrong, and exit
    #[arg(long, conflicts_with_all = ["idle_exit", "drain", "completions"], help_heading = "Check")]
    check: bool,
    /// How long each step of the check may take
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_seconds)]
    #[arg(requires = "check", help_heading = "Check")]
    check_timeout: Duration,
    #[command(flatten)]
    devices: DeviceOptions,
}

pub fn command() -> clap::Command {
    AgentArgs::command()
}

pub fn main() -> ExitCode {
    let options = AgentArgs::parse();
    if let Some(shell) = options.completions {
        return print_completions(shell);
    }
    if options.check {
        return check(options);
    }
    options.logs.start("info");
    run(async |signals| {
        let state = state_folder(options.state).map_err(anyhow::Error::msg)?;
        let node = NodeResources::new(&options.devices, &state)?;
        node.pool.join_fleet();
        let wanted = options.devices.indices();
        let (mut supervisors, _) = tokio::select! {
            found = node.discover(options.devices.runtimes(), &wanted) => found?,
            _ = signals.next() => return Ok(()),
        };
        for device in supervisors.iter().map(|supervisor| &supervisor.device) {
            tracing::info!("device {}: {} {}", device.index, device.model(), device.pci_address);
        }
        let route =
            Route { access_file: options.access.unwrap_or(state.join(AGENT_ACCESS)), address: options.coordinator };
        let session = Session::new(node, &supervisors, None);
        let limits = LifecycleLimits { drain: options.drain, idle: options.idle_exit.unwrap_or(Duration::MAX) };
        lifecycle::work(
            &session,
            &mut supervisors,
            connection::until_ended(move || route.read(), &session),
            signals,
            limits,
        )
        .await
    })
}

fn print_completions(shell: Shell) -> ExitCode {
    // The generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "agent", &mut script);
    match std::io::stdout().write_all(&script) {
        Err(why) if why.kind() != std::io::ErrorKind::BrokenPipe => {
            log_fatal(&format!("cannot print the completions: {why}"));
            ExitCode::from(3)
        }
        _ => ExitCode::SUCCESS,
    }
}

fn check(AgentArgs { devices, access, coordinator, state, logs, check_timeout, .. }: AgentArgs) -> ExitCode {
    logs.start("error");
    let check = NodeCheck { devices, access, coordinator, state: state_folder(state), limit: check_timeout };
    run(async |signals| {
        tokio::select! {
            is_usable = check.run() => is_usable.then_some(()).context("this machine did not pass the check"),
            signal = signals.next() => Err(signal.into()),
        }
    })
}

/// Runs `agent` to its end, and then waits for every child to be gone.
fn run(agent: impl AsyncFnOnce(&mut Signals) -> Result<()>) -> ExitCode {
    slurm::unstack_masks();
    crate::os::child::adopt_orphans();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = runtime.map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(async { agent(&mut Signals::catch()?).await });
        // Folders are still being removed, but a read from a hung file system must not keep the agent alive.
        runtime.shutdown_timeout(crate::os::child::EXIT_LIMIT);
        outcome
    });
    crate::os::child::reap_all();
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    log_fatal(&format!("{error:#}"));
    ExitCode::from(if error.is::<AccessError>() { 2 } else { 3 })
}
