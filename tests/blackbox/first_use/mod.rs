//! What a new user meets first: the help, completions, `coordinator init` and `agent --check`.

mod check;
mod check_gpus;
mod help;
mod init;
mod manual;
mod slips;

use crate::support::{Ran, Sandbox, words};

/// For a check that must get past its compile. Compilers give way to all else, so other tests can starve them.
const PATIENT_CHECK: &str = "agent --check --check-timeout 600";

/// Runs a line that begins with the name of either binary.
fn run(sandbox: &Sandbox, line: &str) -> Ran {
    command(sandbox, &words(line)).output().unwrap().into()
}

fn command(sandbox: &Sandbox, line: &[&str]) -> std::process::Command {
    sandbox.command(std::path::Path::new(env!("CARGO_BIN_EXE_agent")).with_file_name(line[0]), &line[1..])
}

/// Asserts that a check printed these, whatever the spaces and line breaks between their words.
#[track_caller]
fn assert_found(check: &Ran, phrases: &[&str]) {
    crate::support::assert_has(&words(&check.stdout).join(" "), phrases);
}
