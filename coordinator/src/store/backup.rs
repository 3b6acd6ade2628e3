//! Copies the database while it is in use.

use std::fs::File;

use anyhow::{Context, Result};
use hipsweep_kernels::model::error::Place;

use super::{NO_SWEEP, Store};

impl Store {
    /// Returns a whole database with one snapshot of this one. The file has no name, so closing it removes it.
    pub fn backup(&self) -> Result<File> {
        let folder = self.folder.as_ref().ok_or_else(|| Place::command_line().error(NO_SWEEP))?;
        let copy = || {
            let file = tempfile::Builder::new().prefix("backup-").tempfile_in(folder)?;
            // A path that is not text reaches SQLite as its bytes.
            self.connection.execute("VACUUM INTO CAST(? AS TEXT)", [file.path().as_os_str().as_encoded_bytes()])?;
            anyhow::Ok(file.into_file())
        };
        copy().with_context(|| {
            format!("cannot copy the database {}, which needs as much room again beside it", self.path().display())
        })
    }
}
