//! How agents and the coordinator find, trust and talk to each other.
//!
//! Internal to hipsweep, with no stable API. The `.proto` files are the stable interface.

pub mod access;
pub mod builds;
pub mod convert;
pub mod foreground;
pub mod logs;
pub mod messages;
pub mod options;
pub mod signals;
pub mod tls;

/// Generated from the `.proto` files.
#[allow(clippy::large_enum_variant)]
pub mod v1 {
    tonic::include_proto!("hipsweep.v1");

    pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
}

pub const PROTOCOL: u32 = 1;
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// The first argument with which the coordinator starts its own binary as an agent.
pub const LOCAL_AGENT_ROLE: &str = "--as-local-agent";
/// The first argument with which the coordinator starts its own binary as a task of a Slurm job.
pub const SLURM_TASK_ROLE: &str = "--as-slurm-task";

/// Fails unless the peer speaks this protocol. The error says which side to upgrade.
pub fn require_protocol(peer: &str, protocol: u32) -> Result<(), tonic::Status> {
    if protocol == PROTOCOL {
        return Ok(());
    }
    let older = if protocol < PROTOCOL { peer } else { "coordinator" };
    let versions = format!("the {peer} speaks protocol {protocol} and the coordinator {PROTOCOL}");
    Err(tonic::Status::failed_precondition(format!("{versions}; upgrade the {older}")))
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub fn user_name() -> String {
    std::env::var("USER").unwrap_or_else(|_| rustix::process::getuid().as_raw().to_string())
}
