//! A `serve` of a test's own, on loopback, and `curl` as the manual runs it.

use hipsweep_proto::access::Access;

use crate::cluster::{access, serve};
use crate::support::rocm::installed;
use crate::support::{Background, Ran, Sandbox, words};

pub struct Served {
    pub sandbox: Sandbox,
    pub port: String,
    pub token: String,
    pub serve: Background,
}

pub struct Answer {
    pub status: u16,
    /// In lower case.
    pub headers: String,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.body).unwrap()
    }
}

impl Served {
    pub fn start(sandbox: Sandbox) -> Self {
        let serve = serve(&sandbox, "");
        let Access { address, token, certificate, .. } = access(&sandbox, "client.access");
        sandbox.write("hipsweep.pem", certificate);
        Self { port: address.rsplit(':').next().unwrap().into(), sandbox, token, serve }
    }

    pub fn sign_in(&self, browser: &mut super::browser::Browser) -> String {
        let home = format!("https://127.0.0.1:{}/", self.port);
        browser.visit(&home);
        browser.run(&format!("one('#token').value = '{}'; one('form').submit()", self.token));
        browser.until("one('#devices')");
        home
    }

    /// Nothing where `curl` is not installed.
    pub fn curl(&self, path: &str, flags: &[&str]) -> Option<Answer> {
        let route = format!("hipsweep:443:127.0.0.1:{}", self.port);
        let mut curl = self.sandbox.command(installed("HIPSWEEP_TEST_CURL")?, flags);
        curl.args(words("-sS --noproxy * --cacert hipsweep.pem -D - -o body --connect-to"));
        self.sandbox.write("body", "");
        let ran = Ran::from(curl.args([route, format!("https://hipsweep{path}")]).output().unwrap()).exits(0);
        let status = ran.stdout.split(' ').nth(1).unwrap().parse().unwrap();
        Some(Answer {
            status,
            headers: ran.stdout.to_lowercase(),
            body: std::fs::read(self.sandbox.path("body")).unwrap(),
        })
    }

    pub fn get(&self, path: &str) -> Option<Answer> {
        self.curl(path, &["-H", &format!("Authorization: Bearer {}", self.token)])
    }
}
