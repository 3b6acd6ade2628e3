//! The agents that a coordinator starts for itself: on its own machine, or as a Slurm job's tasks.

use std::io::BufRead;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use hipsweep_kernels::model::arch::nominal_device;
use hipsweep_kernels::model::device::Runtime;
use hipsweep_proto::options::{LocalAgent, parse_seconds};
use hipsweep_proto::signals::Signals;
use hipsweep_proto::tls::Peer;

use super::{DRAIN_SECONDS, run};
use crate::executor::node::NodeResources;
use crate::link::connection;
use crate::link::lifecycle::{self, LifecycleLimits};
use crate::link::session::Session;
use crate::os::slurm;
use crate::supervisor::Supervisor;

pub fn local() -> ExitCode {
    serve_launcher(serve_locally)
}

pub fn in_slurm() -> ExitCode {
    serve_launcher(async |config, signals| serve_in_slurm(config, signals).await.with_context(slurm::host_name))
}

/// Reads the agent's configuration from standard input, which keeps the token out of command lines. The agent ends when
/// standard input closes.
fn serve_launcher(serve: impl AsyncFnOnce(LocalAgent, &mut Signals) -> Result<()>) -> ExitCode {
    run(async |signals| {
        let mut line = String::new();
        std::io::stdin().read_line(&mut line)?;
        let config: LocalAgent = serde_json::from_str(&line).context("this role is only for the coordinator")?;
        let (alive, orphaned) = tokio::sync::oneshot::channel::<()>();
        std::thread::Builder::new()
            .spawn(move || (std::io::stdin().lock().lines().map_while(Result::ok).count(), drop(alive)))?;
        tokio::select! {
            ending = serve(config, signals) => ending,
            _ = orphaned => Ok(()),
        }
    })
}

async fn serve_locally(
    LocalAgent { access, devices, state, build_for }: LocalAgent,
    signals: &mut Signals,
) -> Result<()> {
    let node = NodeResources::new(&devices, &state)?;
    let (mut supervisors, passed_over) = if let Some(target) = build_for {
        let device = nominal_device(&target).map_err(anyhow::Error::msg)?;
        if !devices.builds_only_python {
            node.require_compiler(device.runtime).await?;
        }
        (vec![Supervisor::without_worker(&node.workers, device)], Vec::new())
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
            "no GPU was found, so this runs on the CPU, whose times say nothing of a GPU\n  {}\n  `agent --check` says more",
            passed_over.join("\n  ")
        )
    });
    let session = Session::new(node, &supervisors, greeting);
    let limits = LifecycleLimits { drain: Duration::ZERO, idle: Duration::MAX };
    lifecycle::work(&session, &mut supervisors, connection::once(&access, Peer::Local, &session), signals, limits).await
}

async fn serve_in_slurm(
    LocalAgent { mut access, devices, state, .. }: LocalAgent,
    signals: &mut Signals,
) -> Result<()> {
    let opened = async {
        let Some(wanted) = slurm::granted(&devices)? else { return Ok(None) };
        let node = NodeResources::new(&devices, &state)?;
        anyhow::Ok(Some((node.discover(devices.runtimes(), &wanted).await?.0, node)))
    };
    let opened = opened.await;
    slurm::report(opened.iter().flatten().map(|(supervisors, _)| supervisors.len()).sum());
    let Some((mut supervisors, node)) = opened? else { return Ok(()) };
    access.address = slurm::route_to(&access.address);
    let session = Session::new(node, &supervisors, None);
    let connection = connection::until_ended(move || Ok(access.clone()), &session);
    let limits = LifecycleLimits { drain: parse_seconds(DRAIN_SECONDS).unwrap_or_default(), idle: Duration::MAX };
    lifecycle::work(&session, &mut supervisors, connection, signals, limits).await
}
