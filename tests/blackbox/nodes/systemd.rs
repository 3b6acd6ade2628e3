//! The units of `deploy/systemd`.

use std::os::unix::fs::symlink;

use super::assert_flags_exist;
use crate::support::rocm::installed;
use crate::support::{Ran, Sandbox, assert_has, read_in_repo, repo};

#[test]
fn the_units_pass_systemds_check_and_run_as_users_that_are_made_for_them() {
    let Some(tools) = installed("HIPSWEEP_TEST_SYSTEMD") else { return };
    let sandbox = Sandbox::new();
    let run = |tool: &str, args: &[&str]| Ran::from(sandbox.command(tools.join(tool), args).output().unwrap());
    std::fs::create_dir(sandbox.path("etc")).unwrap();
    let root = format!("--root={}", sandbox.path("").display());
    let users = run("systemd-sysusers", &[&root, "--dry-run", &repo("deploy/systemd/hipsweep.sysusers")]).exits(0);

    symlink(env!("CARGO_BIN_EXE_coordinator"), sandbox.path("coordinator")).unwrap();
    symlink(env!("CARGO_BIN_EXE_agent"), sandbox.path("agent")).unwrap();
    for name in ["hipsweep-coordinator.service", "hipsweep-agent.service"] {
        let unit = read_in_repo(&format!("deploy/systemd/{name}"));
        sandbox.write(name, unit.replace("/usr/local/bin/", &sandbox.path("").display().to_string()));
        // A misspelt key is only a warning.
        let verified = run("systemd-analyze", &["verify", &format!("./{name}")]).exits(0);
        assert!(!verified.stderr.contains("hipsweep"), "{}", verified.stderr);

        let value = |key| unit.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        assert_has(&users.stderr, &[&format!("user '{}'", value("User="))]);
        assert_flags_exist(&value("ExecStart=/usr/local/bin/").split(' ').collect::<Vec<_>>());
    }
}
