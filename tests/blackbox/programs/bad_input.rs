//! Mistakes in a program's bench or a task's config are named, with their lines, before anything runs.

use super::{sandbox, with_program};
use crate::support::read_in_repo;

#[test]
fn each_mistake_in_a_bench_is_refused_at_its_line() {
    let output = |keys: &str| format!("output = {{ {keys} }}");
    for (key, phrase) in [
        ("fils = ['run.sh']", "did you mean `files`"),
        ("kernel = 'silu'", "does not apply"),
        ("files = ['absent.cpp']", "cannot read absent.cpp"),
        ("files = ['/dev/null']", "neither a file nor a folder"),
        ("files = ['huge']", "256 MiB"),
        ("build = 'make all'", "list of words"),
        ("build = []", "list of words"),
        ("build = ['make', 'TILE={{ TILE }}']", "`build_params` must name it"),
        ("build_params = ['TILE']", "without a `build`"),
        ("build_params = ['TILLE']\nbuild = ['make']", "did you mean `TILE`"),
        ("env = { A = '{{ TILEE }}' }", "did you mean `TILE`"),
        ("env = { HIP_VISIBLE_DEVICES = 1 }", "--device"),
        ("env = { 'A=B' = 1 }", "variable's name"),
        (r#"env = { A = "\u0000" }"#, "NUL"),
        ("repeats = 0", "from 1 to 10000"),
        ("warmup = 'many'", "from 0 to 10000"),
        ("output = 'rocfft_bench'", "did you mean `rocfft-bench`"),
        (&output("time = '(', unit = 'us'"), "not a valid pattern"),
        (&output("time = 'took', unit = 'us'"), "brackets"),
        (&output("time = 't(.)', unit = 'us', pass = 'a|'"), "matches anything"),
        (&output("time = 't(.)', unit = 'msec'"), "unknown unit"),
        (&output("time = 't(.)'"), "`unit` is missing"),
    ] {
        let sandbox = with_program("", &format!("command = ['./run.sh']\nparams = {{ TILE = 1 }}\n{key}"));
        std::fs::File::create(sandbox.path("huge")).unwrap().set_len(257 << 20).unwrap();
        sandbox.run(&["plan", "sweep.toml"]).exits(2).says(&["sweep.toml:4: ", phrase]);
    }
    for (keys, phrase) in [
        ("name = 'neither'", "a `kernel` or a `command`"),
        ("command = './run.sh --fast'", "list of words"),
        ("command = ['./run.sh', '-b', 8]\noutput = 'rocfft-bench'", "set its `batch`"),
        (
            "command = ['./run.sh']\noutput = 'rocfft-bench'\nshapes = { length = 8, place = 'ot' }",
            "did you mean `out`",
        ),
    ] {
        with_program("", keys).run(&["plan", "sweep.toml"]).exits(2).says(&["sweep.toml:", phrase]);
    }
}

#[test]
fn every_key_of_an_output_table_is_documented() {
    let refusal =
        with_program("", "command = ['a']\noutput = { zzzzzzzzzzzz = 1 }").run(&["plan", "sweep.toml"]).stderr;
    let page = read_in_repo("docs/reference/programs.md");
    let keys = refusal.split_once("expected one of ").unwrap().1.lines().next().unwrap();
    keys.split(", ").for_each(|key| assert!(page.contains(&format!("| `{key}` |")), "{key}"));
}

#[test]
fn each_mistake_in_a_task_is_refused() {
    let laughs = (1..30).fold("a0: &a0 [x]\n".to_owned(), |text, level| {
        format!("{text}a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1)
    });
    for (config, phrases) in [
        ("task_type: hip2hip\nperformance_command: [a\nb: c: d", ["config.yaml:3", "not valid YAML"]),
        ("performance_comand: [a]", ["config.yaml", "did you mean `performance_command`"]),
        ("", ["config.yaml", "needs a `performance_command`"]),
        ("task_type: x\nperformance_command:\n- echo Performance: 1 ms", ["config.yaml:2", "quotes"]),
        ("performance_command: [a]\ncompile_timeout: soon", ["config.yaml:2", "seconds"]),
        (&laughs, ["config.yaml", "not valid YAML"]),
        (&"[".repeat(100_000), ["config.yaml", "not valid YAML"]),
    ] {
        let sandbox = sandbox();
        sandbox.write("task/config.yaml", config);
        sandbox.run(&["plan", "task"]).exits(2).says(&phrases);
    }
}
