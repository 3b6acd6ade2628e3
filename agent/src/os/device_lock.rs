//! Keeps two workers on one host, of any users, from timing on one GPU at once.

use std::fs::{File, OpenOptions, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hipsweep_kernels::model::device::Device;
use rustix::fs::OFlags;
use tokio::sync::{Mutex, OwnedMutexGuard};

/// The default lock folder is not under `TMPDIR`, which differs between users and between jobs.
const FOLDER: &str = "/tmp/hipsweep-locks";
const FOLDER_VARIABLE: &str = "HIPSWEEP_LOCK_DIR";

/// How long this agent's previous lease may last before its process counts as stuck. A keeper may wait `EXIT_LIMIT`
/// twice for its program to die.
const STUCK_AFTER: Duration = super::child::EXIT_LIMIT.saturating_mul(3);
const POLL: Duration = Duration::from_millis(5);

pub struct DeviceLock {
    /// Excludes this agent's own previous lease, whose process may still be on the GPU. A file lock would not.
    own_turn: Arc<Mutex<()>>,
    /// This file is locked while waiting for the device, so that a holder who lets go cannot jump straight back in.
    queue: File,
    device: File,
    /// This file is locked while the agent has the device, so that its idle worker does not count as foreign.
    _slot: File,
}

/// The right to use a GPU. It ends when the last copy is dropped, or the agent dies.
#[derive(Clone)]
pub struct DeviceLease {
    _locks: Arc<(Locked, OwnedMutexGuard<()>)>,
}

/// Unlocks the file when it is dropped.
struct Locked(File);

impl DeviceLock {
    pub fn open(device: &Device) -> io::Result<Self> {
        let folder = folder();
        let open = |extension: &str| {
            if !folder.exists() {
                std::fs::create_dir_all(&folder)?;
                std::fs::set_permissions(&folder, Permissions::from_mode(0o1777))?;
            }
            open_for_all(file_of(device, extension))
        };
        let take_slot = |number| match open(&slot_extension(number)) {
            Ok(file) if is_held(file.try_lock()) => None,
            opened => Some(opened),
        };
        let slot = (0..).find_map(take_slot).unwrap_or(Err(io::ErrorKind::ResourceBusy.into()));
        let all = slot.and_then(|_slot| {
            Ok(Self { own_turn: Arc::default(), queue: open("queue")?, device: open("lock")?, _slot })
        });
        all.map_err(|why| {
            io::Error::other(format!("cannot lock it in {}: {why}; set {FOLDER_VARIABLE}", folder.display()))
        })
    }

    /// Waits for the lock, and passes the holder's name to `waiting` each time that it finds the device held.
    pub async fn acquire(&self, waiting: impl Fn(&str)) -> io::Result<DeviceLease> {
        let tell = || {
            let mut holder = [0; 80];
            let length = self.device.read_at(&mut holder, 0).unwrap_or(0);
            waiting(String::from_utf8_lossy(&holder[..length]).trim());
        };
        let own_turn = tokio::time::timeout(STUCK_AFTER, self.own_turn.clone().lock_owned()).await;
        let own_turn = own_turn
            .map_err(|_| io::Error::other("a process that used it is stuck in the driver, and cannot be killed"))?;
        let _first_in_line = wait_for(&self.queue, || ()).await?;
        let held = wait_for(&self.device, tell).await?;
        let user = hipsweep_proto::user_name();
        self.device
            .write_all_at(format!("{:80}", format!("process {} of user {user}", std::process::id())).as_bytes(), 0)?;
        Ok(DeviceLease { _locks: Arc::new((held, own_turn)) })
    }
}

pub fn folder() -> PathBuf {
    std::env::var_os(FOLDER_VARIABLE).map_or(FOLDER.into(), PathBuf::from)
}

/// Names a lock file by PCI address and UUID, since partitions of a card can share either one, but not both.
fn file_of(device: &Device, extension: &str) -> PathBuf {
    folder().join(format!("{}-{}.{extension}", device.pci_address, device.uuid).replace('/', "_"))
}

fn slot_extension(number: u32) -> String {
    format!("seat{number}")
}

fn is_held(attempt: Result<(), TryLockError>) -> bool {
    matches!(attempt, Err(TryLockError::WouldBlock))
}

/// Counts the agents that have this GPU open, each of which has a worker on it.
pub fn agents_on(device: &Device) -> usize {
    let slots = (0..).map_while(|number| options().open(file_of(device, &slot_extension(number))).ok());
    slots.filter(|slot| is_held(slot.try_lock_shared())).count()
}

async fn wait_for(file: &File, busy: impl Fn()) -> io::Result<Locked> {
    let file = file.try_clone()?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Locked(file)),
            Err(TryLockError::WouldBlock) => busy(),
            Err(TryLockError::Error(why)) => return Err(why),
        }
        tokio::time::sleep(POLL).await;
    }
}

fn options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).custom_flags(OFlags::NOFOLLOW.bits().cast_signed());
    options
}

fn open_for_all(path: PathBuf) -> io::Result<File> {
    // In a sticky folder, Linux refuses a plain O_CREAT on another user's file.
    match options().create_new(true).open(&path) {
        Ok(file) => file.set_permissions(Permissions::from_mode(0o666)).map(|()| file),
        Err(why) if why.kind() == io::ErrorKind::AlreadyExists => options().open(path),
        Err(why) => Err(why),
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        // Unlocking a file that is open cannot fail.
        self.0.unlock().ok();
    }
}
