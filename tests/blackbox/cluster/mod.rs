//! A coordinator that stays up, its agents and clients, and everything that can befall them.

mod access;
mod endpoints;
mod faults;
mod fleet;
mod quarantine;
mod recovery;
mod serving;
mod upkeep;

use std::collections::HashMap;
use std::io::{Read, Write};
use std::sync::Arc;

use hipsweep_proto::access::{Access, SERVER_NAME};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value as Json;

use crate::support::{Background, DOUBLING, Kernel, Sandbox, assert_consistent, wait_until, words};

/// One case a shape. Each run adds its `N` to the file `runs`, and then sleeps for `$NAP_MS`. From `N` = `$STALL_FROM`
/// on, it makes the file `stalled` and waits for the file `go`.
const LOGGING: Kernel = Kernel {
    preamble: "#include <fcntl.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>",
    body: r#"char line[32];
  snprintf(line, sizeof line, "%lld\n", n);
  if (!getenv("LAST") || strcmp(getenv("LAST"), line)) {
    setenv("LAST", line, 1);
    int log = open("runs", O_WRONLY | O_APPEND | O_CREAT, 0600);
    if (write(log, line, strlen(line)) < 0) abort();
    close(log);
    if (getenv("NAP_MS")) usleep(1000 * atoi(getenv("NAP_MS")));
    if (getenv("STALL_FROM") && n >= atoi(getenv("STALL_FROM"))) {
      close(creat("stalled", 0600));
      for (int nap = 0; nap < 30000 && access("go", F_OK); ++nap) usleep(10000);
    }
  }
  EACH out[i] = 2 * x[i];"#,
    shapes: "{ N = { from = 1, to = 40, step = 1 } }",
    ..DOUBLING
};

/// How often each of `LOGGING`'s cases has begun.
fn runs(sandbox: &Sandbox) -> HashMap<u32, usize> {
    let mut runs = HashMap::new();
    let log = std::fs::read_to_string(sandbox.path("runs")).unwrap_or_default();
    log.lines().for_each(|line| *runs.entry(line.parse().unwrap()).or_default() += 1);
    runs
}

fn reruns(sandbox: &Sandbox) -> usize {
    runs(sandbox).values().map(|count| count - 1).sum()
}

pub fn serve(sandbox: &Sandbox, flags: &str) -> Background {
    sandbox.listen(&format!("serve {flags}"))
}

pub fn agent(sandbox: &Sandbox, flags: &str, variables: &[(&str, &str)]) -> Background {
    Background::start(sandbox.agent(&format!("--runtime cpu {flags}")).envs(variables.iter().copied()))
}

/// Gives the sweep's id.
fn detach(sandbox: &Sandbox, flags: &str) -> String {
    sandbox.run(&words(&format!("sweep k.toml --samples 2 --detach {flags}"))).exits(0).stdout.trim().into()
}

fn status(sandbox: &Sandbox, id: &str) -> Json {
    sandbox.run(&["status", id, "--format", "json"]).exits(0).json()["sweeps"][0].clone()
}

fn devices(sandbox: &Sandbox) -> Vec<Json> {
    sandbox.run(&words("devices --format json")).exits(0).json()["devices"].as_array().unwrap().clone()
}

fn wait_for_devices(sandbox: &Sandbox, count: usize) {
    wait_until("the devices are there", || devices(sandbox).len() == count);
}

/// The report of a sweep once it is done.
#[track_caller]
fn finished(sandbox: &Sandbox, id: &str) -> Json {
    wait_until("the sweep is done", || status(sandbox, id)["state"] == "done");
    sandbox.run(&["report", id, "--format", "json"]).exits(0).json()
}

#[track_caller]
fn assert_all_passed(report: &Json, count: usize) {
    let cases = assert_consistent(report);
    assert!(cases.len() == count && cases.iter().all(|case| case["status"] == "pass"), "{cases:?}");
}

pub fn access(sandbox: &Sandbox, file: &str) -> Access {
    Access::read(&sandbox.path(&format!("state/{file}"))).unwrap()
}

/// The whole answer, over HTTP/1.1 as a probe or a scraper asks.
fn https_get(access: &Access, path: &str, token: Option<&str>) -> String {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(access.certificate.as_bytes()).unwrap()).unwrap();
    #[allow(deprecated, reason = "the product's own provider")]
    let mut config = rustls::ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".into()];
    let connection = rustls::ClientConnection::new(Arc::new(config), SERVER_NAME.try_into().unwrap()).unwrap();
    let mut stream = rustls::StreamOwned::new(connection, std::net::TcpStream::connect(&access.address).unwrap());
    let bearer = token.map(|token| format!("Authorization: Bearer {token}\r\n")).unwrap_or_default();
    write!(stream, "GET {path} HTTP/1.1\r\nHost: hipsweep\r\nConnection: close\r\n{bearer}\r\n").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}
