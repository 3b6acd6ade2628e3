//! Builds that travel between agents which share no cache.

use std::time::Duration;

use hipsweep_proto::access::Access;
use hipsweep_proto::builds::{BuildKey, MAX_BUILD_BYTES};
use hipsweep_proto::tls;
use hipsweep_proto::v1::{BuildNote, BuildWord};
use rustix::process::Signal;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Code, Status, Streaming};

use crate::support::{Background, DOUBLING, Kernel, Sandbox, edit, files_in, read, statuses, wait_until, words};

/// Notes who compiles which variant. `$STALL` names one that never ends, and `$FAIL` one that fails.
const WRAPPER: &str = r#"case "$*" in *unit.cpp*)
  mode=$(sed -n 's/^#define MODE //p' unit.cpp)
  [ -n "$mode" ] && echo "$NODE $mode" >> "$COMPILES"
  while [ "$mode" = "${STALL-none}" ] && [ -e "$COMPILES" ]; do sleep 0.1; done
  [ "$mode" = "${FAIL-none}" ] && echo "error: as scripted" >&2 && exit 1
esac
exec c++ "$@"
"#;

/// Each variant is a build of its own, and there are shapes enough for every node to need them all.
fn fleet(modes: u32) -> Sandbox {
    let sandbox = Kernel { modes, shapes: "{ N = { from = 1, to = 48, step = 1 } }", ..DOUBLING }.in_sandbox();
    edit(&sandbox, "k.toml", "defines = {}", "");
    sandbox.write("wrapper.sh", WRAPPER);
    sandbox.write("compiles", "");
    let (wrapper, log) = (format!("sh {}", sandbox.path("wrapper.sh").display()), sandbox.path("compiles"));
    sandbox.with("CXX", wrapper).with("COMPILES", log)
}

fn node(sandbox: &Sandbox, index: u32, env: &[(&str, &str)]) -> Background {
    let flags = format!("--runtime cpu --device {index} --jobs 1 --cache-dir cache{index}");
    let mut command = sandbox.agent(&flags);
    command.env("NODE", index.to_string()).env("HIPSWEEP_LOG", "hipsweep_agent=debug").envs(env.iter().copied());
    Background::start(&mut command)
}

/// Each as `NODE MODE`, sorted.
fn compiles(sandbox: &Sandbox) -> Vec<String> {
    let mut lines: Vec<String> = read(sandbox, "compiles").lines().map(String::from).collect();
    lines.sort();
    lines
}

#[test]
fn eight_nodes_compile_each_variant_once_and_keep_what_they_receive() {
    let sandbox = fleet(5);
    let sweep = Background::listening(&sandbox, "--wait-for 8");
    let nodes: Vec<_> = (0..8).map(|index| node(&sandbox, index, &[])).collect();
    assert_eq!(sweep.end().all_pass().len(), 5 * 48);
    assert_eq!(compiles(&sandbox).len(), 5, "{:?}", compiles(&sandbox));
    let mut received = 0;
    for (index, node) in nodes.into_iter().enumerate() {
        let said = node.end().exits(0).stderr;
        let count = |word: &str| said.lines().filter(|line| line.contains(word) && line.contains(".hip")).count();
        assert_eq!(files_in(&sandbox, &format!("cache{index}")).len(), count("compiled") + count("received"));
        received += count("received");
    }
    assert!(received > 8, "only {received} builds travelled");
}

#[test]
fn a_waiter_compiles_other_builds_meanwhile_and_takes_over_from_a_holder_that_is_killed() {
    let sandbox = fleet(3);
    let sweep = Background::listening(&sandbox, "");
    // The reference is variant 0, so the holder comes to variant 1 before variant 2.
    let holder = node(&sandbox, 0, &[("STALL", "1")]);
    wait_until("the holder stalls", || compiles(&sandbox).contains(&"0 1".into()));
    let waiter = node(&sandbox, 1, &[]);
    wait_until("the waiter's one compiler moves on", || compiles(&sandbox).contains(&"1 2".into()));
    assert_eq!(compiles(&sandbox), ["0 0", "0 1", "1 2"]);
    holder.signal(Signal::KILL);
    sweep.end().all_pass();
    waiter.end().exits(0);
    assert_eq!(compiles(&sandbox), ["0 0", "0 1", "1 1", "1 2"]);
}

#[test]
fn one_nodes_compile_error_is_not_anothers() {
    let sandbox = fleet(2);
    let sweep = Background::listening(&sandbox, "--wait-for 2");
    let _nodes = [0, 1].map(|index| node(&sandbox, index, &[("FAIL", "1")]));
    assert_eq!(statuses(&sweep.end().exits(1).cases()), ["pass", "compile_error"].repeat(48));
    assert_eq!(compiles(&sandbox).iter().filter(|line| line.ends_with(" 1")).collect::<Vec<_>>(), ["0 1", "1 1"]);
}

