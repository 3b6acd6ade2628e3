//! `agent --check` on the CPU, and what it says of folders and coordinators.

use serde_json::Value as Json;

use super::{PATIENT_CHECK, assert_found, run};
use crate::support::{Sandbox, files_in, read, wait_until, without_gpus};

/// The self-test then ends at once.
fn without_a_compiler() -> Sandbox {
    Sandbox::new().with("CXX", "no-such-compiler")
}

#[test]
fn a_sound_machine_passes_with_no_coordinator_and_is_left_as_it_was() {
    let sandbox = Sandbox::new().with("AMD_API_KEY", "secret").with("HIP_LAUNCH_BLOCKING", "1");
    let check = run(&sandbox, &format!("{PATIENT_CHECK} --runtime cpu --device 3")).exits(0);
    assert_found(
        &check,
        &[
            concat!("hipsweep ", env!("CARGO_PKG_VERSION")),
            "WARN set HIP_LAUNCH_BLOCKING=1",
            "Self-test of cpu device 3",
            "ok right kernel passes its check, and takes",
            "ok wrong kernel is caught: `out`: 1 of 65536 elements are wrong; the worst is out[65535]",
            "a local sweep needs none",
            "Usable. Next: coordinator sweep quick --runtime cpu --device 3",
        ],
    );
    assert!(["FAIL", "secret", "Runtime hip", "\x1b"].iter().all(|text| !check.stdout.contains(text)), "{check:?}");
    assert!(files_in(&sandbox, "tmp").is_empty() && !sandbox.path("state").exists());
}

#[test]
fn with_no_gpu_and_bad_folders_it_goes_on_to_show_that_the_cpu_works() {
    let sandbox = without_gpus().with("HIPSWEEP_CACHE_DIR", "file/cache");
    sandbox.write("file", "");
    assert_found(
        &run(&sandbox.with("HIPSWEEP_LOCK_DIR", "file"), PATIENT_CHECK).exits(3),
        &[
            "WARN cache cannot write in",
            "WARN GPU locks cannot write in",
            "Runtime hip",
            "Runtime cuda",
            "no GPU was found. `--runtime cpu` works, but",
        ],
    );
}

#[test]
fn it_goes_on_without_a_temporary_folder_and_does_not_say_that_a_cpu_with_no_compiler_works() {
    let check = run(&without_gpus().with("CXX", "no-such-compiler").with("TMPDIR", "gone"), "agent --check").exits(3);
    assert_found(&check, &["FAIL temporary cannot write in gone", "or set TMPDIR"]);
    assert_found(&check, &["FAIL compiler cannot run `no-such-compiler`", "fix: install g++", "the CPU failed"]);
}

#[test]
fn a_coordinator_is_asked_without_joining_it_and_no_token_is_printed() {
    let sandbox = without_a_compiler();
    let serve = sandbox.start("serve --listen 127.0.0.1:0");
    wait_until("the access file is written", || sandbox.path("state/agent.access").exists());
    let files = ["state/agent.access", "state/client.access"].map(|name| read(&sandbox, name));
    let tokens = files.each_ref().map(|file| file.parse::<Json>().unwrap()["token"].as_str().unwrap().to_owned());
    sandbox.write("cut.access", &files[0][..files[0].len() / 2]);
    let finds = |flags: &str, phrases: &[&str]| {
        let check = run(&sandbox, &format!("agent --check --runtime cpu --device 0 {flags}")).exits(3);
        assert_found(&check, phrases);
        assert!(tokens.iter().all(|token| !format!("{check:?}").contains(token)));
    };
    finds("", &["ok coordinator 127.0.0.1:", "accepts the token"]);
    finds("--access state/client.access", &["FAIL coordinator", "refuses this agent", "fix: copy agent.access"]);
    finds("--access cut.access", &["FAIL access file cut.access is not a file that hipsweep wrote"]);
    finds("--access none.access", &["FAIL access file none.access"]);
    drop(serve);
    finds("", &["WARN coordinator cannot reach 127.0.0.1:", "fix: start `coordinator serve`"]);
}
