//! The SQLite database in which every result is kept.

mod backup;
mod blobs;
mod cases;
mod columns;
mod damage;
mod deletion;
mod gate;
mod history;
mod locks;
mod quarantine;
mod queue;
mod read;
mod recover;
mod rows;
mod search;
mod trials;
mod write;

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rusqlite::{Connection, Params, Row, Transaction, TransactionBehavior};

pub use deletion::PruneDecision;
pub use locks::FileLock;
pub use queue::SweepKey;
pub use recover::Recovered;
pub use write::{StoreChange, WriteBatch};

pub const DATABASE: &str = "hipsweep.db";
pub const NO_SWEEP: &str = "no sweep has been run yet";

/// The bytes "hpsw", which tell our files from other programs' databases.
const APPLICATION_ID: i32 = 0x6870_7377;

/// Migration `n` takes the database from format `n` to format `n + 1`. Released migrations are never edited.
const MIGRATIONS: [&str; 4] = [
    include_str!("format1.sql"),
    include_str!("format2.sql"),
    include_str!("format3.sql"),
    include_str!("format4.sql"),
];

/// How long a write waits for another connection's write to end.
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(60);

/// How long a write that can be put off waits: enough for a small one, such as a cancellation, to end.
const BRIEF_WAIT: Duration = Duration::from_millis(20);

pub struct Store {
    connection: Connection,
    /// The state folder, or `None` for a store in memory.
    folder: Option<PathBuf>,
    _host: Option<FileLock>,
}

/// Creates the state folder, which only its owner may read since it holds tokens.
pub fn create_folder(folder: &Path) -> Result<()> {
    let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
    created.with_context(|| format!("cannot make the state folder {}", folder.display()))
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        create_folder(folder)?;
        let path = folder.join(DATABASE);
        let open = || {
            // Switching a new database to WAL does not wait for others, so only one process opens it at a time.
            let _opening = FileLock::wait_for(&folder.join("opening.lock"))?;
            let host = FileLock::for_this_host(&folder.join("host.lock"))?;
            let connection = prepare(Connection::open(&path)?)?;
            anyhow::Ok(Self { connection, folder: Some(folder.into()), _host: Some(host) })
        };
        open().with_context(|| format!("cannot use the database {}", path.display()))
    }

    /// Opens the database if it exists, or else an empty store in memory, so that no file is created.
    pub fn open_existing(folder: &Path) -> Result<Self> {
        if folder.join(DATABASE).exists() { Self::open(folder) } else { Self::in_memory() }
    }

    pub fn in_memory() -> Result<Self> {
        Ok(Self { connection: prepare(Connection::open_in_memory()?)?, folder: None, _host: None })
    }

    /// Opens another connection to the same database, or returns `None` for a store in memory.
    pub fn reopen(&self) -> Result<Option<Self>> {
        self.folder.as_deref().map(Self::open).transpose()
    }

    fn change<T>(&mut self, change: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>) -> Result<T> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate);
        let changed = transaction.and_then(|open| change(&open).and_then(|value| open.commit().map(|()| value)));
        changed.with_context(|| {
            format!(
                "cannot write to the database {}; is its disk full? What it holds is kept, for `resume`",
                self.path().display()
            )
        })
    }

    fn rows<T>(&self, query: &str, params: impl Params, read: impl FnMut(&Row<'_>) -> Result<T>) -> Result<Vec<T>> {
        let rows = || self.connection.prepare_cached(query)?.query_and_then(params, read)?.collect::<Result<_>>();
        rows().with_context(|| self.cannot_read())
    }

    fn has_row(&self, query: &str, params: impl Params) -> Result<bool> {
        self.connection
            .prepare_cached(query)
            .and_then(|mut query| query.exists(params))
            .with_context(|| self.cannot_read())
    }

    /// Moves the write-ahead log into the database, and cuts it to nothing. A reader can prevent that, until the next time.
    pub fn empty_the_log(&self) {
        self.connection.busy_timeout(BRIEF_WAIT).ok();
        self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").ok();
        self.connection.busy_timeout(LOCK_TIMEOUT).ok();
    }

    fn path(&self) -> PathBuf {
        self.folder.clone().unwrap_or_default().join(DATABASE)
    }

    fn cannot_read(&self) -> String {
        format!(
            "cannot read the database {}; if it is damaged, restore a backup, move it away or give another --state",
            self.path().display()
        )
    }

    fn running_lock(&self, id: &str) -> Option<PathBuf> {
        self.folder.as_ref().map(|folder| folder.join(format!("sweep-{id}.lock")))
    }
}

fn prepare(mut connection: Connection) -> Result<Connection> {
    connection.busy_timeout(LOCK_TIMEOUT)?;
    let number = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    let (owner, format, changes) = (number("application_id")?, number("user_version")?, number("schema_version")?);
    if owner != APPLICATION_ID && changes != 0 {
        bail!("it belongs to another program");
    }
    let Some(pending) = usize::try_from(format).ok().and_then(|format| MIGRATIONS.get(format..)) else {
        bail!("it has format {format}, from a newer hipsweep; upgrade this one");
    };
    damage::define_checksum(&connection)?;
    if !pending.is_empty() {
        connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
    }
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")?;
    // A large fleet writes to a thousand places in a table at once, which 2 MB of cache and 4 MB of log do not cover.
    connection.execute_batch("PRAGMA cache_size = -32768; PRAGMA wal_autocheckpoint = 8192")?;
    connection.pragma_update(None, "journal_size_limit", 32 << 20)?;
    if !pending.is_empty() {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        pending.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", MIGRATIONS.len())?;
        transaction.commit()?;
    }
    if format > 0 && !pending.is_empty() {
        // An older database can give space back only once it has been rewritten. It is whole without either step.
        let finished =
            connection.unchecked_transaction().and_then(|open| damage::seal(&open, None).and_then(|()| open.commit()));
        if let Err(why) = finished.and(connection.execute_batch("VACUUM")) {
            tracing::warn!("the database is upgraded, but may not shrink or notice damage to its older sweeps: {why}");
        }
    }
    Ok(connection)
}
