//! `replay`.

use crate::support::rocm::{dispatches, installed, with_stand_in};
use crate::support::{Background, DOUBLING, Kernel, Sandbox, assert_has, files_in, read, words};

#[test]
fn a_stored_case_runs_once_in_the_commands_own_process() {
    let preamble = "#include <stdio.h>\n#include <unistd.h>";
    let body = "if (mode) fprintf(stderr, \"mode %d of %lld in %d\\n\", mode, n, getpid()); EACH out[i] = (mode == 2 ? 3 : 2) * x[i];";
    let sandbox = Kernel { preamble, body, modes: 3, shapes: "{ N = [100, 200] }", ..DOUBLING }.in_sandbox();
    let cases = sandbox.sweep(&["k.toml"]).exits(1).cases();
    std::fs::remove_file(sandbox.path("k.hip")).unwrap();
    let replay = Background::start(&mut sandbox.coordinator(&words("replay --case k MODE=1 N=200")));
    let line = format!("mode 1 of 200 in {}\n", replay.id());
    let ran = replay.end().exits(0);
    assert!(ran.stderr.matches(&line).count() == 1 && ran.stdout.contains("its output is right"), "{ran:?}");
    let wrong = sandbox.run(&words("replay --case MODE=2")).exits(1).says(&["2 cases fit"]);
    assert_has(&wrong.stdout, &[cases[2]["reason"].as_str().unwrap()]);
    sandbox.run(&["replay"]).exits(0).says(&["on N=100, stored as pass"]);
    sandbox.run(&words("replay --case MODE=7")).exits(2).says(&["no such case"]);
    assert_eq!(files_in(&sandbox, "tmp").len(), 0);
}

#[test]
fn an_audits_failure_is_repeated_from_a_server_too() {
    let preamble = "__device__ float kept[100];";
    let body = "EACH out[i] = mode == 1 && kept[i] ? kept[i] : kept[i] = 2 * x[i]; if (mode == 2) out[-1500] = 0;";
    let sandbox = Kernel { preamble, body, modes: 3, ..DOUBLING }.in_sandbox();
    let cases = sandbox.sweep(&words("k.toml --audit all")).exits(1).cases();
    assert!(cases[1]["audit_seed"].is_u64(), "{}", cases[1]);
    let _serve = sandbox.listen("serve");
    assert_has(
        &sandbox.run(&words("replay --case MODE=1")).exits(1).stdout,
        &["its output is right", cases[1]["reason"].as_str().unwrap()],
    );
    assert_has(&sandbox.run(&words("replay --case MODE=2")).exits(1).stdout, &["out[-1500]"]);
    assert_has(
        &sandbox.run(&words("replay --case MODE=0 --audit")).exits(0).stdout,
        &["230 launches are right", "unmapped"],
    );
    assert_has(&sandbox.run(&words("explain --case MODE=2")).exits(0).stdout, &["the winner: k MODE=0", "out[-1500]"]);
}

#[test]
fn on_a_gpu_there_are_two_plain_launches_and_the_second_has_no_guards() {
    let Some(sandbox) = with_stand_in() else { return };
    Kernel { reference: "", ..DOUBLING }.write(&sandbox);
    sandbox.sweep_on("hip", &words("k.toml --samples 3 --device 0")).exits(0);
    sandbox.write("standin.log", "");
    assert_has(&sandbox.run(&words("replay --device 1")).exits(0).stdout, &["on device 1", "NOT CHECKED", "no guards"]);
    assert_eq!(dispatches(&sandbox, "k").len(), 2);
}

#[test]
fn a_program_and_a_python_bench_replay_too() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.toml",
        "[[bench]]\ncommand = ['sh', '-c', 'echo Perf: {{ T }} ms']\nparams = { T = [1, 2] }\nrepeats = 1",
    );
    sandbox.sweep(&["s.toml"]).exits(0);
    assert_has(&sandbox.run(&words("replay --case T=2")).exits(0).stdout, &["\nPerf: 2 ms\n"]);

    let Some(python) = installed("HIPSWEEP_TEST_TORCH") else { return };
    let sandbox = sandbox.with("HIPSWEEP_PYTHON", python.join("python"));
    let bench = "import os, numpy, hipsweep
@hipsweep.bench(inputs=lambda N: numpy.random.rand(N), reference=lambda x: x + x, shapes={'N': 8}, params={'BY': [2, 3]})
def double(x, BY):
    open('process', 'w').write(str(os.getpid()))
    return BY * x";
    sandbox.write("k.py", bench.replace("'process'", &format!("{:?}", sandbox.path("process"))));
    sandbox.sweep(&["k.py"]).exits(1);
    let replay = Background::start(&mut sandbox.coordinator(&words("replay --case BY=3")));
    let id = replay.id();
    assert_has(&replay.end().exits(1).stdout, &["elements are wrong"]);
    assert_eq!(read(&sandbox, "process"), id.to_string());
    sandbox.run(&["replay"]).exits(0);
    assert_eq!(files_in(&sandbox, "tmp").len(), 0);
}
