//! The output of a build.

use serde::{Deserialize, Serialize};

use crate::model::outcome::Resources;

/// A code object, or a shared library for the `cpu` runtime.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub symbol: String,
    pub parameter_bytes: Option<Vec<u32>>,
    pub resources: Resources,
}
