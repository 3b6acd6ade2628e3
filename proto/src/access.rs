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

/// No `Debug`, so that a token cannot reach a log.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    format: u32,
    pub address: String,
    pub token: String,
    /// PEM.
    pub certificate: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    format: u32,
    /// PEM.
    pub certificate: String,
    /// PEM.
    pub private_key: String,
    pub agent_token: String,
    pub client_token: String,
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
        Ok(Self { format: FORMAT, certificate, private_key, agent_token: token()?, client_token: token()? })
    }

    /// Kept from the first start on, so that copies of the access files go on working.
    pub fn load_or_create(path: &Path) -> Result<Self, AccessError> {
        match read(path) {
            Err(error) if error.is_missing() => {
                let identity = Self::generate()?;
                write_private(path, &identity).map(|()| identity)
            }
            other => other,
        }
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
        write_private(path, self)
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T, AccessError> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    const MAX_BYTES: u64 = 1 << 20;
    let bytes = hipsweep_kernels::files::read_within(path, MAX_BYTES);
    let bytes = bytes.map_err(|why| AccessError::Io { path: path.into(), why })?;
    let text = hipsweep_kernels::document::text(&bytes);
    // The parser's own message can quote the file, and so a token.
    let malformed = |error: serde_json::Error| {
        let why = format!("its JSON is damaged or incomplete at line {}", error.line());
        AccessError::Malformed { path: path.into(), why }
    };
    match serde_json::from_str::<Versioned>(&text).map_err(malformed)?.format {
        format if format > FORMAT => Err(AccessError::Newer { path: path.into(), format }),
        _ => serde_json::from_str(&text).map_err(malformed),
    }
}

/// Whole or not at all, and readable by its owner alone.
fn write_private(path: &Path, content: &impl Serialize) -> Result<(), AccessError> {
    let write = || -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
        writeln!(file, "{}", serde_json::to_string_pretty(content)?)?;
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
