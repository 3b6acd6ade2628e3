//! Nodes as a cluster has them: their clocks and sensors, their signals, and Slurm, systemd and Kubernetes.

mod kubernetes;
pub mod nvidia;
mod slurm;
mod slurm_cluster;
mod systemd;
mod workers;

use std::net::TcpListener;
use std::path::Path;
use std::sync::atomic::{AtomicU16, Ordering};

use serde_json::{Value as Json, json};

use crate::support::{Ran, Sandbox};

/// A case's clock, memory clock, temperature, power, and its two flags.
pub fn conditions(case: &Json) -> Json {
    json!(["clock_mhz", "memory_clock_mhz", "temperature_c", "power_w", "throttled", "shared"].map(|name| &case[name]))
}

/// For servers that cannot be told to choose their own. Below the range from which other tests' sockets get theirs.
fn free_ports<const COUNT: usize>() -> [u16; COUNT] {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    let next = || 20_000 + (std::process::id() % 100) as u16 * 100 + TAKEN.fetch_add(1, Ordering::Relaxed);
    [(); COUNT]
        .map(|()| std::iter::repeat_with(next).find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap())
}

/// For a command line of `deploy/`, which names one of the two binaries. Flags before `--help` must parse.
#[track_caller]
fn assert_flags_exist(line: &[&str]) {
    let binary = Path::new(env!("CARGO_BIN_EXE_agent")).with_file_name(line[0]);
    Ran::from(Sandbox::new().command(binary, &line[1..]).arg("--help").output().unwrap()).exits(0);
}
