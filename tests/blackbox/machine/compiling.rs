//! The build cache, and compilers that fail.

use crate::support::{DOUBLING, Kernel, Ran, Sandbox, assert_ends, column, edit, files_in, statuses, words};

/// `build` with an architecture compiles only the user's code, which keeps an empty cache cheap.
const BUILD: &str = "build k.toml --arch cpu --format json";

fn with_empty_cache(kernel: Kernel) -> Sandbox {
    let sandbox = kernel.in_sandbox();
    let cache = sandbox.path("cache");
    sandbox.with("HIPSWEEP_CACHE_DIR", cache).with("HIPSWEEP_LOG", "hipsweep_agent=debug")
}

fn builds_in(ran: &Ran) -> usize {
    ran.stderr.lines().filter(|line| line.contains("compiled") && line.contains("k.hip")).count()
}

#[track_caller]
fn builds(sandbox: &Sandbox) -> usize {
    builds_in(&sandbox.run(&words(BUILD)).exits(0))
}

/// Makes `MODE` a macro, as params usually are.
fn defining_mode(kernel: Kernel) -> Sandbox {
    let sandbox = kernel.in_sandbox();
    edit(&sandbox, "k.toml", "defines = {}", "");
    sandbox
}

/// Puts a shell script in front of the real compiler.
fn with_wrapper(sandbox: Sandbox, script: &str) -> Sandbox {
    sandbox.write("wrapper.sh", format!("{script}\nexec c++ \"$@\"\n"));
    let wrapper = format!("sh {}", sandbox.path("wrapper.sh").display());
    sandbox.with("CXX", wrapper)
}

#[test]
fn one_build_serves_every_size_device_and_later_sweep() {
    let sandbox = with_empty_cache(Kernel { modes: 3, shapes: "{ N = [10, 20, 30] }", ..DOUBLING });
    assert_eq!(builds_in(&sandbox.sweep(&["k.toml"]).exits(0)), 1);
    let again = sandbox.sweep(&["k.toml", "--shape", "77"]);
    assert!(!again.stderr.contains("compiled"), "{}", again.stderr);
    again.all_pass();
}

#[test]
fn a_change_of_source_include_flag_define_or_compiler_rebuilds() {
    let kernel = Kernel { preamble: "#include \"a.h\"", keys: "flags = [\"-DONE\"]", ..DOUBLING };
    let sandbox = with_wrapper(with_empty_cache(kernel), "[ \"$1\" = --version ] && echo release 1");
    sandbox.write("a.h", "#include \"inner/b.h\"\n");
    sandbox.write("inner/b.h", "const int b = 1;\n");
    assert_eq!([builds(&sandbox), builds(&sandbox)], [1, 0]);
    for (file, old, new) in [
        ("k.hip", "2 *", "3 *"),
        ("inner/b.h", "1", "2"),
        ("k.toml", "-DONE", "-DTWO"),
        ("k.toml", "defines = {}", "defines = { WIDE = \"1\" }"),
        ("wrapper.sh", "release 1", "release 2"),
    ] {
        edit(&sandbox, file, old, new);
        assert_eq!([builds(&sandbox), builds(&sandbox)], [1, 0], "after {old} became {new} in {file}");
    }
}

#[test]
fn an_edited_header_is_never_stale_however_the_source_reaches_it() {
    for (preamble, keys) in [
        ("#include <a.h>", "include = [\"inc\"]"),
        ("#include \"FOLDER/a.h\"", ""),
        ("#define HEADER \"FOLDER/a.h\"\n#include HEADER", ""),
        ("#include <a.h>", "flags = [\"-IFOLDER\"]"),
        ("#include <a.h>", "# Found through CPATH."),
        ("", "flags = [\"-include FOLDER/a.h\"]"),
    ] {
        let sandbox = Sandbox::new();
        let [preamble, keys] =
            [preamble, keys].map(|text| text.replace("FOLDER", sandbox.path("inc").to_str().unwrap()));
        Kernel { preamble: &preamble, keys: &keys, ..DOUBLING }.write(&sandbox);
        let folder = sandbox.path(if keys.contains("CPATH") { "inc" } else { "tmp" });
        let sandbox = sandbox.with("CPATH", folder);
        sandbox.write("inc/a.h", "// Empty.\n");
        let before = sandbox.run(&words(BUILD));
        assert!(before.status == Some(0) || !keys.starts_with("include"), "{before:?}");
        sandbox.write("inc/a.h", "#error edited\n");
        // Refusing a way to include is as safe as following it.
        let ran = sandbox.run(&words(BUILD));
        assert!(matches!(ran.status, Some(1 | 2)), "the old build was used for `{preamble}` with `{keys}`");
    }
}

