//! JSON reports and access files of format 1.

use super::assert_keeps_fixture;
use crate::cluster::{agent, serve};
use crate::support::{DOUBLING, Sandbox, read, read_in_repo, words};

fn copy_fixtures(sandbox: &Sandbox, folder: &str, names: &[&str]) {
    for name in names {
        sandbox.write(&format!("{folder}/{name}"), read_in_repo(&format!("tests/fixtures/format3/{name}")));
    }
}

#[test]
fn two_released_reports_compare_as_they_did() {
    let sandbox = Sandbox::new();
    copy_fixtures(&sandbox, ".", &["whole.json", "gated.json"]);
    let compared = sandbox.run(&words("compare whole.json gated.json --format json")).exits(1).json();
    assert_keeps_fixture(&compared, "format3/compared.json");
}

#[test]
fn released_access_files_let_an_agent_and_a_client_in() {
    let sandbox = DOUBLING.in_sandbox();
    copy_fixtures(&sandbox, "state", &["identity.json"]);
    copy_fixtures(&sandbox, "copied", &["agent.access", "client.access"]);
    let _serve = serve(&sandbox, "");
    let published: serde_json::Value = read(&sandbox, "state/agent.access").parse().unwrap();
    let dial = format!("--coordinator {}", published["address"].as_str().unwrap());
    let _agent = agent(&sandbox, &format!("--device 0 --access copied/agent.access {dial}"), &[]);
    let line = format!("sweep k.toml --samples 2 --format json --access copied/client.access {dial}");
    assert_eq!(sandbox.run(&words(&line)).all_pass().len(), 1);
}
