//! Dials the coordinator, and again whenever the connection drops.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use hipsweep_proto::access::{Access, AccessError};
use hipsweep_proto::tls::{self, ConnectError, Peer};
use tonic::{Code, Status};

use super::session::Session;
use crate::os::blocking::off_thread;

const FIRST_RETRY: Duration = Duration::from_millis(50);
const SLOWEST_RETRY: Duration = Duration::from_secs(1);

/// Connects once, and runs the session until that connection ends.
pub async fn once(access: &Access, peer: Peer, session: &Session) -> Result<()> {
    let client = tls::connect(access, peer).await.with_context(|| format!("cannot reach {}", access.address))?;
    session.run_stream(client).await
}

/// Runs the session, reconnecting as needed. It waits for the access file and for the coordinator, since either may
/// appear after the agent starts.
pub async fn until_ended(
    access: impl Fn() -> Result<Access, AccessError> + Clone + Send + 'static,
    session: &Session,
) -> Result<()> {
    let (mut delay, mut last_complaint) = (FIRST_RETRY, String::new());
    loop {
        let read = access.clone();
        let error = match off_thread(move || Ok(read())).await? {
            Err(AccessError::Io { path, why }) if why.kind() == std::io::ErrorKind::NotFound => {
                anyhow::anyhow!("there is no {} yet", path.display())
            }
            // A rotated file may be only half copied.
            Err(error) if session.has_been_accepted.get() => error.into(),
            Err(error) => return Err(error.into()),
            Ok(access) => match once(&access, Peer::Remote, session).await {
                Ok(()) => return Ok(()),
                Err(error) => error,
            },
        };
        if matches!(error.downcast_ref(), Some(ConnectError::Invalid(_))) && !session.has_been_accepted.get() {
            return Err(error);
        }
        let status = error.downcast_ref::<Status>();
        // If the agent was accepted before, its token has been rotated, and a new file may be on its way.
        let is_final = |status: &&Status| match status.code() {
            Code::Unauthenticated => !session.has_been_accepted.get(),
            code => code == Code::FailedPrecondition,
        };
        if let Some(status) = status.filter(is_final) {
            bail!("the coordinator refused this agent: {}", status.message());
        }
        let complaint = match status {
            Some(status) if status.code() == Code::Unauthenticated => format!("refused: {}", status.message()),
            Some(status) => format!("lost the coordinator: {}", status.message()),
            None if error.chain().count() > 1 => format!("{error}: {}", error.root_cause()),
            None => error.to_string(),
        };
        if complaint != last_complaint {
            tracing::warn!("{complaint}; waiting");
            (delay, last_complaint) = (FIRST_RETRY, complaint);
        }
        tokio::time::sleep(delay).await;
        delay = (2 * delay).min(SLOWEST_RETRY);
    }
}
