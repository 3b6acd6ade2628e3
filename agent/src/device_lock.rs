//! Keeps two workers on one host, of any users, from timing on one GPU at once.

use std::fs::{File, OpenOptions, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;
use std::time::Duration;

use hipsweep_kernels::device::Device;
use rustix::fs::OFlags;

/// Not under `TMPDIR`, which differs between users and between jobs.
const FOLDER: &str = "/tmp/hipsweep-locks";
const FOLDER_VARIABLE: &str = "HIPSWEEP_LOCK_DIR";

const POLL: Duration = Duration::from_millis(5);

pub struct DeviceLock {
    /// Held while waiting for the device, so that a holder who lets go cannot jump straight back in.
    queue: File,
    device: File,
}

/// The lock is released when this is dropped, or the agent dies.
pub struct Held<'a>(&'a File);

impl DeviceLock {
    pub fn open(device: &Device) -> io::Result<Self> {
        let folder = std::env::var_os(FOLDER_VARIABLE).map_or(FOLDER.into(), PathBuf::from);
        let open = |extension| {
            if !folder.exists() {
                std::fs::create_dir_all(&folder)?;
                std::fs::set_permissions(&folder, Permissions::from_mode(0o1777))?;
            }
            // Partitions of a card can share a UUID or a PCI address, but not both.
            let name = format!("{}-{}.{extension}", device.pci_address, device.uuid).replace('/', "_");
            open_for_all(folder.join(name))
        };
        let both = open("queue").and_then(|queue| Ok(Self { queue, device: open("lock")? }));
        both.map_err(|why| {
            io::Error::other(format!("cannot lock it in {}: {why}; set {FOLDER_VARIABLE}", folder.display()))
        })
    }

    /// Tells `waiting` who holds the device, each time that it finds it held.
    pub async fn acquire(&self, waiting: impl Fn(&str)) -> io::Result<Held<'_>> {
        let tell = || {
            let mut holder = [0; 80];
            let length = self.device.read_at(&mut holder, 0).unwrap_or(0);
            waiting(String::from_utf8_lossy(&holder[..length]).trim());
        };
        let _first_in_line = wait_for(&self.queue, || ()).await?;
        let held = wait_for(&self.device, tell).await?;
        let user = std::env::var("USER").unwrap_or_else(|_| rustix::process::getuid().as_raw().to_string());
        self.device
            .write_all_at(format!("{:80}", format!("process {} of user {user}", std::process::id())).as_bytes(), 0)?;
        Ok(held)
    }
}

async fn wait_for(file: &File, busy: impl Fn()) -> io::Result<Held<'_>> {
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Held(file)),
            Err(TryLockError::WouldBlock) => busy(),
            Err(TryLockError::Error(why)) => return Err(why),
        }
        tokio::time::sleep(POLL).await;
    }
}

fn open_for_all(path: PathBuf) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).custom_flags(OFlags::NOFOLLOW.bits().cast_signed());
    // In a sticky folder, Linux refuses a plain O_CREAT on another user's file.
    match options.clone().create_new(true).open(&path) {
        Ok(file) => file.set_permissions(Permissions::from_mode(0o666)).map(|()| file),
        Err(why) if why.kind() == io::ErrorKind::AlreadyExists => options.open(path),
        Err(why) => Err(why),
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        // Unlocking a file that is open cannot fail.
        self.0.unlock().ok();
    }
}
