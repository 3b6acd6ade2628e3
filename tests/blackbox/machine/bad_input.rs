//! Mistakes are refused with their place, before anything runs; other editors' habits are not mistakes.

use crate::support::{DOUBLING, Sandbox, edit, read, words};

/// Makes one edit to a good manifest, and expects to be pointed at its line.
#[track_caller]
fn assert_refused(old: &str, new: &str, phrases: &[&str]) {
    let sandbox = DOUBLING.in_sandbox();
    let line = 1 + read(&sandbox, "k.toml").lines().position(|line| line.contains(old)).unwrap();
    edit(&sandbox, "k.toml", old, new);
    let ran = sandbox.sweep(&["k.toml"]).exits(2).says(&[&format!("k.toml:{line}:")]).says(phrases);
    assert!(ran.stdout.is_empty() && !sandbox.path("state").exists());
}

#[test]
fn a_misspelt_key_or_word_gets_its_line_and_a_suggestion() {
    assert_refused("sizes =", "sises =", &["did you mean `sizes`"]);
    assert_refused("uniform", "unifrom", &["did you mean `uniform`"]);
    assert_refused("\"output\"", "\"ouput\"", &["did you mean `output`"]);
    assert_refused("\"i64\"", "\"i46\"", &["i46", "did you mean"]);
}

#[test]
fn an_unknown_name_is_refused_even_where_it_would_never_be_evaluated() {
    assert_refused("defines = {}", "require = [\"true or MOED\"]", &["did you mean `MODE`"]);
    assert_refused("defines = {}", "require = [\"device.warpsize > 0\"]", &["warp_size"]);
}

#[test]
fn an_impossible_value_gets_its_line() {
    assert_refused("[1.0, 2.0]", "[2.0, 1.0]", &["empty"]);
    assert_refused("value = \"N\"", "value = \"N / 3\"", &["does not fit i64"]);
    assert_refused("value = \"N\"", "value = \"N // (N - 100)\"", &["N - 100"]);
    assert_refused("value = \"MODE\"", "value = 2147483648", &["does not fit i32"]);
    assert_refused("\"output\", len = \"N\"", "\"output\", len = \"N - 101\"", &["-1"]);
    assert_refused("\"output\"", "\"output\", tolerance = nan", &[]);
    assert_refused("defines = {}", "flops = \"1e308 * N\"", &[]);
    assert_refused("{ N = 100 }", "{ N = { from = 1, to = 9, step = 0 } }", &["step"]);
    assert_refused("{ N = 100 }", "{ N = { from = 1, to = 9, times = 1 } }", &["times"]);
    assert_refused("{ N = 100 }", "{ N = [] }", &[]);
}

#[test]
fn broken_syntax_or_a_missing_file_gets_its_line() {
    assert_refused("sizes = [\"N\"]", "sizes = N", &[]);
    assert_refused("value = \"N\"", "value = \"N +\"", &["N +"]);
    assert_refused("k.hip", "lost.hip", &["lost.hip"]);
}

#[test]
fn a_mistake_in_a_sweep_file_is_placed_in_that_file() {
    let sandbox = DOUBLING.in_sandbox();
    for (bench, phrases) in [
        ("kernel = \"sliu\"", ["sweeps/s.toml:2:", "did you mean `silu`"]),
        ("kernel = \"k.toml\"", ["sweeps/s.toml:2:", "sweeps/k.toml"]),
        ("kernel = \"../k.toml\"\nshape = { N = 1 }", ["sweeps/s.toml:3:", "did you mean `shapes`"]),
        ("kernel = \"silu\"\nparams = { BLOKC = 64 }", ["sweeps/s.toml:3:", "did you mean `BLOCK`"]),
        ("kernel = \"silu\"\nshapes = { B = 1 }", ["sweeps/s.toml:3:", "`H`"]),
    ] {
        sandbox.write("sweeps/s.toml", format!("[[bench]]\n{bench}\n"));
        sandbox.run(&["plan", "sweeps/s.toml"]).exits(2).says(&phrases);
    }
}

