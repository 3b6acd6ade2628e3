//! The agent's private folder: our headers, shipped files and temporary ones. It is removed when the agent exits, or
//! else by the next agent.

mod background_drop;
mod leftovers;
mod python;
mod sources;

use std::io;
use std::path::PathBuf;

use hipsweep_kernels::input::files::Bundle;
use hipsweep_kernels::input::python::Python;
use include_dir::{Dir, DirEntry, include_dir};
use tempfile::TempDir;

pub use background_drop::DropInBackground;
pub use python::python_of_child;
pub use sources::Sources;

static HEADERS: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/include");

const PREFIX: &str = "hipsweep-";

pub struct Workspace {
    root: TempDir,
    _in_use: Option<std::fs::File>,
    /// The interpreter that the user has named.
    pub interpreter: Option<PathBuf>,
}

impl Workspace {
    pub fn create(interpreter: Option<PathBuf>) -> io::Result<Self> {
        leftovers::remove_all(&tempfile::env::temp_dir(), PREFIX);
        let root = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
        let workspace = Self { _in_use: leftovers::mark_in_use(root.path())?, root, interpreter };
        std::fs::create_dir(workspace.temporary())?;
        std::fs::create_dir(workspace.headers())?;
        HEADERS.extract(workspace.headers())?;
        Python::unpack_module(&workspace.temporary().join(python::MODULE_FOLDER))?;
        Ok(workspace)
    }

    pub fn headers(&self) -> PathBuf {
        self.root.path().join("include")
    }

    pub fn temporary(&self) -> PathBuf {
        self.root.path().join("tmp")
    }

    pub fn python(&self) -> Python {
        Python::new(self.interpreter.as_deref(), self.temporary().join(python::MODULE_FOLDER))
    }

    pub fn headers_digest(&self) -> String {
        fn add(hasher: &mut blake3::Hasher, folder: &Dir<'_>) {
            for entry in folder.entries() {
                hasher.update(entry.path().as_os_str().as_encoded_bytes());
                match entry {
                    DirEntry::Dir(inner) => add(hasher, inner),
                    DirEntry::File(file) => drop(hasher.update(file.contents())),
                }
            }
        }
        let mut hasher = blake3::Hasher::new();
        add(&mut hasher, &HEADERS);
        hasher.finalize().to_string()
    }

    pub fn unpack(&self, bundle: &Bundle) -> io::Result<Sources> {
        Sources::unpack(TempDir::with_prefix_in("files-", &self.root)?, bundle)
    }
}
