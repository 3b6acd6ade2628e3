//! `coordinator serve`.

use std::net::SocketAddr;
use std::path::Path;

use anyhow::Result;
use hipsweep_proto::logs::LogOptions;

use super::CommandOutcome;
use super::access::SiteCertificate;
use super::execution::parse_address;
use crate::launch::Listener;

pub const DEFAULT_ADDRESS: &str = "0.0.0.0:7070";

const EXAMPLES: &str = "\
Examples:
  coordinator serve
  agent --access agent.access                         # on each GPU node
  coordinator sweep silu --access client.access       # from anywhere";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ServeArgs {
    /// Where agents, clients and browsers connect
    #[arg(long, value_name = "HOST:PORT", value_parser = parse_address, default_value = DEFAULT_ADDRESS)]
    listen: SocketAddr,
    /// The address that the access files give [default: this host's name and the port]
    #[arg(long, value_name = "HOST:PORT")]
    advertise: Option<String>,
    #[command(flatten)]
    certificate: SiteCertificate,
    #[command(flatten)]
    pub logs: LogOptions,
}

impl ServeArgs {
    pub fn run(self, state: &Path) -> Result<CommandOutcome> {
        let listener = Listener::claim(self.listen, self.advertise, state)?;
        self.certificate.install(state)?;
        crate::app::serve(listener, state).map(|()| CommandOutcome::Good)
    }
}
