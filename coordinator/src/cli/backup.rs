//! `coordinator backup`.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hipsweep_kernels::input::files::folder_of;
use hipsweep_kernels::model::error::Place;

use super::CommandOutcome;
use super::output::{NOT_A_FILE, print};
use super::remote::Remote;
use crate::store::{DATABASE, Store};

const EXAMPLES: &str = "\
Examples:
  coordinator backup monday.db
  coordinator backup /backups/hipsweep.db --access client.access

To restore it, copy it into a new state folder as hipsweep.db.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct BackupArgs {
    /// The file to write. One that exists is replaced only once the new one is whole
    file: PathBuf,
    #[command(flatten)]
    remote: Remote,
}

impl BackupArgs {
    pub fn run(self, state: &Path) -> Result<CommandOutcome> {
        let (place, folder) = (Place::file(&self.file), folder_of(&self.file));
        if !folder.is_dir() || self.file.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(place.error(NOT_A_FILE).into());
        }
        if folder.canonicalize().ok() == state.canonicalize().ok() && self.file.ends_with(DATABASE) {
            return Err(place.error("that is the database itself").into());
        }
        let unwritable = || format!("cannot write {place}");
        let mut copy = tempfile::NamedTempFile::new_in(folder).with_context(unwritable)?;
        match self.remote.client(state)? {
            Some(client) => client.backup(&mut copy),
            None => io::copy(&mut Store::open_existing(state)?.backup()?, &mut copy).map(drop),
        }
        .and_then(|()| copy.as_file().sync_all())
        .and_then(|()| Ok(copy.persist(&self.file)?))
        .with_context(unwritable)?;
        print(|out| writeln!(out, "wrote {place}")).map(|()| CommandOutcome::Good)
    }
}
