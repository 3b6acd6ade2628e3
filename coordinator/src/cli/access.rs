//! `coordinator access`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use hipsweep_kernels::input::document::text;
use hipsweep_kernels::input::files::read_within;
use hipsweep_kernels::model::error::{InputError, Place};
use hipsweep_proto::access::{AGENT_ACCESS, Access, CLIENT_ACCESS, IDENTITY, Identity, METRICS_TOKEN};
use hipsweep_proto::tls;

use super::CommandOutcome;
use super::output::print;
use super::serve::DEFAULT_ADDRESS;
use crate::launch::route_to;
use crate::store::create_folder;

const MAX_PEM_BYTES: u64 = 1 << 20;

const EXAMPLES: &str = "\
Examples:
  coordinator access --advertise head-node:7070
  coordinator access --rotate agent
  coordinator access --certificate site.pem --key site.key";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct AccessArgs {
    /// Make new tokens, so that old copies of the files stop working; a coordinator that is up follows within a second
    /// [default: all, if no value is given]
    #[arg(long, value_enum, value_name = "WHICH", num_args = 0..=1, default_missing_value = "all")]
    rotate: Option<TokenRotation>,
    /// The address that the access files give [default: the one that they have, or this host's name and port 7070]
    #[arg(long, value_name = "HOST:PORT")]
    advertise: Option<String>,
    #[command(flatten)]
    certificate: SiteCertificate,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum TokenRotation {
    /// Both tokens, and the certificate unless it is a site's own
    All,
    Agent,
    Client,
}

#[derive(clap::Args)]
pub struct SiteCertificate {
    /// Use this certificate, or chain, in PEM form; it is kept for later starts [default: a self-signed one]
    #[arg(long, value_name = "FILE", requires = "key")]
    certificate: Option<PathBuf>,
    /// The certificate's private key, in PEM form
    #[arg(long, value_name = "FILE", requires = "certificate")]
    key: Option<PathBuf>,
}

impl SiteCertificate {
    /// Puts the site's certificate in `identity`, and returns whether one was given.
    fn apply_to(&self, identity: &mut Identity) -> Result<bool, InputError> {
        let Some((certificate, key)) = self.certificate.as_ref().zip(self.key.as_ref()) else { return Ok(false) };
        let read = |path: &Path| {
            let bytes = read_within(path, MAX_PEM_BYTES).map_err(|why| Place::file(path).error(why));
            bytes.map(|bytes| text(&bytes).into_owned())
        };
        (identity.certificate, identity.private_key, identity.is_sites_own) =
            (tls::certificates_in(&read(certificate)?), read(key)?, true);
        tls::acceptor(identity).map(|_| true).map_err(|why| Place::whole("--certificate").error(why))
    }

    pub fn install(&self, state: &Path) -> Result<()> {
        let mut identity = Identity::load_or_create(&state.join(IDENTITY))?;
        if self.apply_to(&mut identity)? {
            identity.write(&state.join(IDENTITY))?;
        }
        Ok(())
    }
}

impl AccessArgs {
    pub fn run(self, state: &Path) -> Result<CommandOutcome> {
        create_folder(state)?;
        let (mut identity, fresh) = (Identity::load_or_create(&state.join(IDENTITY))?, Identity::generate()?);
        if matches!(self.rotate, Some(TokenRotation::All | TokenRotation::Agent)) {
            identity.agent_token = fresh.agent_token;
        }
        if matches!(self.rotate, Some(TokenRotation::All | TokenRotation::Client)) {
            identity.client_token = fresh.client_token;
        }
        if self.rotate == Some(TokenRotation::All) && !identity.is_sites_own {
            (identity.certificate, identity.private_key) = (fresh.certificate, fresh.private_key);
        }
        self.certificate.apply_to(&mut identity)?;
        let address = self.advertise.or_else(|| Some(Access::read(&state.join(AGENT_ACCESS)).ok()?.address));
        // The access files are written first, so that a peer that the new identity cuts off finds the new ones.
        identity.publish(&address.unwrap_or(route_to(DEFAULT_ADDRESS.parse()?)), state)?;
        identity.write(&state.join(IDENTITY))?;
        let files = [AGENT_ACCESS, CLIENT_ACCESS, METRICS_TOKEN];
        print(|out| files.iter().try_for_each(|file| writeln!(out, "{}", state.join(file).display())))
            .map(|()| CommandOutcome::Good)
    }
}
