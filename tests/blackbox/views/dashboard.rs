//! The dashboard, in a browser.

use serde_json::json;

use super::MARKUP;
use super::browser::Browser;
use super::served::Served;
use crate::cluster::agent;
use crate::support::{STALLING, assert_has, words};

#[test]
fn a_team_follows_a_sweep_from_the_queue_to_its_comparison() {
    let Some(mut browser) = Browser::start() else { return };
    let served = Served::start(STALLING.in_sandbox().with("STALL_FROM", "2"));
    let (sandbox, home) = (&served.sandbox, format!("https://127.0.0.1:{}/", served.port));
    browser.visit(&home);
    browser.run("one('#token').value = 'guess'; one('form').submit()");
    browser.until("one('[role=alert]').textContent.includes('not this coordinator')");
    browser.run(&format!("one('#token').value = ' \"{}\",'; one('form').submit()", served.token));
    browser.until("named('#devices', 'No agent is connected')");
    assert_eq!(browser.run("document.cookie"), "");

    // From here the page is not loaded again until a link is followed.
    let queued = sandbox.run(&["sweep", "k.toml", "--samples", "2", "--detach", "--label", MARKUP]).exits(0).stdout;
    browser.until("named('#queue', 'none is connected')");
    let _agent = agent(sandbox, "--device 0", &[]);
    browser.until("named('#queue', '2 of 4') && named('#devices', 'busy')");
    assert_eq!(browser.run("rows('queue')[0].slice(0, 3)"), json!(["k", MARKUP, queued.trim()]));
    assert_has(&browser.text("#devices tbody"), &["CPU: ", queued.trim(), "MODE="]);

    browser.run("one('#queue a').click()");
    browser.until("named('.notices', 'is still running: 2 of 4')");
    browser.run("named('#cases th button', 'Variant').click(); named('#cases th button', 'Variant').click()");
    sandbox.write("go", "");
    browser.until("one('h1 .chip').textContent === 'done' && rows('winners').length === 1");
    assert_eq!(browser.run("rows('cases')[0][1]"), "MODE=3", "the table keeps its order as results come in");

    sandbox.run(&words("sweep k.toml --samples 2 --label later --limit 3")).exits(0);
    browser.run("named('#cases tbody tr', 'MODE=1').click()");
    browser.until("rows('history').length === 2");
    assert_eq!(browser.run("rows('history').map((row) => row[1])"), json!(["later", MARKUP]));

    browser.visit(&home);
    browser.run("one('[name=threshold]').value = 1e9; named('button', 'Compare').click()");
    browser.until("named('#regressions', '3 same') && named('summary', '1 case only in the baseline')");
    assert_has(&browser.text("#regressions"), &[queued.trim()]);
    assert_eq!(browser.run("[all('img').length, window.ran]"), json!([0, null]));

    browser.run("named('button', 'Sign out').click()");
    browser.until("one('#token')");
    assert!(browser.requests.iter().all(|url| !url.contains(&served.token)));
}
