//! What the two binaries do first. Internal to hipsweep, with no stable API.

use std::process::ExitCode;

use hipsweep_proto::logs::LogOptions;

/// Runs `command`, unless another of our processes started this one for a role of its own.
#[doc(hidden)]
pub fn start(command: fn() -> ExitCode) -> ExitCode {
    // A command starts the log itself, once it has read its flags.
    if std::env::args_os().nth(1).is_some_and(|flag| flag.as_encoded_bytes().starts_with(b"--as-")) {
        LogOptions::default().start("warn");
    }
    hipsweep_agent::run_hidden_role().unwrap_or_else(command)
}
