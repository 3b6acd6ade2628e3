//! Progress on a terminal.

use std::fs::File;
use std::io::Read;
use std::process::Stdio;

use rustix::pty::{OpenptFlags, grantpt, ioctl_tiocgptpeer, openpt, unlockpt};

use crate::support::{Sandbox, assert_has, repo};

#[test]
fn a_terminal_gets_a_bar_with_counts_that_is_redrawn_in_place() {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let terminal = openpt(flags).unwrap();
    grantpt(&terminal).and(unlockpt(&terminal)).unwrap();
    let sandbox = Sandbox::new().with("TERM", "xterm");
    let mut sweep = sandbox
        .coordinator(&["sweep", &repo("examples/saxpy/sweep.toml"), "--runtime", "cpu", "--samples", "2"])
        .stdout(Stdio::null())
        .stderr(ioctl_tiocgptpeer(&terminal, flags).unwrap())
        .spawn()
        .unwrap();

    let mut shown = Vec::new();
    // Linux ends the reading with an error once the last writer has gone.
    File::from(terminal).read_to_end(&mut shown).unwrap_err();
    assert!(sweep.wait().unwrap().success());
    assert_has(&String::from_utf8_lossy(&shown), &["░", "/20 cases", "\r\x1b[2K"]);
}
