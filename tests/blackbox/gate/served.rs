//! A baseline on remote agents, and through a coordinator's death.

use rustix::process::Signal;

use super::baseline::{GATE, save};
use super::verdicts;
use crate::support::{Background, Ran, Sandbox, wait_until, with_sleep_clock, words};

const AGENT: &str = "--runtime cpu --device 0";

fn sweep(more: &str) -> String {
    format!("sweep kernel.toml --format json {} {more}", GATE.join(" "))
}

/// A kernel that, while the file `hold` is there, makes the file `held` and waits. Only a rerun runs it once it is old.
fn save_old(sandbox: &Sandbox) {
    let [hold, held] = ["hold", "held"].map(|name| sandbox.path(name));
    save(sandbox, &format!("[] {{ while (access({hold:?}, F_OK) == 0) link({hold:?}, {held:?}); return MODE; }}()"));
}

fn save_slower(sandbox: &Sandbox) {
    save(sandbox, "MODE == 1 ? 100 : MODE");
    sandbox.write("hold", "");
}

fn kill_in_a_rerun(sandbox: &Sandbox, coordinator: Background) {
    wait_until("a rerun has begun", || sandbox.path("held").exists());
    coordinator.signal(Signal::KILL);
    coordinator.end();
    std::fs::remove_file(sandbox.path("hold")).unwrap();
}

#[track_caller]
fn assert_caught(ran: &Ran) {
    assert_eq!(verdicts(ran), ["slower", "same", "same"]);
    assert_eq!(ran.cases()[0]["verdict_basis"], "rerun");
}

#[test]
fn serve_gates_a_detached_sweep_through_a_restart_and_compares_for_a_client() {
    let sandbox = with_sleep_clock();
    let (serve, _agent) = (sandbox.listen("serve"), sandbox.start_agent(AGENT));
    let client = |line: &str| sandbox.run(&words(&format!("{line} --state elsewhere --access state/client.access")));
    save_old(&sandbox);
    client(&sweep("--label main --out main.json")).exits(0);
    save_slower(&sandbox);
    let id = client(&sweep("--baseline main --label main --detach")).exits(0).stdout;
    wait_until("a rerun has begun", || sandbox.path("held").exists());
    client(&sweep(&format!("--baseline {id}"))).exits(2).says(&["has not ended"]);
    let other = client(&sweep("--baseline main --on none --detach")).exits(0).stdout;
    client(&format!("cancel {other}")).exits(0);
    kill_in_a_rerun(&sandbox, serve);

    let _serve = sandbox.listen("serve");
    assert_caught(&client(&format!("resume {id} --format json")).exits(1));
    for ran in [
        client(&format!("compare main.json {id} --threshold 400 --format json")),
        client(&sweep("--baseline main.json")),
    ] {
        assert_eq!(verdicts(&ran.exits(1)), ["slower", "same", "same"]);
    }
    client(&sweep("--baseline mian")).exits(2).says(&["no such file"]);
}

#[test]
fn a_suspect_is_unsure_until_a_resumed_sweep_has_rerun_it() {
    let sandbox = with_sleep_clock();
    save_old(&sandbox);
    sandbox.run(&words(&sweep("--label main --runtime cpu --device 0"))).exits(0);
    save_slower(&sandbox);
    let (listening, _agent) = (sandbox.listen(&sweep("--baseline main")), sandbox.start_agent(AGENT));
    kill_in_a_rerun(&sandbox, listening);

    let cases = sandbox.run(&words("report --format json")).cases();
    assert_eq!([&cases[0]["verdict"], &cases[0]["verdict_note"]], ["unsure", "not rerun yet"]);
    let resumed = sandbox.run(&words("resume --runtime cpu --device 0 --format json")).exits(1);
    assert_caught(&resumed);
    assert_eq!(resumed.cases()[0]["samples_us"], cases[0]["samples_us"]);
}
