//! How agents and the coordinator find, trust and talk to each other.
//!
//! Internal to hipsweep, with no stable API. The `.proto` files are the stable interface.

pub mod access;
pub mod convert;
pub mod messages;
pub mod options;
pub mod tls;

/// Generated from the `.proto` files.
#[allow(clippy::large_enum_variant)]
pub mod v1 {
    tonic::include_proto!("hipsweep.v1");
}

pub const PROTOCOL: u32 = 1;
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// The first argument with which the coordinator starts its own binary as an agent.
pub const LOCAL_AGENT_ROLE: &str = "--as-local-agent";

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}
