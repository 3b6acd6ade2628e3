//! The manifests of `deploy/kubernetes`, on a real API server. There is no node, so no pod runs.

use std::path::{Path, PathBuf};

use hipsweep_proto::access::Identity;
use serde_json::Value as Json;

use super::{assert_flags_exist, free_ports};
use crate::support::rocm::installed;
use crate::support::{Background, Ran, Sandbox, read_in_repo, repo, wait_until, words};

struct Cluster {
    _servers: [Background; 2],
    sandbox: Sandbox,
    tools: PathBuf,
}

impl Cluster {
    fn start(tools: &Path) -> Self {
        let (sandbox, [store, peers, api]) = (Sandbox::new(), free_ports());
        let identity = Identity::generate().unwrap();
        sandbox.write("tls.crt", &identity.certificate);
        sandbox.write("tls.key", &identity.private_key);
        sandbox.write("tokens.csv", format!("{},admin,1,system:masters\n", identity.client_token));
        let config = serde_json::json!({
            "current-context": "test",
            "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "test", "namespace": "hipsweep" } }],
            "users": [{ "name": "test", "user": { "token": identity.client_token } }],
            "clusters": [{ "name": "test", "cluster": {
                "server": format!("https://127.0.0.1:{api}"), "certificate-authority": "tls.crt", "tls-server-name": "hipsweep",
            } }],
        });
        sandbox.write("kubeconfig", config.to_string());
        let (config, home) = (sandbox.path("kubeconfig"), sandbox.path(""));
        let sandbox = sandbox.with("KUBECONFIG", config).with("HOME", home).with("NO_PROXY", "127.0.0.1");

        let (store, peers) = (format!("http://127.0.0.1:{store}"), format!("http://127.0.0.1:{peers}"));
        let etcd = format!(
            "--data-dir etcd --listen-client-urls {store} --advertise-client-urls {store} --listen-peer-urls {peers} \
             --initial-advertise-peer-urls {peers} --initial-cluster default={peers}"
        );
        let server = format!(
            "--etcd-servers {store} --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port {api} \
             --endpoint-reconciler-type none --tls-cert-file tls.crt --tls-private-key-file tls.key \
             --token-auth-file tokens.csv --service-account-issuer test --service-account-key-file tls.crt \
             --service-account-signing-key-file tls.key --service-cluster-ip-range 10.0.0.0/24"
        );
        let start = |tool: &str, line: &str| Background::start(&mut sandbox.command(tools.join(tool), &words(line)));
        let _servers = [start("etcd", &etcd), start("kube-apiserver", &server)];
        let mut cluster = Self { _servers, sandbox, tools: tools.into() };
        wait_until("the API server is ready", || {
            cluster._servers.iter_mut().for_each(|server| assert!(!server.has_ended(), "{}", server.said()));
            std::thread::sleep(std::time::Duration::from_millis(200));
            cluster.kubectl(&words("get --raw /readyz")).status == Some(0)
        });
        cluster
    }

    fn kubectl(&self, args: &[&str]) -> Ran {
        self.sandbox.command(self.tools.join("kubectl"), args).output().unwrap().into()
    }

    fn get(&self, object: &str) -> Json {
        self.kubectl(&["get", object, "--output=json"]).exits(0).json()
    }
}

#[test]
fn the_manifests_apply_and_fit_each_other_and_the_binaries() {
    let Some(tools) = installed("HIPSWEEP_TEST_KUBERNETES") else { return };
    let (cluster, manifests) = (Cluster::start(&tools), repo("deploy/kubernetes"));
    let apply = || cluster.kubectl(&["apply", "--validate=strict", "--warnings-as-errors", "-k", &manifests]).exits(0);
    apply();

    let [coordinator, agent] = ["statefulset/hipsweep-coordinator", "deployment/hipsweep-agent"]
        .map(|object| cluster.get(object)["spec"]["template"].clone());
    let [server, worker] = [&coordinator, &agent].map(|pod| &pod["spec"]["containers"][0]);
    for container in [server, worker] {
        let line = ["command", "args"].into_iter().flat_map(|key| container[key].as_array().unwrap());
        assert_flags_exist(&line.map(|word| word.as_str().unwrap()).collect::<Vec<_>>());
    }
    assert_eq!(cluster.get("service/hipsweep-coordinator")["spec"]["selector"], coordinator["metadata"]["labels"]);
    for probe in ["startupProbe", "readinessProbe", "livenessProbe"].map(|probe| &server[probe]["httpGet"]) {
        assert!(probe["scheme"] == "HTTPS" && probe["port"] == server["ports"][0]["name"], "{probe}");
    }
    assert_eq!(worker["resources"]["limits"]["amd.com/gpu"], "1");
    assert_eq!(agent["spec"]["volumes"][0]["secret"]["defaultMode"], 0o400);

    // The manual's command, given the file that it would read from the coordinator's pod.
    let manual = read_in_repo("docs/reference/deploy.md");
    let filling = manual.split_once("/agent.access |\n").unwrap().1.split_once("\n```").unwrap().0;
    let line = format!("PATH={}:$PATH; printf token | {filling}", tools.display());
    Ran::from(cluster.sandbox.command("sh", &["-c", &line]).output().unwrap()).exits(0);
    apply();
    let secret = agent["spec"]["volumes"][0]["secret"]["secretName"].as_str().unwrap();
    assert_eq!(cluster.get(&format!("secret/{secret}"))["data"]["agent.access"], "dG9rZW4=");
}
