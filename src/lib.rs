//! What the two binaries do first. Internal to hipsweep, with no stable API.

use std::io::IsTerminal;
use std::process::ExitCode;

use tracing_subscriber::EnvFilter;

/// Runs `command`, unless another of our processes started this one for a role of its own.
#[doc(hidden)]
pub fn start(default_log_level: &str, command: fn() -> ExitCode) -> ExitCode {
    let filter = EnvFilter::try_from_env("HIPSWEEP_LOG").unwrap_or_else(|_| EnvFilter::new(default_log_level));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(std::io::stderr);
    logs.with_ansi(std::io::stderr().is_terminal()).log_internal_errors(false).init();
    hipsweep_agent::run_hidden_role().unwrap_or_else(command)
}
