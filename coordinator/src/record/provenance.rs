//! Where a sweep came from. The JSON report and the database use these field names, so fields are only ever added.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize)]
pub struct Provenance {
    pub hipsweep_version: String,
    #[serde(flatten)]
    pub origin: Origin,
    pub benches: Vec<BenchSources>,
}

/// What only the submitting machine knows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// The command line, without the program's name.
    pub arguments: Vec<String>,
    /// The suites, sweep files and manifests among the arguments.
    pub targets: Vec<String>,
    /// The command's working directory.
    pub folder: Option<String>,
    pub user: Option<String>,
    pub host: Option<String>,
    pub git_commit: Option<String>,
    /// Whether a tracked file differed from `git_commit`.
    pub git_dirty: Option<bool>,
    /// The text of each target.
    pub spec: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct BenchSources {
    pub name: String,
    pub manifest: String,
    pub library: Option<String>,
    /// The BLAKE3 hash of each shipped file.
    pub files: BTreeMap<String, String>,
}
