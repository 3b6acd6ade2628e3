//! Health, reflection, metrics and logs, and what a scripted peer can do to the services.

use hipsweep_proto::tls::{self, Peer};
use hipsweep_proto::v1;
use hipsweep_proto::v1::sweeps_client::SweepsClient;
use prost::Message;
use rustix::process::Signal;
use tonic::Code;
use tonic_health::pb::health_client::HealthClient;
use tonic_reflection::pb::v1 as reflection;

use super::*;
use crate::support::{assert_has, read};

async fn channel(sandbox: &Sandbox, token: Option<&str>) -> tls::Signed {
    let mut access = access(sandbox, "client.access");
    access.token = token.map_or(access.token, str::to_owned);
    tls::channel(&access, Peer::Remote).await.unwrap()
}

async fn services(channel: tls::Signed) -> Result<String, tonic::Status> {
    let message_request = Some(reflection::server_reflection_request::MessageRequest::ListServices(String::new()));
    let request = tokio_stream::iter([reflection::ServerReflectionRequest { host: String::new(), message_request }]);
    let mut client = reflection::server_reflection_client::ServerReflectionClient::new(channel);
    Ok(format!("{:?}", client.server_reflection_info(request).await?.into_inner().message().await?))
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_health_checks_work_without_a_token() {
    let sandbox = Sandbox::new();
    let _serve = serve(&sandbox, "");
    let mut health = HealthClient::new(channel(&sandbox, Some("none")).await);
    for service in ["", "hipsweep.v1.Agents"] {
        let answer = health.check(tonic_health::pb::HealthCheckRequest { service: service.into() }).await.unwrap();
        assert_eq!(answer.get_ref().status().as_str_name(), "SERVING");
    }
    assert_eq!(services(channel(&sandbox, Some("none")).await).await.unwrap_err().code(), Code::Unauthenticated);
    assert_has(&services(channel(&sandbox, None).await).await.unwrap(), &["hipsweep.v1.Agents", "hipsweep.v1.Sweeps"]);

    let agents = access(&sandbox, "agent.access");
    assert_has(&https_get(&agents, "/healthz", None), &["200 OK"]);
    for token in [None, Some(&*agents.token)] {
        assert_has(&https_get(&agents, "/metrics", token), &["401"]);
    }
    let mut scraper = SweepsClient::new(channel(&sandbox, Some(read(&sandbox, "state/metrics.token").trim())).await);
    assert_eq!(scraper.list(v1::ListRequest {}).await.unwrap_err().code(), Code::Unauthenticated);
}

#[test]
fn the_metrics_count_agents_sweeps_and_results_and_the_logs_can_be_json() {
    let sandbox = DOUBLING.in_sandbox();
    let (serve, agent) = (serve(&sandbox, "--log-format json"), agent(&sandbox, "--device 0,1 --log-format json", &[]));
    detach(&sandbox, "--on absent");
    finished(&sandbox, &detach(&sandbox, "--set N=1,2,3"));
    let metrics =
        https_get(&access(&sandbox, "client.access"), "/metrics", Some(read(&sandbox, "state/metrics.token").trim()));
    let lines =
        ["agents 1", "devices{state=\"idle\"} 2", "sweeps{state=\"queued\"} 1", "waiting_sweeps 1", "results_total 3"];
    lines.iter().for_each(|line| assert_has(&metrics, &[&format!("\nhipsweep_{line}\n")]));

    let second = sandbox.run(&words("serve --listen 127.0.0.1:0 --log-format json")).exits(3).stderr;
    let logs = [agent, serve].map(|process| {
        process.signal(Signal::TERM);
        process.end().exits(0).stderr
    });
    let entries: Vec<Json> = (logs.concat() + &second).lines().map(|line| line.parse().unwrap()).collect();
    assert!(entries.iter().all(|entry| entry["timestamp"].is_string() && entry["message"].is_string()));
    assert!(entries.iter().any(|entry| entry["state"] == "done") && entries.last().unwrap()["level"] == "ERROR");
}

/// `k.toml` as a client sends it, with its source also shipped under `stray`.
fn submission(sandbox: &Sandbox, stray: &str) -> v1::Submission {
    let files =
        [("k.toml", "k.toml"), ("k.hip", "k.hip"), (stray, "k.hip")].map(|(path, from)| (path, read(sandbox, from)));
    let file = |(path, text): &(&str, String)| v1::File {
        path: (*path).into(),
        hash: blake3::hash(text.as_bytes()).to_string(),
    };
    let row = |name: &str, whole| {
        Some(v1::Row {
            values: vec![v1::NamedValue { name: name.into(), value: Some(v1::named_value::Value::Whole(whole)) }],
        })
    };
    let bench = v1::SubmittedBench {
        name: "k".into(),
        shipment: Some(v1::Bench {
            manifest: "k.toml".into(),
            files: files.iter().map(file).collect(),
            reference_params: row("MODE", 0),
            ..Default::default()
        }),
        shapes: vec![v1::TaggedShape { shape: row("N", 8), tags: None }],
        variants: vec![v1::Variant { name: "only".into(), params: row("MODE", 0), yardstick: false }],
        ..Default::default()
    };
    v1::Submission {
        name: "scripted".into(),
        benches: vec![bench],
        blobs: files.map(|(_, text)| text.into()).into(),
        ..Default::default()
    }
}

async fn submit(client: &mut SweepsClient<tls::Signed>, data: Vec<u8>) -> Result<Json, tonic::Status> {
    Ok(client.submit(tokio_stream::iter([v1::BlobChunk { data }])).await?.get_ref().json.parse().unwrap())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_shipped_file_lands_inside_the_work_folder_whatever_its_path() {
    let sandbox = DOUBLING.in_sandbox();
    let _up = (serve(&sandbox, ""), agent(&sandbox, "--device 0", &[]));
    let (mut client, outside) = (SweepsClient::new(channel(&sandbox, None).await), sandbox.path("escaped"));
    for stray in [outside.display().to_string(), format!("{}{}", "../".repeat(60), outside.display())] {
        let queued = submit(&mut client, submission(&sandbox, &stray).encode_to_vec()).await.unwrap();
        assert_all_passed(&finished(&sandbox, queued["id"].as_str().unwrap()), 1);
        assert!(!outside.exists());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_or_oversized_submission_is_refused_and_the_coordinator_goes_on() {
    let sandbox = DOUBLING.in_sandbox();
    let (serve, _agent) = (serve(&sandbox, ""), agent(&sandbox, "--device 0", &[]));
    let (mut client, sound) = (SweepsClient::new(channel(&sandbox, None).await), submission(&sandbox, "extra"));
    let mistakes: [fn(&mut v1::Submission); 5] = [
        |sent| sent.blobs.clear(),
        |sent| sent.benches[0].shapes.clear(),
        |sent| sent.benches[0].variants[0].yardstick = true,
        |sent| sent.settings = Some(v1::Settings { samples: Some(0), ..Default::default() }),
        |sent| {
            sent.benches[0].shapes = vec![sent.benches[0].shapes[0].clone(); 1001];
            sent.benches[0].variants =
                (0..1000).map(|name| v1::Variant { name: name.to_string(), ..Default::default() }).collect();
        },
    ];
    for mistake in mistakes {
        let mut sent = sound.clone();
        mistake(&mut sent);
        assert_eq!(submit(&mut client, sent.encode_to_vec()).await.unwrap_err().code(), Code::InvalidArgument);
    }
    assert_eq!(submit(&mut client, vec![0; 17 << 20]).await.unwrap_err().code(), Code::OutOfRange);

    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..150 {
        let mut bytes = sound.encode_to_vec();
        bytes[random.usize(..330)] = random.u8(..);
        let code = submit(&mut client, bytes).await.err().map(|refusal| refusal.code());
        assert!(matches!(code, None | Some(Code::InvalidArgument)), "{code:?}");
    }
    assert_all_passed(&finished(&sandbox, &detach(&sandbox, "")), 1);
    assert!(!serve.said().contains("panicked"));
}
