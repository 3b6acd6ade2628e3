//! The connection to the coordinator, and the agent's life from its start to its exit.

pub mod connection;
pub mod lifecycle;
pub mod session;
