//! Whether a command is for a coordinator that is up, or for the state folder itself.

use std::path::{Path, PathBuf};

use anyhow::Result;
use hipsweep_proto::access::{CLIENT_ACCESS, IDENTITY, Route};

use crate::client::Client;
use crate::launch::SERVE_LOCK;
use crate::store::FileLock;

#[derive(clap::Args)]
#[command(next_help_heading = "A coordinator elsewhere")]
pub struct Remote {
    /// Use the coordinator that this client.access names [default: the state folder's `serve`, if it is up]
    #[arg(long, value_name = "FILE")]
    access: Option<PathBuf>,
    /// The address to dial [default: the one in the access file]
    #[arg(long, value_name = "HOST:PORT")]
    coordinator: Option<String>,
    /// Use this machine and the state folder's own sweeps, even if a client.access has been copied there
    #[arg(long, conflicts_with_all = ["access", "coordinator"])]
    local: bool,
}

/// Whether the state folder has a client.access but no identity, which means that the file was copied there to be used.
pub fn has_copied_access(state: &Path) -> bool {
    state.join(CLIENT_ACCESS).exists() && !state.join(IDENTITY).exists()
}

impl Remote {
    /// The command that resumes a sweep, with the flags that reach the same coordinator or state folder.
    pub fn resume_command(&self, id: &str) -> String {
        let access = self.access.iter().flat_map(|file| ["--access".into(), file.display().to_string()]);
        let address = self.coordinator.iter().flat_map(|address| ["--coordinator".into(), address.clone()]);
        let words: Vec<String> = access.chain(address).chain(self.local.then(|| "--local".into())).collect();
        let flags = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        format!("coordinator resume {id} {flags}").trim_end().into()
    }

    pub fn client(&self, state: &Path) -> Result<Option<Client>> {
        self.client_if_held(state, SERVE_LOCK)
    }

    pub fn client_if_held(&self, state: &Path, lock: &str) -> Result<Option<Client>> {
        self.route_if_held(state, lock).map(Client::connect).transpose()
    }

    pub fn route_if_held(&self, state: &Path, lock: &str) -> Option<Route> {
        let is_implied = FileLock::is_held(&state.join(lock)) || has_copied_access(state);
        let is_meant = self.coordinator.is_some() || (is_implied && !self.local);
        let access_file = self.access.clone().or(is_meant.then(|| state.join(CLIENT_ACCESS)))?;
        Some(Route { access_file, address: self.coordinator.clone() })
    }
}
