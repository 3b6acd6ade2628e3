//! The node's own headers that a build read. They are in no key, so each use of the build compares them afresh.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use hipsweep_kernels::job::{Artifact, NodeFile};
use itertools::Itertools;
use parking_lot::Mutex;

use super::BuildOrder;
use crate::os::blocking::off_thread;

fn hash_of(path: &str) -> Option<[u8; 32]> {
    Some(*blake3::hash(&std::fs::read(path).ok()?).as_bytes())
}

/// Keeps those of `paths` that lie outside the agent's own folder.
pub fn among(paths: impl Iterator<Item = String>, order: &BuildOrder) -> Vec<NodeFile> {
    let own = order.headers.parent().unwrap_or(&order.headers);
    let paths = paths.filter(|path| Path::new(path).is_absolute() && !Path::new(path).starts_with(own));
    paths.sorted().dedup().filter_map(|path| Some(NodeFile { hash: hash_of(&path)?, path })).collect()
}

/// Reads the rule for `make` that `-MD` writes.
pub fn in_rule(file: &Path, order: &BuildOrder) -> Vec<NodeFile> {
    let rule = std::fs::read_to_string(file).unwrap_or_default().replace("\\ ", "\0");
    among(rule.split_whitespace().map(|path| path.replace('\0', " ")), order)
}

/// Each header's hash is remembered until the sweep ends.
#[derive(Default)]
pub struct NodeFiles(Arc<Mutex<HashMap<String, Option<[u8; 32]>>>>);

impl NodeFiles {
    pub async fn are_as_in(&self, artifact: &Artifact) -> bool {
        if artifact.node_files.is_empty() {
            return true;
        }
        let (known, files) = (self.0.clone(), artifact.node_files.clone());
        let is_same = move |file: NodeFile| {
            let remembered = known.lock().get(&file.path).copied();
            let hash = remembered.unwrap_or_else(|| hash_of(&file.path));
            known.lock().insert(file.path, hash);
            hash == Some(file.hash)
        };
        off_thread(move || Ok(files.into_iter().all(is_same))).await.unwrap_or(false)
    }

    pub fn forget(&self) {
        self.0.lock().clear();
    }
}