#[test]
fn a_mistake_on_the_command_line_exits_2_and_says_what_was_expected() {
    let sandbox = Sandbox::new();
    for (line, phrase) in [
        ("sweep sliu", "did you mean `silu`"),
        ("suites quik", "did you mean `quick`"),
        ("sweep lost.toml", "lost.toml"),
        ("sweep tmp", "folder"),
        ("plan silu --set BLOKC=64", "did you mean `BLOCK`"),
        ("plan silu --set BLOCK", "KEY=V1,V2"),
        ("plan silu --set BLOCK=", "--set BLOCK="),
        ("plan silu --shape 1x2x3", "BxH"),
        ("plan silu --shape B=4", "`H`"),
        ("plan silu --shape B=-4,H=8", "-4"),
        ("plan silu --shape B=1.5,H=8", "1.5"),
        ("plan silu --only block=64*", "no variant matches"),
        ("plan silu --arch mi300", "gfx942"),
        ("plan silu --limit 0", "--limit"),
        ("sweep quick --samples 0", "--samples"),
        ("sweep quick --timeout nan", "seconds"),
        ("sweep quick --device first", "0,1"),
        ("sweep quick --wait-for 2", "--listen"),
    ] {
        assert_eq!(sandbox.run(&words(line)).exits(2).says(&[phrase]).stdout, "");
    }
}

#[test]
fn more_than_a_million_cases_are_refused() {
    for shapes in ["{ N = { from = 1, to = 500001, step = 1 } }", "{ N = { from = 1, to = 4000000000000, step = 1 } }"]
    {
        let sandbox = DOUBLING.in_sandbox();
        edit(&sandbox, "k.toml", "{ N = 100 }", shapes);
        sandbox.run(&words("plan k.toml --set MODE=0,1")).exits(2).says(&["k.toml", "1,000,000"]);
    }
}

#[test]
fn files_over_the_limits_are_refused() {
    let sandbox = DOUBLING.in_sandbox();
    let sparse = |name, bytes: u64| std::fs::File::create(sandbox.path(name)).unwrap().set_len(bytes + 1).unwrap();
    sparse("huge.toml", 16 << 20);
    sandbox.run(&["plan", "huge.toml"]).exits(2).says(&["huge.toml", "16 MiB"]);
    sparse("huge.bin", 256 << 20);
    edit(&sandbox, "k.toml", "uniform = [1.0, 2.0]", "file = \"huge.bin\"");
    sandbox.run(&["plan", "k.toml"]).exits(2).says(&["k.toml:12", "256 MiB"]);
}

#[test]
fn an_empty_or_binary_file_is_refused() {
    let sandbox = Sandbox::new();
    for content in [&b""[..], b"\x7fELF\x02\x01\x00\xff\xfe\x80"] {
        sandbox.write("odd.toml", content);
        sandbox.run(&["plan", "odd.toml"]).exits(2).says(&["odd.toml"]);
    }
}

#[test]
fn files_saved_on_windows_run_and_keep_their_line_numbers() {
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let sandbox = DOUBLING.in_sandbox();
        let windows = |name| format!("\u{feff}{}", read(&sandbox, name).replace('\n', "\r\n"));
        let manifest = windows("k.toml").replace("name = \"k\"", "name = \"größe\"");
        sandbox.write("k.hip", windows("k.hip"));
        sandbox.write("k.toml", encode(&manifest));
        assert_eq!(sandbox.sweep(&["k.toml"]).all_pass()[0]["bench"], "größe");
        sandbox.write("k.toml", encode(&manifest.replace("sizes", "sises")));
        sandbox.run(&["plan", "k.toml"]).exits(2).says(&["k.toml:4:"]);
    }
}

#[test]
fn a_manifest_whose_lines_end_in_carriage_returns_runs() {
    let sandbox = DOUBLING.in_sandbox();
    sandbox.write("k.toml", read(&sandbox, "k.toml").replace('\n', "\r"));
    sandbox.sweep(&["k.toml"]).all_pass();
}

#[test]
fn folders_may_have_spaces_and_accents() {
    let sandbox = DOUBLING.in_sandbox();
    sandbox.write("my café/the kernel.hip", read(&sandbox, "k.hip"));
    sandbox.write("my café/k.toml", read(&sandbox, "k.toml").replace("k.hip", "the kernel.hip"));
    let folder = sandbox.path("my café");
    sandbox.with("TMPDIR", folder).sweep(&["my café/k.toml", "--state", "my café/state"]).all_pass();
}
