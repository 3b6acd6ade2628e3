//! Whether a command is for a coordinator that is up, or for the state folder itself.

use std::path::{Path, PathBuf};

use anyhow::Result;
use hipsweep_proto::access::{CLIENT_ACCESS, IDENTITY, Route};

use crate::client::Client;
use crate::launch::SERVE_LOCK;
use crate::store::Claim;

#[derive(clap::Args)]
#[command(next_help_heading = "A coordinator elsewhere")]
pub struct Remote {
    /// Use the coordinator that this client.access names [default: the state folder's `serve`, if it is up]
    #[arg(long, value_name = "FILE")]
    access: Option<PathBuf>,
    /// The address to dial [default: the one in the access file]
    #[arg(long, value_name = "HOST:PORT")]
    coordinator: Option<String>,
}

impl Remote {
    pub fn client(&self, state: &Path) -> Result<Option<Client>> {
        self.client_if_held(state, SERVE_LOCK)
    }

    /// A state folder that has client.access but not the identity behind it was given a copy, to be used.
    pub fn client_if_held(&self, state: &Path, lock: &str) -> Result<Option<Client>> {
        let own = state.join(CLIENT_ACCESS);
        let is_meant = self.coordinator.is_some()
            || Claim::is_held(&state.join(lock))
            || (own.exists() && !state.join(IDENTITY).exists());
        let access_file = self.access.clone().or(is_meant.then_some(own));
        access_file
            .map(|access_file| Client::connect(Route { access_file, address: self.coordinator.clone() }))
            .transpose()
    }
}
