//! Tokens, their rotation, and a site's own certificate.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::*;
use crate::support::{assert_has, contents, processes_in, read};

#[test]
fn an_agents_token_can_neither_submit_nor_read() {
    let sandbox = DOUBLING.in_sandbox();
    let _serve = serve(&sandbox, "");
    let id = detach(&sandbox, "");
    for line in ["sweep k.toml", "list", "status", "report", "devices", &format!("cancel {id}"), "resume"] {
        let ran = sandbox.run(&words(&format!("{line} --access state/agent.access"))).exits(3);
        assert_eq!(ran.says(&["refused", "client.access"]).stdout, "");
    }
    assert_eq!(sandbox.run(&words("list --format json")).json()["sweeps"].as_array().unwrap().len(), 1);
    assert_eq!(status(&sandbox, &id)["state"], "queued");
}

#[test]
fn a_rotation_locks_out_old_copies_at_once_and_a_running_sweep_goes_on() {
    let sandbox = LOGGING.in_sandbox();
    let mut serve = serve(&sandbox, "");
    ["agent", "client"]
        .iter()
        .for_each(|kind| sandbox.write(&format!("old.{kind}"), read(&sandbox, &format!("state/{kind}.access"))));
    let _sharing = agent(&sandbox, "--device 0", &[("STALL_FROM", "10")]);
    let id = detach(&sandbox, "");
    sandbox.wait_for_a_stall();

    sandbox.run(&words("access --rotate client")).exits(0);
    serve.wait_to_say("took up the new");
    sandbox.run(&words("list --access old.client")).exits(3).says(&["refused"]);
    assert_eq!(read(&sandbox, "old.agent"), read(&sandbox, "state/agent.access"));
    wait_for_devices(&sandbox, 1);
    sandbox.write("go", "");
    assert_all_passed(&finished(&sandbox, &id), 40);
    assert_eq!(reruns(&sandbox), 0);

    let mut copied = agent(&sandbox, "--device 1 --access old.agent", &[]);
    wait_for_devices(&sandbox, 2);
    sandbox.run(&words("access --rotate agent")).exits(0);
    copied.wait_to_say("refused");
    wait_for_devices(&sandbox, 1);
    sandbox.write("old.agent", read(&sandbox, "state/agent.access"));
    wait_for_devices(&sandbox, 2);
    let before = access(&sandbox, "agent.access");
    sandbox.run(&words("access --rotate")).exits(0);
    let after = access(&sandbox, "agent.access");
    assert!(before.certificate != after.certificate && before.token != after.token && before.address == after.address);
    for file in ["agent.access", "client.access", "metrics.token", "identity.json"] {
        assert_eq!(sandbox.path(&format!("state/{file}")).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn an_agent_that_has_been_accepted_waits_out_a_half_copied_access_file() {
    let sandbox = DOUBLING.in_sandbox();
    let _serve = serve(&sandbox, "");
    let whole = read(&sandbox, "state/agent.access");
    sandbox.write("copy.access", &whole);
    let mut accepted = agent(&sandbox, "--device 0 --access copy.access", &[]);
    accepted.wait_to_say("connected");

    sandbox.write("copy.access", &whole[..whole.len() / 2]);
    sandbox.run(&words("access --rotate agent")).exits(0);
    accepted.wait_to_say("copy.access is not a file that hipsweep wrote");
    wait_for_devices(&sandbox, 0);
    agent(&sandbox, "--device 1 --access copy.access", &[]).end().exits(2);
    assert!(!accepted.has_ended(), "{}", accepted.said());
    sandbox.write("copy.access", read(&sandbox, "state/agent.access"));
    assert_all_passed(&finished(&sandbox, &detach(&sandbox, "")), 1);
}

#[test]
fn a_sites_certificate_works_under_any_name_and_its_key_stays_out_of_the_access_files() {
    let sandbox = DOUBLING.in_sandbox();
    let [own, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["bench.example.com".into()]).unwrap());
    sandbox.write("both.pem", (own.signing_key.serialize_pem() + &own.cert.pem()).replace('\n', "\r\n"));
    sandbox.write("other.key", other.signing_key.serialize_pem());
    sandbox.run(&words("access --certificate both.pem --key other.key")).exits(2).says(&["does not go with"]);
    sandbox.run(&words("access --certificate other.key --key other.key")).exits(2).says(&["certificate is not in PEM"]);

    let _serve = serve(&sandbox, "--certificate both.pem --key both.pem");
    let published = access(&sandbox, "agent.access");
    assert_eq!(published.certificate.replace('\r', ""), own.cert.pem());
    let by_name = format!("--coordinator {}", published.address.replace("127.0.0.1", "localhost"));
    let _agent = agent(&sandbox, &format!("--device 0 {by_name}"), &[]);
    sandbox.run(&words(&format!("sweep k.toml --samples 2 --format json {by_name}"))).all_pass();
    sandbox.run(&words("access --rotate")).exits(0);
    assert_eq!(access(&sandbox, "agent.access").certificate, published.certificate);
}

#[test]
fn no_token_is_in_a_log_a_command_line_an_environment_or_a_report() {
    let sandbox = LOGGING.in_sandbox().with("HIPSWEEP_LOG", "trace");
    let (serve, agent) = (serve(&sandbox, ""), agent(&sandbox, "--device 0", &[("STALL_FROM", "1")]));
    let follower = sandbox.start("sweep k.toml --shape 1 --format json");
    sandbox.wait_for_a_stall();
    let shown = |process: &PathBuf| contents(process, "cmdline") + &contents(process, "environ");
    let mut seen: String = processes_in(&sandbox).iter().map(shown).collect();
    assert_has(&seen, &["--as-worker", "STALL_FROM"]);
    sandbox.write("go", "");
    let ran = follower.end().exits(0);
    seen += &[ran.stdout, ran.stderr, serve.said(), agent.said()].concat();
    assert!(["agent.access", "client.access"].iter().all(|file| !seen.contains(&access(&sandbox, file).token)));
}
