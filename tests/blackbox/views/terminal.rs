//! Tables of long names, in terminals of any width.

use crate::cluster::{agent, serve};
use crate::support::{Sandbox, assert_has, edit, words};

/// Thirteen params, of which nine differ, on two shapes of three keys.
fn with_long_names() -> Sandbox {
    let sandbox = Sandbox::new();
    let rows = (0..4).map(|row: usize| {
        let params = (0..12)
            .map(|param| format!("long_param_name_{param} = {}", if param < 8 { 64 + (row + param) % 3 } else { 7 }));
        format!("{{ T = {}, {} }}", row + 1, params.collect::<Vec<_>>().join(", "))
    });
    let command = r#"["sh", "-c", "test {{ T }} != 4 && echo Perf: {{ T }}1 us/launch PASS"]"#;
    let rest = "shapes = { M = [16, 32], K = 512, layout = 'rcr' }\nrepeats = 7\nwarmup = 0";
    sandbox.write(
        "p.toml",
        format!(
            "[[bench]]\nname = 'p'\ncommand = {command}\nparams = [{}]\n{rest}",
            rows.collect::<Vec<_>>().join(", ")
        ),
    );
    sandbox
}

#[track_caller]
fn assert_within(text: &str, width: usize) {
    assert!(text.lines().all(|line| line.chars().count() <= width), "{width}:\n{text}");
}

#[test]
fn what_rows_share_is_said_once_and_the_rest_fits_here_and_from_a_server() {
    let sandbox = with_long_names();
    let _up = (serve(&sandbox, ""), agent(&sandbox, "--device 0", &[]));
    let swept = sandbox.run(&words("sweep p.toml --label old")).exits(1).stdout;
    assert_within(&swept, 120);
    assert_has(
        &swept,
        &[
            "p: every shape has K=512,layout=rcr\n",
            "p  M=16  on",
            "every row has long_param_name_",
            "winner: #1 at 11.00 µs",
        ],
    );
    assert_eq!(swept.matches("layout").count(), 1, "{swept}");
    assert_has(&sandbox.run(&words("report --format csv")).stdout, &["long_param_name_8=7,long_param_name_9=7"]);

    edit(&sandbox, "p.toml", "}}1 us", "}}9 us");
    sandbox.run(&words("sweep p.toml --label new")).exits(1);
    for line in ["report", "report --local", "plan p.toml", "compare old new", "explain"] {
        let narrow =
            crate::support::Ran::from(sandbox.coordinator(&words(line)).env("COLUMNS", "72").output().unwrap());
        assert_has(&narrow.stdout, &["65", "66"]);
        assert_within(&narrow.stdout, 72);
    }
}

#[test]
fn a_newline_in_a_name_splits_no_line() {
    let sandbox = Sandbox::new();
    let bench = |name: &str, more: &str| {
        let command = r#"command = ["sh", "-c", "test {{ T }} != 3 && echo Perf: {{ T }} us/launch PASS"]"#;
        let params =
            r#"params = [{ name = "a\nTAIL", T = 1 }, { name = "b\nTAIL", T = 2 }, { name = "c\nTAIL", T = 3 }]"#;
        format!(
            "[[bench]]\nname = \"{name}\\nTAIL\"\ngroup = \"g\\nTAIL\"\n{command}\n{params}\nshapes = {{ W = \"w\\nTAIL\" }}\nrepeats = 1\n{more}\n"
        )
    };
    sandbox.write("p.toml", format!("name = \"s\\nTAIL\"\n{}{}", bench("old", "base = true"), bench("new", "")));
    for line in
        ["sweep p.toml --runtime cpu --device 0", "plan p.toml", "build p.toml --runtime cpu", "list", "explain"]
    {
        let ran = sandbox.run(&words(line));
        assert_has(&ran.stdout, &[" TAIL"]);
        assert!(!(ran.stdout.clone() + &ran.stderr).lines().any(|line| line.starts_with("TAIL")), "{line}: {ran:?}");
    }
}
