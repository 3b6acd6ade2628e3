//! The dashboard keeps its reader's place, and says when it is not up to date.

use rustix::process::Signal;
use serde_json::json;

use super::browser::Browser;
use super::served::Served;
use crate::cluster::agent;
use crate::support::{DOUBLING, Kernel, Sandbox, assert_has, wait_until, words};

const MANY_CASES: Kernel = Kernel { modes: 20, body: "EACH out[i] = mode == 19 ? 0 : 2 * x[i];", ..DOUBLING };

#[test]
fn a_sweeps_page_follows_it_through_every_state_and_keeps_the_readers_place() {
    let Some(mut browser) = Browser::start() else { return };
    let served = Served::start(MANY_CASES.in_sandbox());
    let (sandbox, home) = (&served.sandbox, served.sign_in(&mut browser));
    let run = |line: &str| sandbox.run(&words(line));
    let id = run("sweep k.toml --samples 2 --detach --label nightly").exits(0).stdout.trim().to_owned();
    browser.resize(720, 400);
    browser.visit(&format!("{home}?sweep=nightly&utm_source=chat#cases"));
    browser.until("named('.notices', 'It waits for a device') && scrollY > 0");
    assert!(!browser.text(".hint.row").contains("png"));

    browser.run("getSelection().selectAllChildren(one('h1'))");
    run("cancel nightly").exits(0);
    browser.until("named('.bar [role=alert]', 'paused while text is selected')");
    browser.run(
        "getSelection().empty(); named('#cases button', 'Next').click(); named('#cases th button', 'Variant').focus()",
    );
    browser.until("one('h1 .chip').textContent === 'cancelled'");
    let _agent = agent(sandbox, "--device 0", &[]);
    run("resume nightly").exits(1);
    browser.until("one('h1 .chip').textContent === 'done'");
    assert_eq!(browser.run("[document.activeElement.textContent, rows('cases').length]"), json!(["Variant", 5]));

    browser.run("scrollTo(0, 333); window.isOld = true; location.reload()");
    browser.until("!window.isOld && scrollY === 333 && rows('cases').length === 5");

    run("sweep k.toml --samples 2 --limit 1 --label nightly").exits(0);
    browser.call("Browser.setDownloadBehavior", json!({ "behavior": "allow", "downloadPath": sandbox.path("") }));
    browser.run("named('.row a', 'csv').click()");
    wait_until("the sweep that is shown is saved", || sandbox.path(&format!("{id}-csv.csv")).exists());

    browser.visit(&format!("{home}?sweep=nightly&baseline={id}"));
    assert_has(&browser.text("#regressions"), &[&format!("Against k · nightly · {id}")]);
    run("delete nightly").exits(0);
    browser.run("named('.row a', 'csv').click()");
    browser.until("named('main [role=alert]', 'The download failed') && one('#cases')");
}

#[test]
fn the_front_page_updates_around_its_reader_and_warns_of_a_stall() {
    let Some(mut browser) = Browser::start() else { return };
    let [served, other] = [MANY_CASES.in_sandbox(), Sandbox::new()].map(Served::start);
    let (sandbox, home) = (&served.sandbox, served.sign_in(&mut browser));
    other.sign_in(&mut browser);
    let _agent = agent(sandbox, "--device 0", &[]);
    let label = "long-".repeat(20).replace('-', "_");
    for flags in ["", "--limit 1", "--limit 1", "--limit 1", "--limit 1", "--limit 1"] {
        sandbox.run(&words(&format!("sweep k.toml --samples 2 --label {label} {flags}")));
    }
    browser.resize(720, 400);
    browser.visit(&home);
    assert_eq!(browser.run("type('#sweeps input', 'failed'); rows('sweeps').length"), 1);
    assert!(browser.run("type('#sweeps input', rows('sweeps')[0][4]); rows('sweeps').length").as_u64() > Some(0));

    browser.run("type('#sweeps input', ''); one('#sweeps .scroll').scrollLeft = 40; window.picker = one('#compare select'); picker.focus()");
    sandbox.run(&words("sweep k.toml --samples 2 --limit 1")).exits(0);
    browser.until("rows('sweeps').length === 7");
    assert_eq!(
        browser.run("[one('#sweeps .scroll').scrollLeft, document.activeElement === picker]"),
        json!([40, true])
    );

    served.serve.signal(Signal::STOP);
    browser.until("named('.bar [role=alert]', 'has not answered')");
    assert_eq!(
        browser.run("var { y } = one('.bar [role=alert]').getBoundingClientRect(); [scrollY > 0, y > 0]"),
        json!([true, true])
    );
    served.serve.signal(Signal::CONT);
    browser.until("one('.bar [role=alert]').hidden");
    served.serve.signal(Signal::KILL);
    browser.until("named('.bar [role=alert]', 'reload the page') && named('.bar button', 'Reload')");
}
