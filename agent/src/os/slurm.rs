//! Reads and adapts to the Slurm job that the agent runs in.

use std::io::Write;
use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Result, bail};
use hipsweep_kernels::model::device::Runtime;
use hipsweep_proto::options::{DeviceOptions, Devices, SlurmTask};
use itertools::Itertools;

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn number(name: &str) -> Option<usize> {
    variable(name)?.parse().ok()
}

/// Stops HIP from applying Slurm's mask twice. Slurm gives ROCr and CUDA the same mask, and HIP obeys both, the second
/// within what the first leaves, unless it has a mask of its own. So this re-executes the process with a HIP mask,
/// which its children inherit.
pub fn unstack_masks() {
    const HIP: &str = "HIP_VISIBLE_DEVICES";
    let Some(mask) = variable("SLURM_JOB_ID").and(variable("ROCR_VISIBLE_DEVICES")) else { return };
    let all = (0..mask.split(',').count()).join(",");
    if mask != all && variable(HIP).or(variable("CUDA_VISIBLE_DEVICES")) == Some(mask) {
        let why =
            std::env::current_exe().map(|us| Command::new(us).args(std::env::args_os().skip(1)).env(HIP, all).exec());
        tracing::warn!("cannot set {HIP}: {}", why.unwrap_or_else(|why| why));
    }
}

/// In a job, this is the name by which Slurm knows the node.
pub fn host_name() -> String {
    variable("SLURMD_NODENAME").unwrap_or_else(hipsweep_proto::host_name)
}

/// Tells the coordinator, through `srun`, how many devices to expect of this task.
pub fn report(devices: usize) {
    let [nodes, tasks] = ["SLURM_STEP_NUM_NODES", "SLURM_STEP_NUM_TASKS"].map(|name| number(name).unwrap_or(1));
    let task = SlurmTask { job: variable("SLURM_JOB_ID").unwrap_or_default(), nodes, tasks, devices };
    // A failed write means that `srun` has gone, so nobody needs the report.
    serde_json::to_string(&task).map(|line| writeln!(std::io::stdout(), "{line}")).ok();
}

/// Replaces a wildcard address with the address from which `srun` was launched, where the coordinator is.
pub fn route_to(address: &str) -> String {
    match (address.parse::<SocketAddr>(), variable("SLURM_LAUNCH_NODE_IPADDR").and_then(|ip| ip.parse().ok())) {
        (Ok(bound), Some(ip)) if bound.ip().is_unspecified() => SocketAddr::new(ip, bound.port()).to_string(),
        _ => address.into(),
    }
}

/// Returns the devices that this task should serve, or `None` if another task on this node serves the same GPUs.
pub fn granted(options: &DeviceOptions) -> Result<Option<Devices>> {
    let gpus = variable("SLURM_STEP_GPUS");
    let mask = variable("ROCR_VISIBLE_DEVICES").or(variable("CUDA_VISIBLE_DEVICES")).or(gpus.clone());
    let has_a_share = mask.as_ref().is_some_and(|mask| Some(mask.split(',').count()) < number("SLURM_GPUS_ON_NODE"));
    let per_gpu = number("SLURM_NTASKS_PER_GPU").or(number("SLURM_NTASKS_PER_TRES"));
    let sharers = if has_a_share { per_gpu.unwrap_or(1) } else { usize::MAX };
    if !number("SLURM_LOCALID").unwrap_or(0).is_multiple_of(sharers) {
        return Ok(None);
    }
    Ok(Some(match (&options.device, mask) {
        (Some(chosen), _) => chosen.clone(),
        (None, _) if options.runtimes() == [Runtime::Cpu] => {
            gpus.as_deref().unwrap_or("0").parse().map_err(anyhow::Error::msg)?
        }
        (None, Some(_)) => Devices::default(),
        // Any GPU that is visible may be another job's.
        (None, None) => {
            bail!("Slurm granted no GPU here; add --gpus-per-node to --slurm, or name devices with --device")
        }
    }))
}