#[test]
fn a_truncated_or_damaged_entry_is_a_miss_and_is_mended() {
    let sandbox = with_empty_cache(DOUBLING);
    assert_eq!(builds(&sandbox), 1);
    let [entry] = &files_in(&sandbox, "cache")[..] else { panic!("one build should make one entry") };
    let whole = std::fs::read(entry).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&whole[..whole.len() / 2], &[], &flipped] {
        std::fs::write(entry, damaged).unwrap();
        assert_eq!([builds(&sandbox), builds(&sandbox)], [1, 0]);
    }
}

#[test]
fn racing_writers_leave_one_whole_entry() {
    let sandbox = with_empty_cache(DOUBLING);
    for racer in [(); 3].map(|()| sandbox.start(BUILD)) {
        racer.end().exits(0);
    }
    assert_eq!((files_in(&sandbox, "cache").len(), builds(&sandbox)), (1, 0));
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_a_warning() {
    let sandbox = with_empty_cache(DOUBLING);
    sandbox.write("cache", "a file where the folder should be");
    sandbox.run(&words(BUILD)).exits(0).says(&["builds cannot be cached"]);
}

#[test]
fn a_source_that_stops_compiling_does_not_get_its_old_time() {
    let sandbox = DOUBLING.in_sandbox();
    sandbox.sweep(&["k.toml"]).all_pass();
    edit(&sandbox, "k.hip", "2 * x[i]", "2 * misspelt[i]");
    let case = &sandbox.sweep(&["k.toml"]).exits(1).cases()[0];
    assert_ends(case, "compile_error", &["k.hip:4", "misspelt"]);
    assert!(case["median_us"].is_null() && !case["reason"].as_str().unwrap().contains("hipsweep-"), "{case}");
}

#[test]
fn a_compiler_that_aborts_costs_one_case_and_is_tried_again_next_time() {
    // The parent is the compile process, so mode 2 dies as it would inside hiprtc.
    let script = r#"if [ -n "$ABORT" ]; then
  grep -qs "define MODE 1" unit.cpp && kill -ABRT $$
  grep -qs "define MODE 2" unit.cpp && kill -ABRT $PPID
fi"#;
    let sandbox = with_wrapper(defining_mode(Kernel { modes: 4, ..DOUBLING }), script).with("ABORT", "yes");
    let cases = sandbox.sweep(&["k.toml", "--jobs", "1"]).exits(1).cases();
    assert_eq!(statuses(&cases), ["pass", "compile_error", "compile_error", "pass"]);
    cases[1..3].iter().for_each(|case| assert_ends(case, "compile_error", &["SIGABRT"]));
    sandbox.with("ABORT", "").sweep(&["k.toml"]).all_pass();
}

#[test]
fn a_missing_compiler_stops_the_sweep_and_says_what_to_install() {
    let sandbox = DOUBLING.in_sandbox().with("CXX", "no-such-compiler");
    sandbox.sweep(&["k.toml"]).exits(3).says(&["no-such-compiler", "install g++"]);
}

#[test]
fn a_source_that_redefines_a_param_is_a_compile_error() {
    for preamble in ["#define MODE 7", "#undef MODE\n#define MODE 7"] {
        let cases = defining_mode(Kernel { preamble, ..DOUBLING }).run(&words(BUILD)).exits(1).cases();
        assert_ends(&cases[0], "compile_error", &["k.hip", "redefines the param MODE", "#ifndef MODE"]);
    }
    defining_mode(Kernel { preamble: "#ifndef MODE\n#define MODE 7\n#endif", ..DOUBLING }).run(&words(BUILD)).exits(0);
}

#[test]
fn variants_with_the_same_code_and_launch_are_flagged() {
    let sandbox = defining_mode(Kernel { body: "EACH out[i] = (2 + MODE / 2) * x[i];", modes: 3, ..DOUBLING });
    edit(&sandbox, "k.toml", "value = \"MODE\"", "value = 0");
    let cases = sandbox.run(&words(BUILD)).exits(0).cases();
    assert_eq!(column(&cases[1..2], "same_as"), ["MODE=0"]);
    assert!(cases[0]["same_as"].is_null() && cases[2]["same_as"].is_null());

    let differing_in_an_argument = Kernel { modes: 2, ..DOUBLING }.in_sandbox();
    assert!(differing_in_an_argument.run(&words(BUILD)).cases()[1]["same_as"].is_null());
}

#[test]
fn an_entry_that_the_source_lacks_is_named() {
    let sandbox = DOUBLING.in_sandbox();
    edit(&sandbox, "k.hip", "void k(", "void other(");
    assert_ends(&sandbox.run(&words(BUILD)).exits(1).cases()[0], "compile_error", &["`k`", "entry"]);
}
