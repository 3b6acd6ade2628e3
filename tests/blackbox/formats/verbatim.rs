//! A program is given its values as they were typed.

use super::{own_cases, read};
use crate::support::Sandbox;

const TYPED: [&str; 9] = ["6.1", "6.10", "007", "2024_01", "1234e56", "1e-7", "0x10", "2X3", "99999999999999999999"];

/// The argument and the variable that each run was given, which must be equal, in order of text.
fn given(keys: &str, list: &str, flags: &[&str]) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("list.csv", list);
    let script = format!(r#"[ "$0" = "$V" ] && echo "$0" >> {}; echo Perf: 1 ms"#, sandbox.path("log").display());
    let command = format!("command = ['sh', '-c', '{script}', '{{{{ v }}}}']\nenv = {{ V = '{{{{ v }}}}' }}");
    sandbox.write("sweep.toml", format!("[[bench]]\n{command}\nrepeats = 1\nwarmup = 0\n{keys}"));
    sandbox.sweep(&[&["sweep.toml"], flags].concat()).exits(0);
    sorted(read(&sandbox, "log").lines())
}

fn sorted<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    Vec::from_iter(texts.into_iter().map(String::from).collect::<std::collections::BTreeSet<_>>())
}

#[test]
fn text_reaches_a_program_from_a_sweep_file_a_flag_or_a_list() {
    let quoted = [&TYPED[..], &[" a "]].concat();
    assert_eq!(given(&format!("params = {{ v = {quoted:?} }}"), "", &[]), sorted(quoted));
    assert_eq!(given(&format!("shapes = {{ v = {TYPED:?} }}"), "", &[]), sorted(TYPED));
    assert_eq!(given("params = { v = 1 }", "", &["--set", &format!("v={}", TYPED.join(","))]), sorted(TYPED));
    let list = format!("n,v\n1,{}\n", TYPED.join("\n1,"));
    assert_eq!(given("shapes = { n = 1, v = ['6.1', 'a'] }", &list, &["--shapes", "list.csv"]), sorted(TYPED));
    assert_eq!(given("shapes = 'list.csv'", "v,by\n007,a\n6.10,b\n64.0,c\n", &[]), ["007", "6.10", "64"]);
}

#[test]
fn a_kernels_values_and_an_ffts_sizes_are_still_numbers() {
    let sandbox = Sandbox::new();
    let client = "command = ['/bin/true']\noutput = 'rocfft-bench'\nshapes = { length = '8 X 4' }";
    sandbox.write(
        "sweep.toml",
        format!("[[bench]]\nkernel = 'silu'\nshapes = {{ B = '007', H = '1_024' }}\n[[bench]]\n{client}"),
    );
    let cases = own_cases(sandbox.run(&["plan", "sweep.toml", "--limit", "1", "--format", "json"]));
    assert_eq!(cases[0]["shape"], serde_json::json!({ "B": 7, "H": 1024 }));
    assert_eq!(cases[1]["shape"]["length"], serde_json::json!([8, 4]));
}