#[test]
fn an_agent_remembers_neither_a_failure_nor_its_compiler_beyond_a_sweep() {
    let sandbox = fleet(2);
    let (_server, _node) = (sandbox.listen("serve"), node(&sandbox, 0, &[("FAIL", "1")]));
    let sweep = || sandbox.run(&words("sweep k.toml --shape 1 --samples 2 --format json"));
    assert_eq!(statuses(&sweep().exits(1).cases()), ["pass", "compile_error"]);
    edit(&sandbox, "wrapper.sh", "FAIL", "MENDED");
    sandbox.write("compiles", "");
    sweep().all_pass();
    assert_eq!(compiles(&sandbox), ["0 1"]);
    edit(&sandbox, "wrapper.sh", "exec c++", "[ \"$1\" = --version ] && echo upgraded\nexec c++");
    sweep().all_pass();
    assert_eq!(compiles(&sandbox), ["0 0", "0 1", "0 1"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_warm_nodes_cache_serves_a_cold_node_and_a_damaged_build_is_compiled_anew() {
    let sandbox = fleet(2);
    sandbox.sweep(&words("k.toml --shape 1 --cache-dir cache0")).all_pass();
    sandbox.write("compiles", "");
    let keys = files_in(&sandbox, "cache0").into_iter().map(|path| {
        let name = path.file_name().unwrap().to_str().unwrap();
        (std::array::from_fn(|at| u8::from_str_radix(&name[2 * at..][..2], 16).unwrap()), path)
    });
    let keys: Vec<(BuildKey, _)> = keys.collect();

    let _server = sandbox.listen("serve");
    let sweep =
        |flags: &str| sandbox.run(&words(&format!("sweep k.toml --samples 2 --format json {flags}"))).all_pass();
    let _warm = node(&sandbox, 0, &[]);
    sweep("--shape 1");
    let _cold = node(&sandbox, 1, &[]);
    sweep("--wait-for 2");
    assert_eq!((compiles(&sandbox), files_in(&sandbox, "cache1").len()), (vec![], keys.len()));

    let mut peer = Peer::connect(&sandbox, "agent").await.unwrap();
    for (key, path) in keys {
        let mut bytes = std::fs::read(path).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        peer.send(BuildNote::piece(key, bytes.len() as u32, 0, bytes));
    }
    assert_eq!(peer.want([0; 32]).await.unwrap().word(), BuildWord::Compile);
    let mut late = node(&sandbox, 2, &[]);
    sweep("--wait-for 3");
    late.wait_to_say("arrived damaged");
    assert_eq!(compiles(&sandbox), ["2 0", "2 1"]);
}

/// One end of `ShareBuilds`, which the test scripts.
struct Peer {
    outgoing: UnboundedSender<BuildNote>,
    incoming: Streaming<BuildNote>,
}

impl Peer {
    async fn connect(sandbox: &Sandbox, role: &str) -> Result<Self, Status> {
        let access = Access::read(&sandbox.path(&format!("state/{role}.access"))).unwrap();
        let (mut client, (outgoing, queued)) =
            (tls::connect(&access, tls::Peer::Remote).await.unwrap(), unbounded_channel());
        Ok(Self { outgoing, incoming: client.share_builds(UnboundedReceiverStream::new(queued)).await?.into_inner() })
    }

    fn send(&self, note: BuildNote) {
        self.outgoing.send(note).unwrap();
    }

    async fn next(&mut self) -> Result<BuildNote, Status> {
        Ok(tokio::time::timeout(Duration::from_secs(120), self.incoming.message()).await.unwrap()?.unwrap())
    }

    async fn want(&mut self, key: BuildKey) -> Result<BuildNote, Status> {
        self.send(BuildNote::new(key, BuildWord::Want));
        self.next().await
    }
}

#[tokio::test]
async fn the_coordinator_refuses_a_client_a_bad_key_and_a_bad_size_and_passes_on_only_whole_builds() {
    let (sandbox, key) = (DOUBLING.in_sandbox(), [1; 32]);
    let _sweep = Background::listening(&sandbox, "");
    assert_eq!(Peer::connect(&sandbox, "client").await.err().unwrap().code(), Code::Unauthenticated);
    let mut waiter = Peer::connect(&sandbox, "agent").await.unwrap();
    for bad in [
        BuildNote { key: b"../identity.json".into(), ..BuildNote::new(key, BuildWord::Want) },
        BuildNote::piece(key, MAX_BUILD_BYTES + 1, 0, vec![0]),
        BuildNote::piece(key, 4, 2, vec![0; 3]),
        BuildNote::piece(key, 4, u32::MAX, vec![0; 2]),
    ] {
        let mut holder = Peer::connect(&sandbox, "agent").await.unwrap();
        assert_eq!(holder.want(key).await.unwrap().word(), BuildWord::Compile);
        holder.send(BuildNote::piece(key, 4, 0, vec![0; 2]));
        assert_eq!(waiter.want(key).await.unwrap().word(), BuildWord::Wait);
        holder.send(bad);
        assert_eq!(holder.next().await.unwrap_err().code(), Code::InvalidArgument);
        assert_eq!(waiter.next().await.unwrap().word(), BuildWord::AskAgain);
    }
    waiter.send(BuildNote::piece(key, 4, 0, vec![1, 2]));
    waiter.send(BuildNote::piece(key, 4, 2, vec![3, 4]));
    assert_eq!(waiter.want(key).await.unwrap(), BuildNote::piece(key, 4, 0, vec![1, 2, 3, 4]));
}
