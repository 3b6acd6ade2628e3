//! The signals that ask either binary to stop.

use tokio::signal::unix::{Signal, SignalKind, signal};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Signalled {
    #[error("interrupted")]
    Interrupt,
    #[error("terminated")]
    Terminate,
}

/// Catches SIGINT and SIGTERM. SIGHUP is left alone: a handler would undo `nohup`, and dying of it loses no results and
/// leaves nothing behind.
pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    pub fn catch() -> std::io::Result<Self> {
        Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())? })
    }

    pub async fn next(&mut self) -> Signalled {
        tokio::select! {
            _ = self.interrupt.recv() => Signalled::Interrupt,
            _ = self.terminate.recv() => Signalled::Terminate,
        }
    }
}
