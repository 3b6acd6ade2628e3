//! The HTML report, as a reader uses it.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::browser::Browser;
use super::{MARKUP, with_sweep_file};
use crate::support::{DOUBLING, Kernel, Ran, STALLING, Sandbox, assert_has, read, wait_until, words};

#[test]
fn the_page_gives_the_sweeps_answer_offline_and_keeps_names_as_text() {
    let Some(mut browser) = Browser::start() else { return };
    let sandbox = with_sweep_file();
    let cases = sandbox.sweep(&["s.toml", "--label", MARKUP]).exits(1).cases();
    sandbox.run(&["report", "--out", "r.html"]).exits(0);
    browser.open(&sandbox.path("r.html"));

    assert_eq!(browser.text("h1"), format!("{MARKUP}{MARKUP}done"));
    assert_has(&browser.text(".notices"), &["a CPU's"]);
    let (shown, best) = (browser.run("rows('winners')"), cases.iter().filter(|case| case["best"] == true));
    assert_eq!(shown.as_array().unwrap().len(), 2);
    for (row, case) in shown.as_array().unwrap().iter().zip(best) {
        assert_eq!(row[0], format!("N={}", case["shape"]["N"]));
        assert_eq!(row[1], format!("k {}", case["variant"].as_str().unwrap()));
        // A column of ties may come before it.
        let mut cells = row.as_array().unwrap().iter().filter_map(|cell| cell.as_str()?.split_once(' '));
        let (time, unit) = cells.find(|(_, unit)| ["µs", "ms"].contains(unit)).unwrap();
        let (time, unit) = (time.replace(',', "").parse::<f64>().unwrap(), if unit == "ms" { 1e3 } else { 1.0 });
        assert!((time * unit / case["median_us"].as_f64().unwrap() - 1.0).abs() < 1e-3, "{row} {case}");
    }
    assert_eq!(browser.run("rows('failures').map((row) => row[0])")[0], "wrong");
    assert_has(&browser.text("#plots"), &["throughput against size", "variant by shape", "</script><img"]);

    browser.run("named('#cases tbody tr', 'onerror').click()");
    assert_eq!(browser.text("dialog h2"), format!("k {MARKUP}"));
    assert_eq!(browser.run("[all('dialog circle').length, all('img').length, window.ran]"), json!([2, 0, null]));
    browser.requests.retain(|url| !url.starts_with("data:"));
    assert!(browser.errors.is_empty() && browser.requests.len() == 1, "{:?} {:?}", browser.errors, browser.requests);
}

#[test]
fn a_plot_opens_its_cases_follows_the_theme_and_saves_as_svg_and_png() {
    let Some(mut browser) = Browser::start() else { return };
    let sandbox = Kernel { shapes: "{ N = [100, 20000] }", ..DOUBLING }.in_sandbox();
    sandbox.run(&words("sweep k.toml --runtime cpu --samples 2 --out r.html")).exits(0);
    browser.call("Browser.setDownloadBehavior", json!({ "behavior": "allow", "downloadPath": sandbox.path("") }));
    browser.open(&sandbox.path("r.html"));

    let paper = "getComputedStyle(one('.throughput rect')).fill";
    assert_eq!(browser.run(paper), "rgb(255, 255, 255)");
    assert_eq!(browser.run(&format!("named('button', 'Theme').click(); {paper}")), "rgb(23, 27, 34)");

    for (kind, start) in [("svg", &b"<svg"[..]), ("png", b"\x89PNG")] {
        browser.run(&format!("named('.throughput button', '{}').click()", kind.to_uppercase()));
        let saved = || std::fs::read(sandbox.path(&format!("k-throughput.{kind}"))).unwrap_or_default();
        wait_until("it is saved", || saved().starts_with(start) && saved().len() > 2000);
    }
    browser.run(
        "var { x, y } = all('.throughput circle').at(-1).getBoundingClientRect();
         one('.throughput svg').dispatchEvent(new MouseEvent('click', { clientX: x + 3, clientY: y + 3 }))",
    );
    assert_has(&browser.text("dialog header"), &["N=20000", "winner"]);
}

#[test]
fn a_long_table_sorts_and_filters_with_one_page_in_the_document() {
    let Some(mut browser) = Browser::start() else { return };
    let sandbox = Kernel { modes: 30, shapes: "{ N = { from = 1, to = 100, step = 1 } }", ..DOUBLING }.in_sandbox();
    sandbox.run(&words("plan k.toml --out r.html")).exits(0);
    browser.open(&sandbox.path("r.html"));
    assert_has(&browser.text("#cases .pager"), &["1–15 of 3,000"]);
    assert!(browser.run("all('body *').length").as_u64() < Some(500));

    let mut first_after = |action: &str| browser.run(&format!("{action}; rows('cases')[0].slice(0, 2)"));
    assert_eq!(first_after("named('#cases button', 'Next').click()"), json!(["N=1", "MODE=15"]));
    let by_shape = "named('#cases th button', 'Shape').click()";
    assert_eq!(first_after(&format!("{by_shape}; {by_shape}")), json!(["N=100", "MODE=0"]));
    assert_eq!(first_after("type('#cases input', 'mode=29  7 -n=97')"), json!(["N=87", "MODE=29"]));
    assert_has(&browser.text("#cases .pager"), &["1–15 of 18"]);
    assert_eq!(browser.text("h1 .chip"), "plan");
}

