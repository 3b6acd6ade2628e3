//! Checks whether this user may open a driver's files under `/dev`, without opening any.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hipsweep_kernels::model::device::Runtime;
use itertools::Itertools;
use rustix::fs::Access;
use rustix::io::Errno;
use rustix::process::{getegid, getgroups};

use super::checklist::{CheckItem, Level};
use crate::runtime::folders::entries;

/// Under WSL, this one device file replaces all of a vendor's.
const WSL: &str = "/dev/dxg";

const GROUP_READS_AND_WRITES: u32 = 0o060;

pub struct UnixAccount {
    pub name: String,
    /// The groups of this process, which exclude any that the user has joined since logging in.
    pub groups: Vec<u32>,
    group_file: String,
}

impl UnixAccount {
    pub fn ours() -> Self {
        let groups = [getegid()].into_iter().chain(getgroups().unwrap_or_default()).map(|group| group.as_raw());
        let group_file = std::fs::read_to_string("/etc/group").unwrap_or_default();
        Self { name: hipsweep_proto::user_name(), groups: groups.unique().collect(), group_file }
    }

    /// Looks up a group's name and members in `/etc/group`.
    fn entry(&self, group: u32) -> Option<(&str, &str)> {
        let mut entries = self.group_file.lines().filter_map(|line| line.split(':').collect_tuple());
        entries.find_map(|(name, _, id, members)| (id.parse() == Ok(group)).then_some((name, members)))
    }

    pub fn group_name(&self, group: u32) -> String {
        self.entry(group).map_or(group.to_string(), |(name, _)| name.into())
    }

    /// Says how to gain access to a file of this group and mode, after access was denied.
    fn access_advice(&self, group: u32, mode: u32) -> String {
        let is_for_its_group = mode & GROUP_READS_AND_WRITES == GROUP_READS_AND_WRITES;
        if mode & 0o006 == 0o006 || (is_for_its_group && self.groups.contains(&group)) {
            return "its mode allows it, so a cgroup or a security policy does not; ask for a GPU in your job or container"
                .into();
        }
        match self.entry(group) {
            _ if !is_for_its_group || group == 0 => {
                "have a udev rule give it to a group of yours, such as render, with mode 0660".into()
            }
            Some((name, members)) if members.split(',').contains(&&*self.name) => {
                format!("log in again: you have joined {name} since this session began")
            }
            Some((name, _)) => format!("run `sudo usermod -a -G {name} $LOGNAME`, and log in again"),
            None => format!("join the group {group}; for a container, add `--group-add {group}`"),
        }
    }
}

/// Under WSL, the GPU driver belongs to Windows.
pub fn is_under_wsl() -> bool {
    Path::new(WSL).exists()
}

/// `denied` and `missing` are the severities of an inaccessible file and of an absent one.
pub fn examine(runtime: Runtime, denied: Level, missing: Level) -> Vec<CheckItem> {
    let (control, folder, numbered, flags) = match runtime {
        Runtime::Cpu => return Vec::new(),
        _ if is_under_wsl() => return Vec::from_iter(judge(&[WSL.into()], &UnixAccount::ours(), denied)),
        Runtime::Hip => (&["/dev/kfd"][..], "/dev/dri", "renderD", "--device /dev/kfd --device /dev/dri"),
        Runtime::Cuda => (&["/dev/nvidiactl", "/dev/nvidia-uvm"][..], "/dev", "nvidia", "--gpus all"),
    };
    let is_a_gpus = |file: &PathBuf| {
        let number = file.file_name().and_then(|name| name.to_str()?.strip_prefix(numbered)?.parse::<u32>().ok());
        number.is_some()
    };
    let gpus = entries(folder.into()).filter(is_a_gpus).sorted().collect_vec();
    let (present, absent): (Vec<_>, Vec<_>) = control.iter().map(PathBuf::from).partition(|file| file.exists());
    let absent = absent.iter().map(|file| file.display().to_string());
    let absent = absent.chain(gpus.is_empty().then(|| format!("{folder}/{numbered}N"))).join(", ");
    let fix = format!("load the driver; for a container, start it with `{flags}`");
    let lack = (!absent.is_empty()).then(|| missing.of("device files", format!("missing: {absent}")).fixed_by(fix));
    lack.into_iter().chain(judge(&[present, gpus].concat(), &UnixAccount::ours(), denied)).collect()
}

/// Tests access to the files. Those with the same group, mode and result share a finding, since an MI300 node has 64.
fn judge(files: &[PathBuf], account: &UnixAccount, denied: Level) -> impl Iterator<Item = CheckItem> {
    let access_key = |file: &&PathBuf| {
        let (group, mode) = file.metadata().map_or((0, 0), |file| (file.gid(), file.mode() & 0o777));
        (group, mode, rustix::fs::access(*file, Access::READ_OK | Access::WRITE_OK).err().map(Errno::raw_os_error))
    };
    files.iter().into_group_map_by(access_key).into_iter().sorted().map(move |((group, mode, refusal), files)| {
        let files = files.iter().map(|file| file.display()).join(" ");
        let files = format!("{files} (group {}, mode {mode:04o})", account.group_name(group));
        match refusal.map(std::io::Error::from_raw_os_error) {
            None => Level::Ok.of("device files", files),
            Some(why) => {
                denied.of("device files", format!("{files}: {why}")).fixed_by(account.access_advice(group, mode))
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_reason_for_a_refusal_has_its_own_way_in() {
        let group_file = "root:x:0:\nvideo:x:44:bob,ann\nrender:x:109:anna\nusers:x:100:\n".into();
        let account = UnixAccount { name: "ann".into(), groups: vec![100], group_file };
        for (group, mode, way) in [
            (109, 0o660, "usermod -a -G render"),
            (44, 0o660, "you have joined video"),
            (993, 0o660, "--group-add 993"),
            (100, 0o660, "cgroup"),
            (109, 0o666, "cgroup"),
            (100, 0o640, "udev"),
            (0, 0o660, "udev"),
        ] {
            assert!(
                account.access_advice(group, mode).contains(way),
                "{group} {mode:o}: {}",
                account.access_advice(group, mode)
            );
        }
    }
}
