//! Locks in the state folder. The kernel releases each when its process ends, however that happens.

use std::fs::{File, TryLockError};
use std::io::Seek;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};

pub struct FileLock {
    _file: File,
}

fn open(path: &Path) -> Result<File> {
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
    file.with_context(|| format!("cannot open {}", path.display()))
}

/// Takes the lock and writes `signature` into the file. If another process holds it, returns that one's signature.
fn try_sign(file: &File, signature: &str) -> Result<Option<String>> {
    match file.try_lock() {
        Ok(()) => Ok(file.set_len(0).and_then(|()| file.write_all_at(signature.as_bytes(), 0)).map(|()| None)?),
        Err(TryLockError::WouldBlock) => Ok(Some(std::io::read_to_string(file)?)),
        Err(TryLockError::Error(why)) => Err(why.into()),
    }
}

impl FileLock {
    pub fn wait_for(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock()?;
        Ok(Self { _file: file })
    }

    /// Takes the lock exclusively. If another process holds it, the inner error names that process.
    pub fn alone(path: &Path) -> Result<Result<Self, String>> {
        let mut file = open(path)?;
        let signature = &format!("process {} on {}", std::process::id(), hipsweep_proto::host_name());
        // `is_held` takes the lock for a moment, so one refusal proves nothing.
        for _ in 0..20 {
            if try_sign(&file, signature)?.is_none() {
                return Ok(Ok(Self { _file: file }));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        file.rewind()?;
        Ok(Err(std::io::read_to_string(file)?))
    }

    /// Takes a lock that only this host's processes can share. SQLite's write-ahead log needs shared memory, which a
    /// network folder cannot provide.
    pub fn for_this_host(path: &Path) -> Result<Self> {
        let (file, host) = (open(path)?, hipsweep_proto::host_name());
        if let Some(other) = try_sign(&file, &host)?.filter(|holder| *holder != host) {
            bail!("it is open on {other}, and only one host at a time can use it; run there, or give another --state");
        }
        file.lock_shared()?;
        Ok(Self { _file: file })
    }

    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
