//! Checks that the access file can be read, and that its coordinator accepts this agent.

use std::time::Duration;

use hipsweep_proto::access::{AGENT_ACCESS, Access, Route};
use hipsweep_proto::tls::{self, Peer};
use hipsweep_proto::v1;
use tonic::Code;

use super::checklist::{CheckItem, Level};
use super::within;

/// `level` is the severity of a bad access file or an unusable coordinator.
pub async fn examine(route: &Route, level: Level, limit: Duration) -> Vec<CheckItem> {
    let path = route.access_file.display();
    let copy = format!("copy {AGENT_ACCESS} from the state folder of a running `coordinator serve`");
    let access = match route.read() {
        Ok(access) => access,
        Err(why) if why.is_missing() && level != Level::Fail => {
            return vec![Level::Note.of("access file", format!("there is no {path}; a local sweep needs none"))];
        }
        Err(why) => return vec![level.of("access file", why.to_string()).fixed_by(copy)],
    };
    let address = &access.address;
    let answer = match within(limit, try_token(&access)).await.map_err(anyhow::Error::msg).flatten() {
        Ok(None) => Level::Ok.of("coordinator", format!("{address} answers, and accepts the token")),
        Ok(Some(why)) => level.of("coordinator", format!("{address} refuses this agent: {why}")).fixed_by(copy),
        Err(why) => level.of("coordinator", format!("cannot reach {address}: {}", why.root_cause())).fixed_by(format!(
            "start `coordinator serve`, open its port, or give another route with --coordinator; if its certificate \
             has changed, {copy}"
        )),
    };
    vec![Level::Ok.of("access file", path.to_string()), answer]
}

/// Returns the reason if the coordinator refuses the token. It asks for a file, because that request is authenticated
/// as registration is, but joins no sweep.
async fn try_token(access: &Access) -> anyhow::Result<Option<String>> {
    let mut client = tls::connect(access, Peer::Remote).await?;
    let Err(status) = client.read_blob(v1::ReadBlobRequest::default()).await else { return Ok(None) };
    match status.code() {
        Code::NotFound => Ok(None),
        Code::Unauthenticated | Code::FailedPrecondition => Ok(Some(status.message().into())),
        _ => anyhow::bail!("{}", status.message()),
    }
}
