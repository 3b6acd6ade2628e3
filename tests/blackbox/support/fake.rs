//! An agent that the test scripts, to send what no sound agent would.

use std::time::Duration;

use hipsweep_proto::access::Access;
use hipsweep_proto::v1::agent_message::Message as Said;
use hipsweep_proto::v1::case_result::Outcome;
use hipsweep_proto::v1::coordinator_message::Message as Heard;
use hipsweep_proto::v1::{self, Assignment, CaseResult};
use hipsweep_proto::{PROTOCOL, tls};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::time::timeout;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Status, Streaming};

use super::Sandbox;

pub struct FakeAgent {
    outgoing: UnboundedSender<v1::AgentMessage>,
    incoming: Streaming<v1::CoordinatorMessage>,
}

impl FakeAgent {
    pub async fn register(sandbox: &Sandbox, protocol: u32, host: &str, model: &str) -> Result<Self, Status> {
        let (name, target, runtime) = (model.into(), "gfx942".into(), v1::Runtime::Hip.into());
        let devices = vec![v1::Device { name, target, runtime, ..Default::default() }];
        let (outgoing, queued) = unbounded_channel();
        outgoing
            .send(Said::Register(v1::Register { protocol, host: host.into(), devices, ..Default::default() }).into())
            .unwrap();
        let mut client =
            tls::connect(&Access::read(&sandbox.path("state/agent.access")).unwrap(), tls::Peer::Remote).await.unwrap();
        Ok(Self { outgoing, incoming: client.work(UnboundedReceiverStream::new(queued)).await?.into_inner() })
    }

    pub async fn join(sandbox: &Sandbox, host: &str) -> Self {
        Self::register(sandbox, PROTOCOL, host, "Fake").await.unwrap()
    }

    pub fn say(&self, message: Said) {
        self.outgoing.send(message.into()).unwrap();
    }

    /// The next assignment, or nothing after a goodbye.
    pub async fn pull(&mut self) -> Result<Option<Assignment>, Status> {
        // The coordinator may already have closed the stream, which reading it shows.
        self.outgoing.send(Said::Pull(v1::Pull { device: 0 }).into()).ok();
        loop {
            match timeout(Duration::from_secs(120), self.incoming.message()).await.unwrap()?.unwrap().message.unwrap() {
                Heard::Assignment(work) => return Ok(Some(work)),
                Heard::Goodbye(_) => return Ok(None),
                Heard::Bench(_) => {}
                other => panic!("an agent of the first release was sent {other:?}"),
            }
        }
    }

    pub async fn take(&mut self) -> Assignment {
        self.pull().await.unwrap().unwrap()
    }

    /// Cases are numbered in the report's order.
    pub fn answer(&self, work: &Assignment, result: impl Fn(u64) -> CaseResult) {
        let cases = work.entrants.iter().map(|one| v1::ReportedCase { case: one.case, result: Some(result(one.case)) });
        self.say(Said::Report(v1::Report {
            assignment: work.id,
            attempt: work.attempt,
            sequence: 0,
            cases: cases.collect(),
        }));
    }

    /// Answers heats, and gives the first race.
    pub async fn run_heats(&mut self, result: impl Fn(u64) -> CaseResult) -> Assignment {
        loop {
            match self.take().await {
                work if work.mode() == v1::Mode::Race => return work,
                work => self.answer(&work, &result),
            }
        }
    }

    pub async fn finish(mut self, result: impl Fn(u64) -> CaseResult) {
        while let Some(work) = self.pull().await.unwrap() {
            self.answer(&work, &result);
        }
    }
}

pub fn measured(samples: &[f64], check: Option<v1::measurement::Check>) -> CaseResult {
    let (samples_us, method, cache) = (samples.into(), v1::Method::Graph.into(), v1::Cache::Cold.into());
    let pass = v1::Measurement { samples_us, launches_per_sample: 1, method, cache, check, ..Default::default() };
    CaseResult { outcome: Some(Outcome::Pass(pass)), ..Default::default() }
}

pub fn timed(samples: &[f64]) -> CaseResult {
    measured(samples, Some(v1::measurement::Check::MaxError(0.0)))
}

pub fn failed(kind: v1::FailureKind) -> CaseResult {
    let failure = v1::Failure { kind: kind.into(), reason: "as scripted".into() };
    CaseResult { outcome: Some(Outcome::Failure(failure)), ..Default::default() }
}
