//! What the HTML report says, and whether it can be read, in a browser.

use serde_json::json;

use super::browser::Browser;
use crate::support::{Sandbox, assert_has, edit, words};

/// `T=16` fails on both shapes, with a status that depends on the shape. One sample of `T=1` in 1,000 is far out.
const SWEEP: &str = r#"[[bench]]
name = "p"
command = ["sh", "-c", "test {{ T }} != 16 || exit {{ M }}; yes {{ T }}0.0449 us | head -n 998; echo 77 us; echo {{ T }}0.0449 us PASS"]
output = { time = '(\S+) us', unit = "us", pass = "PASS" }
params = { T = [1, 2, 16], tile_k = [32] }
shapes = { M = [3, 5], K = 64 }
bytes = "1000 * M"
repeats = 7
warmup = 0"#;

fn report(browser: &mut Browser, sandbox: &Sandbox, flags: &str) {
    sandbox.run(&words(&format!("sweep p.toml --runtime cpu --device 0 --out r.html {flags}"))).exits(1);
    browser.open(&sandbox.path("r.html"));
}

#[test]
fn filters_failures_and_samples_tell_the_truth() {
    let Some(mut browser) = Browser::start() else { return };
    let sandbox = Sandbox::new();
    sandbox.write("p.toml", SWEEP.replace("0.0449", "0.00499"));
    report(&mut browser, &sandbox, "");
    for (filter, count) in [
        ("pass", 4),
        ("T=1", 2),
        ("t=1,tile_k=32", 2),
        ("K=32", 0),
        ("K=64", 6),
        ("T=", 6),
        ("cpu", 0),
        ("exit", 2),
        ("-failed", 4),
        ("(", 0),
    ] {
        assert_eq!(browser.run(&format!("type('#cases input', '{filter}'); rows('cases').length")), count, "{filter}");
    }

    assert_has(&browser.text("#failures tbody"), &["status …"]);
    browser.run("one('#failures tbody tr').click()");
    assert_has(&browser.text("dialog tbody"), &["status 3", "status 5"]);
    browser.run("one('dialog').remove(); one('#winners tbody tr').click()");
    assert_has(&browser.text("dialog"), &["median10.00 µs", "77.00 µs"]);

    let sort = "one('dialog').remove(); var by = named('#cases th button', 'Time'); by.focus(); by.click(); document.activeElement === by";
    assert_eq!(browser.run(sort), true);
    assert_has(&browser.text(".heat-map"), &["Every row has tile_k=32", "Every column has K=64"]);

    browser.resize(1200, 300);
    let tip = browser.run(
        "var cell = all('.heat-map rect').at(-1); cell.scrollIntoView({ block: 'end' }); var { right, bottom } = cell.getBoundingClientRect();
         one('.heat-map svg').dispatchEvent(new MouseEvent('mousemove', { clientX: right - 4, clientY: bottom - 4 }));
         var box = one('.heat-map .tip').getBoundingClientRect(); [box.height > 0, box.right <= innerWidth, box.bottom <= innerHeight]",
    );
    assert_eq!(tip, json!([true, true, true]));

    browser.resize(390, 800);
    browser.until("all('.plot.slim').length === 2");
    browser.run("type('#cases input', ''); one('#winners tbody tr').click()");
    let sizes = "Math.min(...all('.plot text').map((text) => text.getAttribute('font-size') * text.ownerSVGElement.getScreenCTM().a))";
    assert!(browser.run(sizes).as_f64() > Some(9.5), "{}", browser.run(sizes));
    let out_of_view = "all('td, .plot svg').filter((part) => part.getBoundingClientRect().right > innerWidth).length";
    assert_eq!(browser.run(out_of_view), 0);
}

#[test]
fn a_regressions_times_agree_with_its_speed_up_and_one_that_was_not_rerun_says_so() {
    let Some(mut browser) = Browser::start() else { return };
    let sandbox = Sandbox::new();
    // The machine has become twice as slow since the baseline, and the new version is three times as slow again.
    let command =
        r#"["sh", "-c", "test {{ T }} != 9 || exit 1; echo Perf: $((10 * {{ T }} * SLOWNESS)) us/launch PASS"]"#;
    sandbox.write(
        "p.toml",
        format!("[[bench]]\nname = 'p'\ncommand = {command}\nparams = {{ T = [1, 2] }}\nrepeats = 7\nwarmup = 0"),
    );
    let sandbox = sandbox.with("SLOWNESS", "1");
    sandbox.run(&words("sweep p.toml --runtime cpu --device 0 --label old --out old.json")).exits(0);
    edit(&sandbox, "p.toml", "$((10", "$((30");
    edit(&sandbox, "p.toml", "!= 9", "!= 2");
    let sandbox = sandbox.with("SLOWNESS", "2");

    report(&mut browser, &sandbox, "--baseline old");
    assert_has(&browser.text("#regressions tbody"), &["slowerrerun20.00 µs60.00 µs0.333×", "status 1"]);
    assert_has(&sandbox.run(&["report"]).stdout, &["20.00 µs  60.00 µs    0.333×"]);
    report(&mut browser, &sandbox, "--baseline old.json");
    assert_has(&browser.text("#regressions tbody"), &["slowerunconfirmed10.00 µs60.00 µs0.167×"]);
    for format in ["table", "markdown", "junit"] {
        assert_has(&sandbox.run(&["report", "--format", format]).stdout, &["unconfirmed"]);
    }
}
