//! Compilers that are killed from outside, as the kernel does when memory runs out.

use crate::support::{DOUBLING, Kernel, Sandbox, assert_ends, edit, read, statuses, words};

/// Kills `victim` the first `times` times that a unit which holds `text` is compiled. Each kill adds a line to `kills`.
fn killing(text: &str, victim: &str, times: u32) -> Sandbox {
    let sandbox = Kernel { modes: 2, shapes: "{ N = { from = 1, to = 50, step = 1 } }", ..DOUBLING }.in_sandbox();
    edit(&sandbox, "k.toml", "defines = {}", "");
    let script = format!(
        "if {{ echo \"$*\"; cat unit.cpp; }} 2>&1 | grep -q -e '{text}' && [ $(wc -l < \"$KILLS\") -lt {times} ]; then
           echo >> \"$KILLS\"; {victim}
         fi
         exec c++ \"$@\""
    );
    sandbox.write("wrapper.sh", script);
    sandbox.write("kills", "");
    let [wrapper, kills, cache] = ["wrapper.sh", "kills", "cache"].map(|name| sandbox.path(name));
    sandbox.with("CXX", format!("sh {}", wrapper.display())).with("KILLS", kills).with("HIPSWEEP_CACHE_DIR", cache)
}

fn kills(sandbox: &Sandbox) -> usize {
    read(sandbox, "kills").lines().count()
}

const DRIVER: &str = "kill -KILL $$";

#[test]
fn a_compile_that_is_killed_once_costs_no_case_whichever_of_its_processes_dies() {
    let inner = "echo 'c++: fatal error: Killed signal terminated program cc1plus' >&2; exit 1";
    for victim in [DRIVER, "kill -KILL $PPID", inner] {
        let sandbox = killing("define MODE 1", victim, 1);
        let cases = sandbox.run(&words("build k.toml --arch cpu --format json")).exits(0).cases();
        assert_eq!((statuses(&cases), kills(&sandbox)), (vec!["built"; 100], 1), "{victim}");
    }
}

#[test]
fn an_agent_survives_a_kill_while_it_starts() {
    for text in ["--version", "all.hip"] {
        let sandbox = killing(text, DRIVER, 2);
        assert_eq!(sandbox.sweep(&words("k.toml --device 0 --shape 1")).all_pass().len(), 2);
        assert_eq!(kills(&sandbox), 2, "{text}");
    }
}

#[test]
fn a_compile_that_is_always_killed_says_so_and_costs_no_device() {
    let sandbox = killing("define MODE 1", DRIVER, 1000);
    let ran = sandbox.sweep(&words("k.toml --device 0,1")).exits(1);
    assert_eq!(statuses(&ran.cases()), ["pass", "compile_error"].repeat(50));
    assert_ends(&ran.cases()[1], "compile_error", &["was killed 4 times", "memory"]);
    assert!(ran.json()["devices"].as_array().unwrap().iter().all(|device| device["set_aside"].is_null()));
    assert_eq!(kills(&sandbox), 4);
}

#[test]
fn a_programs_build_that_is_killed_is_run_again() {
    let sandbox = killing("--version", DRIVER, 1);
    let script = "[ -s \"$KILLS\" ] || { echo >> \"$KILLS\"; kill -KILL $$; }\necho 'echo Perf: 5 us' > made";
    sandbox.write("build.sh", script);
    sandbox.write("s.toml", "[[bench]]\nfiles = ['build.sh']\nbuild = ['sh', 'build.sh']\ncommand = ['sh', 'made']");
    let sandbox = sandbox.with("CXX", "c++");
    assert_eq!(sandbox.sweep(&["s.toml"]).exits(0).cases()[0]["median_us"], 5.0);
    assert_eq!(kills(&sandbox), 1);
}