/// Runs the command that the page gives for the first variant with `phrase` in its name, in a shell and from another folder.
fn rerun(browser: &mut Browser, sandbox: &Sandbox, phrase: &str) -> Vec<Json> {
    browser.run(&format!("one('dialog')?.remove(); named('#cases td.code', '{phrase}').click()"));
    let line = browser.text("dialog .copyable pre") + " --format json";
    let binaries = Path::new(env!("CARGO_BIN_EXE_coordinator")).parent().unwrap().display();
    let mut shell = sandbox.command("sh", &["-c", &line]);
    shell.env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap())).current_dir(sandbox.path("tmp"));
    Ran::from(shell.output().unwrap()).cases()
}

#[test]
fn a_cases_command_runs_that_case_and_no_other() {
    let Some(mut browser) = Browser::start() else { return };
    let sandbox = with_sweep_file();
    sandbox.run(&words("sweep --runtime cpu --samples=3 --label old --out=r.html -- s.toml k.toml")).exits(1);
    let page = read(&sandbox, "r.html");
    browser.open(&sandbox.path("r.html"));
    for (phrase, variant) in [("onerror", MARKUP), ("-bad", "-bad"), ("MODE=0", "MODE=0")] {
        let cases = rerun(&mut browser, &sandbox, phrase);
        assert_eq!((cases.len(), &cases[0]["variant"], &cases[0]["shape"]), (1, &json!(variant), &json!({ "N": 100 })));
    }
    assert!(read(&sandbox, "r.html") == page && !sandbox.path("ran").exists());
    assert_eq!(sandbox.run(&words("report old --format json")).cases().len(), 7);
    sandbox.run(&words("plan s.toml --case k right N=10")).exits(2).says(&["--case", "no such case"]);
}

#[test]
fn an_unfinished_or_unchecked_sweep_says_so() {
    let Some(mut browser) = Browser::start() else { return };
    let sandbox = Kernel { reference: "", ..STALLING }.in_sandbox().with("STALL_FROM", "2");
    let sweep = sandbox.start("sweep k.toml --runtime cpu --device 0 --samples 2");
    let mut notices = |awaited: &str| {
        wait_until(awaited, || sandbox.run(&words("report --format markdown")).stdout.contains(awaited));
        sandbox.run(&words("report --out r.html")).exits(0);
        browser.open(&sandbox.path("r.html"));
        browser.text(".notices")
    };
    assert_has(&notices("2 of 4 cases"), &["is still running: 2 of 4 cases", "2 cases not checked"]);
    drop(sweep);
    assert_has(&notices("was interrupted"), &["was interrupted"]);
    assert_has(&sandbox.run(&words("report --format junit")).stdout, &["not run: the sweep was interrupted"]);
}

#[test]
fn quick_ends_with_the_path_of_its_report() {
    let sandbox = Sandbox::new();
    let ran = sandbox.sweep(&words("quick --only default")).exits(0);
    let path = ran.stderr.lines().last().unwrap().strip_prefix("HTML report: ").unwrap();
    assert!(Path::new(path).starts_with(sandbox.path("state")));
    assert_has(&read(&sandbox, path), &["<!doctype html>", ran.json()["sweep"]["id"].as_str().unwrap()]);
}

#[test]
fn each_device_has_its_own_winner_beside_the_others() {
    let Some(mut browser) = Browser::start() else { return };
    let sandbox = Kernel { modes: 2, ..DOUBLING }.in_sandbox();
    let cases = sandbox.sweep(&words("k.toml --each-device")).all_pass();
    sandbox.run(&words("report --out r.html --out r.xml")).exits(0);
    browser.open(&sandbox.path("r.html"));
    let titles = browser.run("all(`[aria-label='device against device'] th`).slice(1).map((th) => th.textContent)");
    let best = cases.iter().filter(|case| case["best"] == true);
    let [device, model] = ["device", "model"].map(|field| move |case: &Json| case[field].as_str().unwrap().to_owned());
    assert_eq!(titles, best.map(|case| format!("{}, {}", device(case), model(case))).collect::<Json>());
    assert_has(&browser.text("#devices figure"), &["device against device"]);
    assert_has(&read(&sandbox, "r.xml"), &["/0, CPU", "/1, CPU"]);
    assert_has(&sandbox.run(&words("report --format winners")).stdout, &[",device\n", "/0\n", "/1\n"]);
    sandbox.run(&words("report --out r.json")).exits(0);
    assert_has(&sandbox.run(&words("compare r.json r.json --format markdown")).stdout, &["/0, CPU", "/1, CPU"]);
}
