//! Shipping and building.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use super::{agent, assert_times, assert_untimed, listening, logged, sandbox, sweep, with_program};
use crate::support::{Sandbox, column, edit, files_in, read_in_repo, repo, statuses, words};

/// Each build makes a program that prints its tile as its time.
fn tiled() -> Sandbox {
    let script = r#"echo "build $1 $FOR_ALL $FOR_RUNS" >> "$LOG"; [ $1 != 0 ] || { echo 'k.cpp:3: error: no tile'; seq 9; exit 2; }
        [ ! -e made ] && sleep 0.1 && printf '#!/bin/sh\n[ ! -e ran ] && touch ran && echo "Perf: %s us"' $1 > made && chmod +x made"#;
    let keys = "files = ['run.sh']
        build = [['./run.sh', '{{ TILE }}'], ['mv', 'made', 'app']]
        build_params = ['TILE']
        command = ['./app', '{{ N }}', '{{ SPLIT }}']
        env = { FOR_ALL = 't{{ TILE }}', FOR_RUNS = '{{ N }}' }
        params = { TILE = [8, 16], SPLIT = [1, 2] }
        shapes = { N = [1, 2, 3] }
        repeats = 1
        warmup = 0";
    with_program(script, keys)
}

#[track_caller]
fn assert_built_once_each(sandbox: &Sandbox, cases: &[serde_json::Value]) {
    assert_eq!(cases.len(), 12);
    cases.iter().for_each(|case| assert_times(case, &[case["params"]["TILE"].as_f64().unwrap()]));
    let mut builds = logged(sandbox);
    builds.sort();
    assert_eq!(builds, ["build 16 t16 ", "build 8 t8 "]);
}

#[test]
fn a_build_runs_once_for_each_value_of_its_params_and_leaves_nothing_behind() {
    let sandbox = tiled().with("HIPSWEEP_CACHE_DIR", "cache");
    for _ in 0..2 {
        sandbox.write("log", "");
        assert_built_once_each(&sandbox, &sweep(&sandbox, "--jobs 4").exits(0).cases());
        assert_eq!(files_in(&sandbox, "cache/programs"), [sandbox.path("cache/programs/lock")]);
        assert!(files_in(&sandbox, "tmp").is_empty());
    }
}

#[test]
fn agents_on_one_node_share_their_builds() {
    let sandbox = tiled();
    let sweep = listening(&sandbox, "--wait-for 2");
    let _agents = ["0", "1"].map(|device| agent(&sandbox, device));
    assert_built_once_each(&sandbox, &sweep.end().exits(0).cases());
}

#[test]
fn a_failed_build_costs_only_its_own_cases_and_is_not_repeated() {
    let sandbox = tiled();
    let cases = sweep(&sandbox, "--set TILE=0,8 --shape 1").exits(1).cases();
    assert_eq!(statuses(&cases), ["compile_error", "compile_error", "pass", "pass"]);
    assert_untimed(&cases[0], "compile_error", &["exited with status 2", "k.cpp:3: error: no tile"]);
    assert_eq!(cases[0]["command"], "FOR_ALL=t0 ./run.sh 0");
    assert_eq!(logged(&sandbox).len(), 2);
}

#[test]
fn build_runs_the_builds_and_no_more() {
    let sandbox = tiled();
    edit(&sandbox, "sweep.toml", "'./app'", "'./absent'");
    let cases = sandbox.run(&words("build sweep.toml --arch cpu --format json")).exits(0).cases();
    assert_eq!(statuses(&cases), ["built"; 12]);
    assert_eq!(logged(&sandbox).len(), 2);
}

#[test]
fn folders_arrive_with_their_executables_and_without_secrets() {
    let sandbox = sandbox();
    let script = "#!/bin/sh\nfind .. -mindepth 1 ! -type d >> $LOG; ls -d tools/empty && [ tools/bin/helper -ot tools/data ] && tools/bin/helper";
    sandbox.write("project/run", script);
    sandbox.write("project/tools/bin/helper", "#!/bin/sh\necho Perf: $(cat ../common/time) us");
    std::fs::set_permissions(sandbox.path("project/tools/bin/helper"), Permissions::from_mode(0o755)).unwrap();
    std::fs::create_dir(sandbox.path("project/tools/empty")).unwrap();
    std::os::unix::fs::symlink("nowhere", sandbox.path("project/tools/dangling")).unwrap();
    for path in ["common/time", "project/tools/data", "project/tools/.git/HEAD", "project/tools/state/agent.access"] {
        sandbox.write(path, "42");
    }
    sandbox.write(
        "project/s.toml",
        "[[bench]]\nfiles = ['tools/', '../common']\ncommand = ['./run']\nrepeats = 1\nwarmup = 0",
    );
    assert_times(&sandbox.sweep_on("cpu", &["project/s.toml"]).exits(0).cases()[0], &[42.0]);
    let mut names: Vec<_> = logged(&sandbox).iter().map(|path| path.rsplit('/').next().unwrap().to_owned()).collect();
    names.sort();
    assert_eq!(names, ["data", "helper", "run", "time"]);
}

#[test]
fn a_program_that_cannot_start_says_why() {
    let keys = "command = ['{{ path }}']\nfiles = ['run.sh', 'dos.sh']\nshapes = { path = ['./absent', './dos.sh'] }";
    let sandbox = with_program("", keys);
    sandbox.write("dos.sh", "#!/bin/sh\r\n");
    std::fs::set_permissions(sandbox.path("dos.sh"), Permissions::from_mode(0o755)).unwrap();
    let cases = sweep(&sandbox, "").exits(1).cases();
    assert_untimed(&cases[0], "failed", &["`./absent`", "`files`"]);
    assert_untimed(&cases[1], "failed", &["`./dos.sh`", "CRLF"]);
}

#[test]
fn each_tile_of_the_ck_style_example_is_its_own_program() {
    let cases = sandbox().sweep(&[&repo("examples/ck_style/sweep.toml")]).exits(0).cases();
    assert_eq!(column(&cases, "status"), [&["pass"; 6][..], &["skipped"; 2]].concat());
    for case in &cases[..6] {
        let instance = format!("HostGemm<{}, {}, 32>", case["params"]["tile_m"], case["params"]["tile_n"]);
        assert!(case["tags"]["instance"] == instance && case["checked"] == true && case["tflops"].is_f64(), "{case}");
    }
}

#[test]
fn the_first_example_of_the_page_runs() {
    let (sandbox, page) = (sandbox(), read_in_repo("docs/reference/programs.md"));
    sandbox.write("sweep.toml", page.split("```").nth(1).unwrap().strip_prefix("toml").unwrap());
    sandbox.write("sum.cpp", std::fs::read(repo("examples/program/sum.cpp")).unwrap());
    assert_eq!(sweep(&sandbox, "--samples 1 --limit 1").all_pass().len(), 2);
}
