//! The agent: compiles, checks and times a coordinator's cases on this machine's devices.
//!
//! Internal to hipsweep, with no stable API.

mod check;
mod cli;
mod compile;
mod executor;
mod foreground;
mod link;
mod os;
mod program;
mod runtime;
mod sampling;
mod supervisor;
mod telemetry;
mod worker;

use std::process::ExitCode;

pub use cli::{command, main};
pub use foreground::FOREGROUND;

use os::child::ChildRole;

/// Runs the hidden role named by the first argument, or returns `None` if that names no role. Every
/// process calls this before it starts a thread.
pub fn run_hidden_role() -> Option<ExitCode> {
    runtime::python::restore_library_path();
    let flag = std::env::args_os().nth(1)?;
    let outcome = match flag.to_str()? {
        hipsweep_proto::LOCAL_AGENT_ROLE => return Some(cli::launched::local()),
        hipsweep_proto::SLURM_TASK_ROLE => return Some(cli::launched::in_slurm()),
        flag if flag == ChildRole::Worker { hosts_python: false }.flag() => worker::run(false),
        flag if flag == ChildRole::Worker { hosts_python: true }.flag() => worker::run(true),
        flag if flag == ChildRole::Compile.flag() => compile::role::run(),
        flag if flag == ChildRole::Keeper.flag() => program::keeper::run(),
        flag if flag == ChildRole::Probe.flag() => check::probe::run(),
        _ => return None,
    };
    Some(
        outcome
            .inspect_err(|why| hipsweep_kernels::model::terminal::print_stderr(&why.to_string()))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
    )
}
