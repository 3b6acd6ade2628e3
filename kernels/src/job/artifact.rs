//! The output of a build.

use serde::{Deserialize, Serialize};

use super::EntryKind;
use crate::model::resources::Resources;

/// A code object, or a shared library.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Artifact {
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    /// One entry for each of `Build::entries`.
    pub entries: Vec<Entry>,
    /// A hash of the machine code and its data, without the names and notes that differ between equal builds.
    pub fingerprint: String,
    /// Whether a launch could leave something in the loaded code for a later one to find.
    pub has_variables: bool,
    /// What the user should know of a build that succeeded.
    pub warnings: Vec<String>,
    /// Whether the code holds a whole file's host code.
    pub is_library: bool,
    /// Every GPU kernel in a library, since only a run shows which of them its launchers use.
    pub kernels: Vec<Entry>,
    /// The node's own headers that the build read. It is stale wherever one of them differs.
    pub node_files: Vec<NodeFile>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub symbol: String,
    pub kind: EntryKind,
    pub parameter_bytes: Option<Vec<u32>>,
    /// Where each parameter lies in the block of arguments, if the code object says.
    pub parameter_offsets: Vec<u32>,
    pub resources: Resources,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeFile {
    pub path: String,
    pub hash: [u8; 32],
}
