//! The dashboard's routes, by `curl`.

use super::served::Served;
use super::with_sweep_file;
use crate::cluster::access;
use crate::support::{Sandbox, assert_has, read, words};

#[test]
fn nothing_is_served_without_the_clients_token_or_its_cookie() {
    let served = Served::start(Sandbox::new());
    let Some(page) = served.get("/") else { return };
    assert_has(&page.headers, &["200", "content-security-policy: default-src 'none'; script-src 'sha256-", "no-store"]);
    assert!(!page.headers.contains("unsafe-"));

    let others = [access(&served.sandbox, "agent.access").token, read(&served.sandbox, "state/metrics.token")];
    let refused = others.iter().map(|token| format!("Authorization: Bearer {}", token.trim()));
    let refused =
        refused.chain([format!("Cookie: __Host-hipsweep={}", served.token), "Cookie: __Host-hipsweep=".into()]);
    for header in refused {
        for path in ["/", "/sweeps/x", "/data/overview", "/data/sweeps/x", "/data/summaries/x", "/data/history"] {
            assert_eq!(served.curl(path, &["-H", &header]).unwrap().status, 401, "{path} {header}");
        }
    }
    assert_eq!(served.curl(&format!("/?token={}", served.token), &[]).unwrap().status, 401);
    let wrong = served.curl("/", &["-d", &format!("token={}", others[0])]).unwrap();
    assert!(wrong.status == 401 && !wrong.headers.contains("set-cookie"));

    let entered = served.curl("/?sweep=x", &["-c", "jar", "-d", &format!("token={}", served.token)]).unwrap();
    assert_has(&entered.headers, &["303", "location: /?sweep=x", "secure; httponly; samesite=lax"]);
    assert!(!entered.headers.contains(&served.token));
    assert_eq!(served.curl("/data/overview", &["-b", "jar"]).unwrap().status, 200);
}

#[test]
fn every_format_downloads_as_the_command_writes_it() {
    let served = Served::start(with_sweep_file());
    let sandbox = &served.sandbox;
    let Some(missing) = served.get("/sweeps/none") else { return };
    assert_eq!((missing.status, missing.text().contains("no sweep has the id or label `none`")), (404, true));
    sandbox.sweep(&["s.toml", "--label", "a/b \"c\""]).exits(1);

    let listed: serde_json::Value = serde_json::from_slice(&served.get("/data/overview").unwrap().body).unwrap();
    let data: serde_json::Value =
        serde_json::from_slice(&served.get("/data/sweeps/a%2Fb%20%22c%22").unwrap().body).unwrap();
    let offered = data["formats"].as_array().unwrap().iter().map(|format| format.as_str().unwrap());
    assert!(offered.clone().count() == 11 && !offered.clone().any(|format| format.starts_with("rocfft")));
    let formats = listed["formats"].as_array().unwrap().iter().map(|format| format.as_str().unwrap());
    assert_eq!(formats.len(), 13);
    let (path, id) = ("/sweeps/a%2Fb%20%22c%22", listed["sweeps"][0]["id"].as_str().unwrap());
    for format in formats {
        let answer = served.get(&format!("{path}?format={format}")).unwrap();
        if format.starts_with("rocfft") {
            assert_eq!((answer.status, answer.text().contains("FFT")), (422, true), "{}", answer.text());
            continue;
        }
        assert_has(&answer.headers, &["200", &format!("attachment; filename=\"{id}-{format}.")]);
        if answer.headers.contains("application/x-tar") {
            sandbox.run(&["report", "--format", format, "--out", format]).exits(0);
            let compared = sandbox.command("tar", &["-xf", "body", "-C", "tmp", "--one-top-level=unpacked"]).status();
            assert!(compared.unwrap().success());
            assert!(sandbox.command("diff", &["-rN", format, "tmp/unpacked"]).status().unwrap().success(), "{format}");
            std::fs::remove_dir_all(sandbox.path("tmp/unpacked")).ok();
        } else {
            assert_eq!(answer.text(), sandbox.run(&["report", "--top", "0", "--format", format]).stdout, "{format}");
        }
    }

    sandbox.sweep(&words("s.toml --label new --only right")).exits(0);
    let compared = served.get(&format!("/sweeps/new?format=markdown&baseline={id}&threshold=1e9")).unwrap();
    assert_has(compared.text(), &["2 same", "only in the baseline"]);
    for (query, phrase) in [("format=jsno", "json"), ("threshold=nan", "percentage"), ("fromat=csv", "fromat")] {
        let refused = served.get(&format!("{path}?{query}")).unwrap();
        assert_eq!((refused.status, refused.text().contains(phrase)), (400, true), "{}", refused.text());
    }
}
