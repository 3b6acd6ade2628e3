//! What newcomers get wrong, and what they are then told.

use super::run;
use crate::support::{DOUBLING, Sandbox, read};

#[test]
fn a_source_in_place_of_its_manifest_is_named_as_such() {
    run(&DOUBLING.in_sandbox(), "coordinator sweep k.hip").exits(2).says(&["error: k.hip is source code", "init"]);
}

#[test]
fn a_file_whose_ending_is_overridden_is_pointed_out() {
    let sandbox = DOUBLING.in_sandbox();
    let plan = |file| run(&sandbox, &format!("coordinator plan k.toml --format json --out {file}")).exits(0).stderr;
    assert!(plan("x.csv").contains("x.csv will hold json") && !plan("x.json").contains("will hold"));
}

#[test]
fn a_build_names_no_sweep_and_resuming_a_finished_one_says_that_nothing_ran() {
    let sandbox = DOUBLING.in_sandbox();
    run(&sandbox, "coordinator build k.toml --arch cpu").exits(0).says(&["k: 1 case\n"]);
    sandbox.sweep(&["k.toml"]).exits(0);
    run(&sandbox, "coordinator resume").exits(0).says(&["was done already"]);
}

#[test]
fn a_local_sweep_can_be_found_beside_a_copied_access_file() {
    let (site, sandbox) = (Sandbox::new(), DOUBLING.in_sandbox());
    run(&site, "coordinator access --advertise 127.0.0.1:1").exits(0);
    sandbox.write("state/client.access", read(&site, "state/client.access"));
    let ran = sandbox.sweep(&["k.toml"]).exits(0).says(&["--local"]);
    assert_eq!(run(&sandbox, "coordinator report --local --format json").exits(0).cases(), ran.cases());
}
