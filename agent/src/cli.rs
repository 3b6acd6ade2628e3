//! The `agent` command, and the agent that a coordinator starts for itself.

use std::io::BufRead;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Parser;
use hipsweep_kernels::arch::nominal_device;
use hipsweep_kernels::device::Runtime;
use hipsweep_proto::access::{AGENT_ACCESS, AccessError, state_folder};
use hipsweep_proto::options::{DeviceOptions, LocalAgent, parse_seconds};
use hipsweep_proto::tls::Peer;
use tokio::signal::unix::{SignalKind, signal};

use crate::connection::{self, Route};
use crate::idle::Idle;
use crate::node::Node;
use crate::session::{Ending, Session};
use crate::supervisor::Supervisor;

/// Runs hipsweep's cases on this machine's GPUs, for a coordinator.
#[derive(Parser)]
#[command(
    name = "agent",
    version,
    after_help = "Example, beside `coordinator sweep silu --listen 0.0.0.0:7070`:\n  agent --device 0"
)]
struct Options {
    #[command(flatten)]
    devices: DeviceOptions,
    /// The coordinator's access file [default: agent.access in the state folder]
    #[arg(long, value_name = "FILE")]
    access: Option<PathBuf>,
    /// Dial this address instead of the one in the access file
    #[arg(long, value_name = "HOST:PORT")]
    coordinator: Option<String>,
    /// The folder with the access file and the build cache [default: ~/.hipsweep]
    #[arg(long, value_name = "DIR", env = "HIPSWEEP_STATE")]
    state: Option<PathBuf>,
    /// Exit with status 0 after this long without work [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    idle_exit: Option<Duration>,
}

pub fn main() -> ExitCode {
    let options = Options::parse();
    run(async {
        let state = state_folder(options.state).map_err(anyhow::Error::msg)?;
        let node = Node::new(&options.devices, &state)?;
        let (mut supervisors, _) = node.discover(options.devices.runtimes(), &options.devices.indices()).await?;
        for device in supervisors.iter().map(|supervisor| &supervisor.device) {
            tracing::info!("device {}: {} {}", device.index, device.model(), device.pci_address);
        }
        let route =
            Route { access_file: options.access.unwrap_or(state.join(AGENT_ACCESS)), address: options.coordinator };
        let session = Session { node: &node, idle: &Idle::from_now(), greeting: None };
        tokio::select! {
            ending = connection::until_ended(&route, &session, &mut supervisors) => ending,
            () = session.idle.has_lasted(options.idle_exit.unwrap_or(Duration::MAX)) => Ok(Ending::Goodbye),
        }
    })
}

/// Its orders come on standard input, which keeps the token out of command lines. It ends when that closes.
pub fn local() -> ExitCode {
    run(async {
        let mut line = String::new();
        std::io::stdin().read_line(&mut line)?;
        let orders: LocalAgent = serde_json::from_str(&line).context("this role is only for the coordinator")?;
        let (alive, orphaned) = tokio::sync::oneshot::channel::<()>();
        std::thread::Builder::new()
            .spawn(move || (std::io::stdin().lock().lines().map_while(Result::ok).count(), drop(alive)))?;
        tokio::select! {
            ending = serve_locally(orders) => ending,
            _ = orphaned => Ok(Ending::Goodbye),
        }
    })
}

async fn serve_locally(LocalAgent { access, devices, state, build_for }: LocalAgent) -> Result<Ending> {
    let node = Node::new(&devices, &state)?;
    let (mut supervisors, passed_over) = if let Some(target) = build_for {
        let device = nominal_device(&target).map_err(anyhow::Error::msg)?;
        node.require_compiler(device.runtime).await?;
        (vec![Supervisor::without_worker(&node, device)], Vec::new())
    } else {
        let mut runtimes = devices.runtimes();
        if runtimes.len() > 1 {
            runtimes.push(Runtime::Cpu);
        }
        node.discover(runtimes, &devices.indices()).await?
    };
    let fell_back = !passed_over.is_empty() && supervisors.iter().all(|one| one.device.runtime == Runtime::Cpu);
    let greeting = fell_back.then(|| {
        format!(
            "no GPU was found, so this runs on the CPU, whose times say nothing of a GPU\n  {}",
            passed_over.join("\n  ")
        )
    });
    connection::once(
        &access,
        Peer::Local,
        &Session { node: &node, idle: &Idle::from_now(), greeting },
        &mut supervisors,
    )
    .await
}

/// Runs `agent` until it ends or a signal comes, and then waits for every child to be gone.
fn run(agent: impl Future<Output = Result<Ending>>) -> ExitCode {
    crate::child::adopt_orphans();
    let until_signalled = async {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        tokio::select! {
            ending = agent => match ending? {
                Ending::Goodbye => Ok(()),
                Ending::AllDevicesLost(reason) => bail!("{reason}"),
            },
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(until_signalled));
    crate::child::reap_all();
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    hipsweep_kernels::terminal::complain(&format!("error: {error:#}"));
    ExitCode::from(if error.is::<AccessError>() { 2 } else { 3 })
}
