//! Heats and finals, and what the table and the CSV say of them.

use crate::support::{DOUBLING, Kernel, Sandbox, assert_consistent, assert_has, csv_rows, edit, read, words};

/// Mode `n % 10` is thousands of times faster than the rest, which no load on the machine can hide.
const PLANTED: Kernel = Kernel {
    preamble: "#include <unistd.h>",
    body: "if (mode != n % 10) usleep(20000); EACH out[i] = 2 * x[i];",
    modes: 6,
    shapes: "{ N = [11, 15] }",
    keys: "bytes = \"8 * N\"\nflops = \"N\"",
    ..DOUBLING
};

#[test]
fn each_shapes_much_faster_variant_wins_a_final_on_one_device() {
    let sandbox = PLANTED.in_sandbox();
    let cases = assert_consistent(&sandbox.sweep_on("cpu", &["k.toml", "--samples", "5"]).exits(0).json());
    for (contest, winner) in cases.chunks(6).zip([1, 5]) {
        assert_eq!(contest[winner]["best"], true, "{contest:?}");
        assert!(contest.iter().filter(|case| case["round"] == "final").count() >= 2, "the winner had no rival");
        // A time from another variant's kernel would be far below the sleep.
        let mut sleepers = contest.iter().filter(|case| case["best"] == false);
        assert!(sleepers.all(|case| case["median_us"].as_f64() >= Some(20_000.0)), "{contest:?}");
    }
    let table = sandbox.run(&["report"]).exits(0).stdout;
    assert_has(&table, &["winner: MODE=1 at", "winner: MODE=5 at", "GB/s", "FLOP/s", "interval", "12 cases (12 pass)"]);
    let first_rows = table.lines().map(words).filter(|row| row.first() == Some(&"1"));
    assert_eq!(first_rows.map(|row| row[1]).collect::<Vec<_>>(), ["1", "5"], "{table}");
}

#[test]
fn a_crowd_of_equal_variants_still_has_one_winner_a_shape() {
    let sandbox = Kernel { modes: 40, shapes: "{ N = [10, 20] }", ..DOUBLING }.in_sandbox();
    assert_eq!(assert_consistent(&sandbox.sweep(&words("k.toml --device 0,1,2")).exits(0).json()).len(), 80);
}

#[test]
fn benches_of_one_group_share_a_winner_and_others_have_their_own() {
    let sandbox = DOUBLING.in_sandbox();
    let bench = |name, group| format!("[[bench]]\nkernel = \"k.toml\"\nname = \"{name}\"\ngroup = \"{group}\"\n");
    sandbox.write("sweep.toml", [bench("a", "rivals"), bench("b", "rivals"), bench("c", "alone")].concat());
    let cases = assert_consistent(&sandbox.sweep(&["sweep.toml"]).exits(0).json());
    assert_eq!((cases.len(), cases.iter().filter(|case| case["best"] == true).count()), (3, 2));
}

#[test]
fn the_table_folds_a_long_tail_unless_asked_for_all() {
    let sandbox = Kernel { modes: 20, ..DOUBLING }.in_sandbox();
    sandbox.sweep(&["k.toml"]).all_pass();
    let ranked = |table: &str| {
        table.lines().filter(|line| words(line).iter().take(1).any(|rank| rank.parse::<u32>().is_ok())).count()
    };
    let (folded, whole) = (sandbox.run(&["report"]).stdout, sandbox.run(&words("report --top 0")).stdout);
    assert_has(&folded, &["and 12 more (12 pass)"]);
    assert_eq!((ranked(&folded), ranked(&whole)), (8, 20), "{folded}");
}

#[test]
fn the_table_gives_each_cause_of_failure_once() {
    let body = "EACH out[i] = 2 * x[i]; if (mode == 1) out[n] = 0; if (mode > 1) out[mode] = mode + 5;";
    let sandbox = Kernel { body, modes: 7, ..DOUBLING }.in_sandbox();
    let table = sandbox.run(&words("sweep k.toml --runtime cpu --samples 2")).exits(1).stdout;
    assert_has(&table, &["wrong (1 case)", "wrong (5 cases", "and 2 more", "winner: MODE=0", "(1 pass, 6 wrong)"]);
    assert_eq!(table.matches("elements are wrong").count(), 1, "{table}");

    let table = sandbox.run(&words("sweep k.toml --runtime cpu --samples 2 --set MODE=1")).exits(1).stdout;
    assert_has(&table, &["no winner: no variant passed"]);
}

