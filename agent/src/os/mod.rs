//! What the agent needs of the operating system: child processes, folders, GPU locks and Slurm's variables.

pub mod blocking;
pub mod child;
pub mod device_lock;
pub mod digest;
pub mod slurm;
pub mod throttle;
pub mod workspace;
