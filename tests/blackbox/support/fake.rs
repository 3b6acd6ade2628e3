//! An agent that the test scripts, to send what no sound agent would. It speaks protocol 1 as first released, and
//! fails the test if it is sent anything that an agent of that release would not know.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hipsweep_proto::access::Access;
use hipsweep_proto::v1::agent_message::Message as AgentPayload;
use hipsweep_proto::v1::case_result::Outcome;
use hipsweep_proto::v1::coordinator_message::Message as CoordinatorPayload;
use hipsweep_proto::v1::{self, Assignment, CaseResult};
use hipsweep_proto::{PROTOCOL, tls};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::time::timeout;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Status, Streaming};

use super::Sandbox;
use super::released::assert_in_protocol_1;

pub struct FakeAgent {
    outgoing: UnboundedSender<v1::AgentMessage>,
    incoming: Streaming<v1::CoordinatorMessage>,
    last_sequence: AtomicU64,
}

impl FakeAgent {
    pub async fn register(sandbox: &Sandbox, protocol: u32, host: &str, model: &str) -> Result<Self, Status> {
        let (name, target, runtime) = (model.into(), "gfx942".into(), v1::Runtime::Hip.into());
        let devices = vec![v1::Device { name, target, runtime, ..Default::default() }];
        let (outgoing, queued) = unbounded_channel();
        let instance = format!("{:x}", fastrand::u128(..));
        let register = v1::Register { protocol, host: host.into(), devices, instance, ..Default::default() };
        outgoing.send(AgentPayload::Register(register).into()).unwrap();
        let mut client =
            tls::connect(&Access::read(&sandbox.path("state/agent.access")).unwrap(), tls::Peer::Remote).await.unwrap();
        let incoming = client.work(UnboundedReceiverStream::new(queued)).await?.into_inner();
        let agent = Self { outgoing, incoming, last_sequence: AtomicU64::new(0) };
        // A real agent sends this before it runs anything. A refused one may have lost its stream already.
        agent.outgoing.send(AgentPayload::Measured(v1::Measured::default()).into()).ok();
        Ok(agent)
    }

    pub async fn join(sandbox: &Sandbox, host: &str) -> Self {
        Self::register(sandbox, PROTOCOL, host, "Fake").await.unwrap()
    }

    pub fn say(&self, message: AgentPayload) {
        let message = v1::AgentMessage::from(message);
        assert_in_protocol_1("AgentMessage", &message);
        self.outgoing.send(message).unwrap();
    }

    /// Pulls the next assignment, or returns `None` after a goodbye.
    pub async fn pull(&mut self) -> Result<Option<Assignment>, Status> {
        // The coordinator may already have closed the stream, which reading it shows.
        self.outgoing.send(AgentPayload::Pull(v1::Pull { device: 0 }).into()).ok();
        loop {
            let message = timeout(Duration::from_secs(120), self.incoming.message()).await.unwrap()?.unwrap();
            assert_in_protocol_1("CoordinatorMessage", &message);
            match message.message.unwrap() {
                CoordinatorPayload::Assignment(work) => return Ok(Some(work)),
                CoordinatorPayload::Goodbye(_) => return Ok(None),
                CoordinatorPayload::Describe(_) => unreachable!("it lists no such capability"),
                CoordinatorPayload::Bench(_)
                | CoordinatorPayload::Ack(_)
                | CoordinatorPayload::Withdraw(_)
                | CoordinatorPayload::SweepEnded(_) => {}
            }
        }
    }

    pub async fn take(&mut self) -> Assignment {
        self.pull().await.unwrap().unwrap()
    }

    /// Reports a result for each case of `work`. `result` gets the case's number, which is its place in the report.
    pub fn answer(&self, work: &Assignment, result: impl Fn(u64) -> CaseResult) {
        let cases = work.entrants.iter().map(|one| v1::ReportedCase { case: one.case, result: Some(result(one.case)) });
        self.say(AgentPayload::Report(v1::Report {
            assignment: work.id,
            attempt: work.attempt,
            sequence: self.last_sequence.fetch_add(1, Ordering::Relaxed) + 1,
            cases: cases.collect(),
        }));
    }

    /// Answers heats until a race arrives, and returns that race.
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
    let failure = v1::Failure { kind: kind.into(), reason: "as scripted".into(), ..Default::default() };
    CaseResult { outcome: Some(Outcome::Failure(failure)), ..Default::default() }
}
