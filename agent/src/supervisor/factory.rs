//! Starts workers, and builds the kernels with which they make and check data.

use std::io;
use std::sync::Arc;

use futures_util::future::try_join_all;
use hipsweep_kernels::job::Artifact;
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::outcome::Failure;

use crate::compile::CompilePool;
use crate::os::child::{Child, ChildRole};
use crate::os::workspace::{Sources, Workspace};
use crate::worker::tool_sources;

pub struct WorkerFactory {
    workspace: Arc<Workspace>,
    pool: Arc<CompilePool>,
    tool_sources: Sources,
}

impl WorkerFactory {
    pub fn new(workspace: Arc<Workspace>, pool: Arc<CompilePool>) -> io::Result<Self> {
        Ok(Self { tool_sources: workspace.unpack(&tool_sources::files())?, workspace, pool })
    }

    pub(super) fn spawn(&self, hosts_python: bool) -> io::Result<Child> {
        Child::spawn(ChildRole::Worker { hosts_python }, &self.workspace)
    }

    pub async fn tools(&self, device: &Device) -> Result<Vec<Arc<Artifact>>, Failure> {
        let builds = tool_sources::builds(device.runtime);
        try_join_all(builds.iter().map(|build| self.pool.build(device, &self.tool_sources, build))).await
    }
}
