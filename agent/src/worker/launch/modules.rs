//! Keeps code loaded from one case to the next, if it has no state. Loading takes as long as a short heat.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use hipsweep_kernels::job::Artifact;

use crate::os::digest::digest;
use crate::runtime::{Backend, Function, Result};

/// How many bytes of code stay loaded. They take about as much of the device's memory.
const KEPT_BYTES: usize = 64 << 20;

/// Libraries are never unloaded, since their threads and destructors would then fault in another case's time. So a
/// worker is spent after this many of them, or once they and their leaks hold this many bytes.
const MAX_LIBRARIES: usize = 128;
const MAX_LOST_BYTES: u64 = 512 << 20;

/// One function for each of an artifact's entries.
pub type Functions = Rc<[Box<dyn Function>]>;

#[derive(Default)]
pub struct Modules {
    kept: RefCell<Kept>,
    libraries: Cell<usize>,
    lost_bytes: Cell<u64>,
}

#[derive(Default)]
struct Kept {
    functions: HashMap<blake3::Hash, Functions>,
    bytes: usize,
}

impl Modules {
    /// Loads the code, or reuses an earlier load. A function remembers how much shared memory it was allowed, so each
    /// entry's `shared_bytes` is part of the key.
    pub fn load(&self, backend: &dyn Backend, artifact: &Artifact, shared_bytes: &[u32]) -> Result<Functions> {
        if artifact.is_library {
            self.libraries.update(|count| count + 1);
        }
        // A `__device__` variable would remember an earlier case.
        if artifact.has_variables {
            return backend.load(artifact).map(Into::into);
        }
        let (key, mut kept) = (digest(&(artifact, shared_bytes)), self.kept.borrow_mut());
        if let Some(functions) = kept.functions.get(&key) {
            return Ok(functions.clone());
        }
        if kept.bytes > KEPT_BYTES {
            *kept = Kept::default();
        }
        let functions = Functions::from(backend.load(artifact)?);
        kept.bytes += artifact.code.len();
        kept.functions.insert(key, functions.clone());
        Ok(functions)
    }

    pub fn forget(&self) {
        self.kept.take();
    }

    pub fn note_lost(&self, bytes: u64) {
        self.lost_bytes.update(|lost| lost.saturating_add(bytes));
    }

    pub fn is_spent(&self) -> bool {
        self.libraries.get() >= MAX_LIBRARIES || self.lost_bytes.get() >= MAX_LOST_BYTES
    }
}