#[test]
fn control_characters_in_names_and_compiler_output_stay_text() {
    let sandbox = Kernel { preamble: "#error \x1b[2Jwiped", ..DOUBLING }.in_sandbox();
    edit(&sandbox, "k.toml", "name = \"k\"", r#"name = "k\u001b[31m\r\u009b""#);
    let sweep = ["sweep", "k.toml", "--runtime", "cpu", "--label", "\x1b]0;title\x07"];
    for args in [&sweep[..], &["report"], &["list"], &["plan", "k.toml"], &["report", "\x1b[2J"]] {
        let ran = sandbox.run(args);
        let printed = ran.stdout + &ran.stderr;
        assert!(printed.contains("\\u{1b}") && !printed.contains(|c: char| c.is_control() && c != '\n'), "{printed:?}");
    }
    assert_eq!(sandbox.run(&words("report --format json")).cases()[0]["bench"], "k\x1b[31m\r\u{9b}");
}

#[test]
fn the_csv_has_the_figures_of_the_json_even_where_a_reason_has_several_lines() {
    let body = "EACH out[i] = 2 * x[i]; if (mode == 2) out[0] = out[n] = 0;";
    let sandbox = Kernel { body, modes: 3, keys: PLANTED.keys, shapes: PLANTED.shapes, ..DOUBLING }.in_sandbox();
    let cases = sandbox.sweep(&["k.toml"]).exits(1).cases();
    assert_has(cases[2]["reason"].as_str().unwrap(), &["\n", ","]);
    let rows = csv_rows(&sandbox.run(&words("report --format csv")).exits(0).stdout);
    assert_eq!(rows.len(), cases.len());
    for (row, case) in rows.iter().zip(&cases) {
        for field in words("bench variant model device status reason checked max_error round median_us gbps best") {
            let value = &case[field];
            let text = value.as_str().map_or_else(|| value.to_string().replace("null", ""), str::to_owned);
            assert_eq!(row[field], text, "{field}");
        }
        assert_eq!(row["shape.N"], case["shape"]["N"].to_string());
        assert_eq!(row["param.MODE"], case["params"]["MODE"].to_string());
    }
}

#[test]
fn text_in_a_csv_never_starts_a_formula_but_a_negative_number_stays_a_number() {
    let sandbox = DOUBLING.in_sandbox();
    let sweep = r#"[[bench]]
kernel = "k.toml"
name = "=1+1"
group = "@SUM(A1)"
shapes = [{ name = "-2+3", N = 5 }]
params = [{ name = "+4,\"x\"", MODE = -1 }]"#;
    sandbox.write("sweep.toml", sweep);
    let row = &csv_rows(&sandbox.run(&words("plan sweep.toml --format csv")).exits(0).stdout)[0];
    let cells = ["bench", "group", "tag.name", "variant", "param.MODE"].map(|field| row[field].as_str());
    assert_eq!(cells, ["'=1+1", "'@SUM(A1)", "'-2+3", "'+4,\"x\"", "-1"]);
}

#[test]
fn each_out_file_takes_its_format_from_its_extension_unless_one_is_named() {
    let sandbox = DOUBLING.in_sandbox();
    let line = "sweep k.toml --runtime cpu --samples 2 --out r.json --out r.csv --out r.txt";
    let table = sandbox.run(&words(line)).exits(0).stdout;
    assert_eq!(read(&sandbox, "r.txt"), table);
    assert_consistent(&read(&sandbox, "r.json").parse().unwrap());
    assert_eq!(csv_rows(&read(&sandbox, "r.csv"))[0]["status"], "pass");
    sandbox.run(&words("report --format csv --out other.json")).exits(0);
    assert_eq!(read(&sandbox, "other.json"), read(&sandbox, "r.csv"));
}

#[test]
fn an_out_file_that_cannot_be_made_is_refused_before_anything_runs() {
    let sandbox = DOUBLING.in_sandbox();
    for path in ["missing/r.json", "r.xlsx", "tmp"] {
        sandbox.run(&["sweep", "k.toml", "--runtime", "cpu", "--out", path]).exits(2).says(&["--out", path]);
    }
    assert_has(&sandbox.run(&["list"]).stdout, &["no sweep"]);
}

#[test]
fn a_full_disk_under_the_out_file_exits_3_and_loses_no_result() {
    let sandbox = DOUBLING.in_sandbox();
    let ran = sandbox.sweep(&words("k.toml --out /dev/full")).exits(3).says(&["cannot write /dev/full"]);
    assert_eq!(ran.cases(), sandbox.run(&words("report --format json")).all_pass());
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    for format in ["table", "json", "csv"] {
        let sandbox = Sandbox::new();
        let mut plan = sandbox.coordinator(&["plan", "silu", "--arch", "gfx942", "--format", format]);
        let output = plan.stdout(writer.try_clone().unwrap()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}
