//! The manual's page, from a log to a program that dispatches.

use crate::support::{Sandbox, assert_has, follow_page, read};

#[test]
fn the_pages_commands_go_from_a_log_to_a_checked_dispatcher() {
    let sandbox = Sandbox::new();
    let ran = follow_page(&sandbox, "docs/tasks/shipping.md", "--runtime cpu");
    assert_has(&ran.exits(0).says(&["kept", "3 shapes"]).stdout, &["M=2,N=128,K=96", "tuned: 2 cases (2 pass) on"]);
    assert_has(&read(&sandbox, "dispatch/dispatch.h"), &["{\"cpu\", 1, {16, 96, 128, \"rcr\"}"]);
}
