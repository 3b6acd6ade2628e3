//! The log of either binary, on standard error.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};

use hipsweep_kernels::model::terminal::print_stderr;
use tracing_subscriber::EnvFilter;

static IS_JSON: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Default, clap::Args)]
pub struct LogOptions {
    /// How the log is written; json is one object a line
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "text", env = "HIPSWEEP_LOG_FORMAT")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum LogFormat {
    #[default]
    Text,
    Json,
}

impl LogOptions {
    pub fn start(self, default_level: &str) {
        let filter = EnvFilter::try_from_env("HIPSWEEP_LOG").unwrap_or_else(|_| EnvFilter::new(default_level));
        let logs = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(std::io::stderr);
        let logs = logs.log_internal_errors(false);
        IS_JSON.store(self.log_format == LogFormat::Json, Ordering::Relaxed);
        // It fails only if the log has been started already.
        match self.log_format {
            LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).try_init().ok(),
            LogFormat::Json => logs.json().flatten_event(true).try_init().ok(),
        };
    }
}

/// Says why the program is about to exit, in the log's format.
pub fn log_fatal(why: &str) {
    if IS_JSON.load(Ordering::Relaxed) { tracing::error!("{why}") } else { print_stderr(&format!("error: {why}")) }
}
