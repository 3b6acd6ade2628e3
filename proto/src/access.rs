//! The coordinator's identity, and the access files that let others reach it.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

/// The name in every certificate, so that an access file works by any route to the coordinator.
pub const SERVER_NAME: &str = "hipsweep";

pub const AGENT_ACCESS: &str = "agent.access";
pub const CLIENT_ACCESS: &str = "client.access";
pub const METRICS_TOKEN: &str = "metrics.token";
pub const IDENTITY: &str = "identity.json";

#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("{}: {why}", path.display())]
    Io { path: PathBuf, why: std::io::Error },
    #[error("{} is not a file that hipsweep wrote: {why}", path.display())]
    Malformed { path: PathBuf, why: String },
    #[error("{} has format {format}, from a newer hipsweep; upgrade this one", path.display())]
    Newer { path: PathBuf, format: u32 },
    #[error("cannot make a certificate and tokens: {0}")]
    Generation(String),
}

impl AccessError {
    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Io { why, .. } if why.kind() == std::io::ErrorKind::NotFound)
    }
}

/// The content of an access file. It has no `Debug`, so that a token cannot reach a log.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    format: u32,
    pub address: String,
    pub token: String,
    /// The coordinator's certificate, in PEM form.
    pub certificate: String,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    format: u32,
    /// The certificate or chain, in PEM form.
    pub certificate: String,
    /// The certificate's key, in PEM form.
    pub private_key: String,
    pub agent_token: String,
    pub client_token: String,
    /// Whether the site supplied the certificate, in which case a rotation keeps it.
    #[serde(default)]
    pub is_sites_own: bool,
}

impl Identity {
    pub fn generate() -> Result<Self, AccessError> {
        let token = || {
            let mut bytes = [0; 32];
            getrandom::fill(&mut bytes).map_err(|why| AccessError::Generation(why.to_string()))?;
            Ok(hex::encode(bytes))
        };
        let pair = rcgen::generate_simple_self_signed([SERVER_NAME.to_owned()])
            .map_err(|why| AccessError::Generation(why.to_string()))?;
        let (certificate, private_key) = (pair.cert.pem(), pair.signing_key.serialize_pem());
        Ok(Self {
            format: FORMAT,
            certificate,
            private_key,
            agent_token: token()?,
            client_token: token()?,
            is_sites_own: false,
        })
    }

    /// Reads the identity, or creates it on the first start. It is kept so that copied access files go on working.
    pub fn load_or_create(path: &Path) -> Result<Self, AccessError> {
        match read(path) {
            Err(error) if error.is_missing() => {
                let identity = Self::generate()?;
                identity.write(path).map(|()| identity)
            }
            other => other,
        }
    }

    pub fn read(path: &Path) -> Result<Self, AccessError> {
        read(path)
    }

    pub fn write(&self, path: &Path) -> Result<(), AccessError> {
        write_json(path, self)
    }

    /// The token for a metrics scraper, which must not be able to submit sweeps. It changes with the clients' token.
    pub fn metrics_token(&self) -> String {
        hex::encode(blake3::derive_key("hipsweep metrics token", self.client_token.as_bytes()))
    }

    /// Writes the files with which others reach `address`.
    pub fn publish(&self, address: &str, state: &Path) -> Result<(), AccessError> {
        write_private(&state.join(METRICS_TOKEN), &self.metrics_token())?;
        self.access(address, &self.client_token).write(&state.join(CLIENT_ACCESS))?;
        self.access(address, &self.agent_token).write(&state.join(AGENT_ACCESS))
    }

    pub fn access(&self, address: &str, token: &str) -> Access {
        Access { format: FORMAT, address: address.into(), token: token.into(), certificate: self.certificate.clone() }
    }
}

impl Access {
    pub fn read(path: &Path) -> Result<Self, AccessError> {
        read(path)
    }

    pub fn write(&self, path: &Path) -> Result<(), AccessError> {
        write_json(path, self)
    }
}

/// How to reach a coordinator.
#[derive(Clone)]
pub struct Route {
    pub access_file: PathBuf,
    /// An address that overrides the one in the access file.
    pub address: Option<String>,
}

impl Route {
    /// Reads the access file afresh each time, since a restart or a rotation may have changed it.
    pub fn read(&self) -> Result<Access, AccessError> {
        let access = Access::read(&self.access_file)?;
        Ok(Access { address: self.address.clone().unwrap_or(access.address), ..access })
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T, AccessError> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    const MAX_BYTES: u64 = 1 << 20;
    let bytes = hipsweep_kernels::input::files::read_within(path, MAX_BYTES);
    let bytes = bytes.map_err(|why| AccessError::Io { path: path.into(), why })?;
    let text = hipsweep_kernels::input::document::text(&bytes);
    // The parser's own message is dropped, since it can quote the file and so leak a token.
    let malformed = |error: serde_json::Error| {
        let why = format!("its JSON is damaged or incomplete at line {}", error.line());
        AccessError::Malformed { path: path.into(), why }
    };
    match serde_json::from_str::<Versioned>(&text).map_err(malformed)?.format {
        format if format > FORMAT => Err(AccessError::Newer { path: path.into(), format }),
        _ => serde_json::from_str(&text).map_err(malformed),
    }
}

fn write_json(path: &Path, content: &impl Serialize) -> Result<(), AccessError> {
    let text =
        serde_json::to_string_pretty(content).map_err(|why| AccessError::Io { path: path.into(), why: why.into() })?;
    write_private(path, &text)
}

/// Writes a file atomically, and makes it readable by its owner alone.
fn write_private(path: &Path, text: &str) -> Result<(), AccessError> {
    let write = || -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
        writeln!(file, "{text}")?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|why| AccessError::Io { path: path.into(), why })
}

/// `--state`, or else `~/.hipsweep`.
pub fn state_folder(given: Option<PathBuf>) -> Result<PathBuf, &'static str> {
    let default = || std::env::home_dir().map(|home| home.join(".hipsweep"));
    given.or_else(default).ok_or("there is no home folder; give --state DIR")
}
