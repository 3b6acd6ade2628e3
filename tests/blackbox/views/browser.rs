//! Headless Chromium, driven over a pipe by the DevTools protocol.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::support::rocm::installed;
use crate::support::wait_until;

/// The last keeps it from looking up any name, and leaves it only loopback.
const FLAGS: [&str; 8] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--ignore-certificate-errors",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/// For the tests' expressions.
const HELPERS: &str = "
    var one = (selector) => document.querySelector(selector);
    var all = (selector) => [...document.querySelectorAll(selector)];
    var named = (selector, text) => all(selector).find((found) => found.textContent.includes(text));
    var rows = (name) => all(`table[aria-label='${name}'] tbody tr`).map((row) => [...row.cells].map((cell) => cell.textContent));
    var type = (selector, value) => Object.assign(one(selector), { value }).dispatchEvent(new Event(one(selector).matches('select') ? 'change' : 'input'));";

pub struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    session: Json,
    calls: u64,
    /// Exceptions, and what the page's policy refused.
    pub errors: Vec<Json>,
    pub requests: Vec<String>,
    _profile: TempDir,
}

impl Browser {
    pub fn start() -> Option<Self> {
        let (chromium, profile) = (installed("HIPSWEEP_TEST_CHROMIUM")?, tempfile::tempdir().unwrap());
        let mut command = Command::new("sh");
        // It reads descriptor 3, and writes descriptor 4.
        command.args(["-c", r#"exec "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "sh"]).arg(chromium).args(FLAGS);
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let (errors, requests) = Default::default();
        let mut browser = Self { child, replies, session: json!(""), calls: 0, errors, requests, _profile: profile };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        let mut attached = browser.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }));
        browser.session = attached["sessionId"].take();
        for domain in ["Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        Some(browser)
    }

    pub fn call(&mut self, method: &str, params: Json) -> Json {
        self.calls += 1;
        let message = json!({ "id": self.calls, "method": method, "params": params, "sessionId": self.session });
        write!(self.child.stdin.as_mut().unwrap(), "{message}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            let mut reply: Json = serde_json::from_slice(bytes.strip_suffix(b"\0").expect("Chromium ended")).unwrap();
            let params = &reply["params"];
            match reply["method"].as_str() {
                None => return reply["result"].take(),
                Some("Runtime.exceptionThrown") => self.errors.push(reply),
                Some("Log.entryAdded") if params["entry"]["source"] == "security" => self.errors.push(reply),
                Some("Network.requestWillBeSent") => {
                    self.requests.push(params["request"]["url"].as_str().unwrap().into())
                }
                Some(_) => {}
            }
        }
    }

    fn attempt(&mut self, script: &str) -> Json {
        let params = json!({ "expression": format!("{HELPERS}{script}"), "returnByValue": true, "awaitPromise": true });
        self.call("Runtime.evaluate", params)
    }

    /// The value of the last statement.
    #[track_caller]
    pub fn run(&mut self, script: &str) -> Json {
        let mut reply = self.attempt(script);
        assert!(reply["exceptionDetails"].is_null(), "{script}: {reply}");
        reply["result"]["value"].take()
    }

    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        self.run(&format!("one({}).textContent", json!(selector))).as_str().unwrap().into()
    }

    #[track_caller]
    pub fn until(&mut self, condition: &str) {
        wait_until(condition, || {
            assert!(self.errors.is_empty(), "{:?}", self.errors);
            self.attempt(&format!("Boolean({condition})"))["result"]["value"] == true
        });
    }

    #[track_caller]
    pub fn visit(&mut self, url: &str) {
        self.run("document.querySelector('main')?.remove()");
        self.call("Page.navigate", json!({ "url": url }));
        self.until("one('main h1')");
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        self.call(
            "Emulation.setDeviceMetricsOverride",
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false }),
        );
    }

    #[track_caller]
    pub fn open(&mut self, file: &Path) {
        self.visit(&format!("file://{}", file.display()));
    }
}

impl Drop for Browser {
    /// It ends, with its children, when its pipe does.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        self.child.wait().unwrap();
    }
}
