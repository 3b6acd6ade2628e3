//! The manual's page, from a log to a program that dispatches.

use crate::support::{Ran, Sandbox, assert_has, read, read_in_repo, repo};

#[test]
fn the_pages_commands_go_from_a_log_to_a_checked_dispatcher() {
    let (sandbox, page) = (Sandbox::new(), read_in_repo("docs/shipping.md"));
    let commands = page.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let commands = commands
        .replace("examples/", &repo("examples/"))
        .replace("coordinator sweep", "coordinator sweep --runtime cpu");
    let script = format!("set -e; coordinator() {{ \"$0\" \"$@\"; }}\n{commands}");
    let ran = Ran::from(sandbox.command("sh", &["-c", &script, env!("CARGO_BIN_EXE_coordinator")]).output().unwrap());
    assert_has(&ran.exits(0).says(&["kept", "3 shapes"]).stdout, &["M=2,N=128,K=96", "tuned: 2 cases (2 pass) on"]);
    assert_has(&read(&sandbox, "dispatch/dispatch.h"), &["{\"cpu\", 1, {16, 96, 128, \"rcr\"}"]);
}
