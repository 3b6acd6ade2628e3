//! Imports a Python file for a client that lacks its packages or its GPU.

use hipsweep_kernels::input::blob::Blob;
use hipsweep_kernels::input::python::{NamedGpu, PythonImport};
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::outcome::Failure;
use hipsweep_proto::v1;

use super::node::NodeResources;
use crate::os::blocking::off_thread;

pub async fn describe(node: &NodeResources, device: &Device, file: v1::PythonFile) -> v1::Description {
    match manifests(node, device, file).await {
        Ok(manifests) => v1::Description { manifests, ..Default::default() },
        Err(why) => {
            v1::Description { manifests: Vec::new(), failure: Some(why.reason), lacks_a_package: why.never_ran }
        }
    }
}

async fn manifests(
    node: &NodeResources,
    device: &Device,
    v1::PythonFile { name, bench, modules }: v1::PythonFile,
) -> Result<Vec<String>, Failure> {
    let workspace = node.workspace.clone();
    let unpack = move || workspace.unpack(&modules.into_iter().map(|(path, bytes)| (path, Blob::new(bytes))).collect());
    let sources =
        off_thread(unpack).await.map_err(|why| Failure::to_start(format!("cannot unpack its files: {why}")))?;
    let file = PythonImport { path: sources.locate(&name).to_string_lossy().into(), bench, gpu: NamedGpu::of(device) };
    let imported = node.pool.import(device.runtime, file).await.map_err(|why| Failure::to_start(why.to_string()))?;
    imported.manifests.map_err(|failure| Failure { reason: sources.as_written(&failure.reason), ..failure })
}
