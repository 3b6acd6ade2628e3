//! The agent's side of the protocol: it registers on each new stream, and passes what it receives to the devices.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::future::join_all;
use futures_util::stream::{FuturesUnordered, StreamExt};
use hipsweep_kernels::model::outcome::Failure;
use hipsweep_proto::messages::Assignment;
use hipsweep_proto::tls::SignedAgentsClient;
use hipsweep_proto::v1::agent_message::Message as AgentPayload;
use hipsweep_proto::v1::coordinator_message::Message as CoordinatorPayload;
use hipsweep_proto::{PROTOCOL, v1};
use itertools::Itertools;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{Code, Status};

use crate::executor::assignment::ActiveAssignment;
use crate::executor::bench::{self, OpenBench};
use crate::executor::device_queue::DeviceQueue;
use crate::executor::node::NodeResources;
use crate::executor::outbox::Outbox;
use crate::executor::step::Preparing;
use crate::executor::{import, self_test};
use crate::supervisor::Supervisor;

/// How many assignments a device holds at least.
const MIN_QUEUE_DEPTH: usize = 3;

/// An assignment is usually about this many cases.
const CASES_AN_ASSIGNMENT: usize = 16;

/// The open benches by id, each with its sweep.
type Benches = HashMap<u64, (String, bench::BenchOrFailure)>;

pub struct Session {
    node: Arc<NodeResources>,
    instance: String,
    queues: Vec<DeviceQueue>,
    pub outbox: Outbox,
    pub has_been_accepted: Cell<bool>,
    draining: CancellationToken,
    /// A notice for the user, sent once the devices are registered.
    greeting: Option<String>,
}

fn opened(bench: Result<OpenBench>) -> bench::BenchOrFailure {
    Arc::new(bench.map_err(|why| Failure::to_start(format!("the agent cannot open the bench: {why:#}"))))
}

impl Session {
    pub fn new(node: Arc<NodeResources>, supervisors: &[Supervisor], greeting: Option<String>) -> Self {
        let queue_depth = MIN_QUEUE_DEPTH + node.compile_processes / (CASES_AN_ASSIGNMENT * supervisors.len().max(1));
        let queues = supervisors
            .iter()
            .map(|supervisor| DeviceQueue::new(node.clone(), supervisor.device.clone(), queue_depth))
            .collect();
        let instance = format!("{:032x}", fastrand::u128(..));
        Self {
            node,
            instance,
            queues,
            outbox: Outbox::default(),
            has_been_accepted: Cell::new(false),
            draining: CancellationToken::new(),
            greeting,
        }
    }

    /// Runs the devices until the agent has drained. An error means that every one of them is lost.
    pub async fn work(&self, supervisors: &mut [Supervisor]) -> Result<()> {
        let queues = self.queues.iter().zip(supervisors);
        let losses = join_all(queues.map(|(queue, supervisor)| queue.work(supervisor, &self.outbox, &self.draining)));
        let losses: Option<Vec<String>> = losses.await.into_iter().collect();
        losses.and_then(|mut losses| losses.pop()).map_or(Ok(()), |last| Err(anyhow::Error::msg(last)))
    }

    pub fn is_idle(&self) -> bool {
        self.queues.iter().all(DeviceQueue::is_idle)
    }

    /// Each device finishes the step that it is in, and starts no other.
    pub fn drain(&self) {
        self.draining.cancel();
        self.outbox.send(AgentPayload::Leaving(v1::Leaving {}));
    }

    fn registration(&self) -> v1::Register {
        let pieces = self.outbox.held().into_iter().chain(self.queues.iter().flat_map(DeviceQueue::held));
        let mut held = BTreeMap::new();
        for piece in pieces {
            held.entry(piece.assignment)
                .and_modify(|whole: &mut v1::Held| whole.cases.extend(&piece.cases))
                .or_insert(piece);
        }
        v1::Register {
            protocol: PROTOCOL,
            host: crate::os::slurm::host_name(),
            devices: self.queues.iter().map(|queue| queue.device.clone().into()).collect(),
            instance: self.instance.clone(),
            held: held.into_values().collect(),
            capabilities: [
                v1::Capability::Triage,
                v1::Capability::BlasNames,
                v1::Capability::Launchers,
                v1::Capability::Audits,
                v1::Capability::Python,
                v1::Capability::TaskProtocol,
                v1::Capability::Describe,
            ]
            .map(Into::into)
            .into(),
        }
    }

    /// Serves one stream, until the coordinator says goodbye or the stream breaks.
    pub async fn run_stream(&self, client: SignedAgentsClient) -> Result<()> {
        let outgoing = UnboundedReceiverStream::new(self.outbox.open(self.registration()));
        if self.draining.is_cancelled() {
            self.drain();
        }
        if let Some((text, queue)) = self.greeting.clone().zip(self.queues.first()) {
            self.outbox.send(AgentPayload::Notice(v1::Notice { device: queue.device.index, text }));
        }
        self.queues.iter().for_each(|queue| queue.announce_state(&self.outbox));
        let ended = tokio::select! {
            biased;
            never = self.node.pool.share(client.clone()) => match never {},
            ended = self.listen(client, outgoing) => ended,
        };
        self.outbox.close();
        // A sweep may end while the agent is disconnected, and no `SweepEnded` would come for it.
        self.node.on_sweep_ended();

        ended
    }

    async fn listen(
        &self,
        mut client: SignedAgentsClient,
        outgoing: UnboundedReceiverStream<v1::AgentMessage>,
    ) -> Result<()> {
        let (mut incoming, mut benches) = (client.work(outgoing).await?.into_inner(), Benches::new());
        self.has_been_accepted.set(true);
        tracing::info!("connected, with {} devices", self.queues.len());
        let mut imports = FuturesUnordered::new();
        loop {
            let received = tokio::select! {
                received = incoming.message() => received?,
                Some(()) = imports.next() => continue,
            };
            match received.context("the coordinator closed the stream")?.message {
                Some(CoordinatorPayload::Describe(v1::Describe { id, device, file })) => {
                    imports.push(self.describe(id, self.queue_of(device)?, file.unwrap_or_default()))
                }
                Some(CoordinatorPayload::Goodbye(_)) => return Ok(()),
                Some(CoordinatorPayload::Bench(sent)) => {
                    benches.insert(sent.id, (sent.sweep.clone(), self.open(&mut client, sent).await?));
                }
                Some(CoordinatorPayload::Assignment(sent)) => self.accept(sent.try_into()?, &benches).await?,
                Some(CoordinatorPayload::Ack(v1::Ack { sequence })) => self.outbox.acknowledge(sequence),
                Some(CoordinatorPayload::Withdraw(v1::Withdraw { assignments })) => {
                    self.withdraw(|held| assignments.contains(&held.assignment))
                }
                Some(CoordinatorPayload::SweepEnded(v1::SweepEnded { sweep })) => {
                    benches.retain(|_, (of, _)| *of != sweep);
                    self.withdraw(|held| held.sweep == sweep);
                    self.node.on_sweep_ended();
                }
                None => {}
            }
        }
    }

    /// Fetches and opens a bench. Only a broken stream is an error. A missing file fails just the bench, since its
    /// sweep may have just been cancelled.
    async fn open(&self, client: &mut SignedAgentsClient, sent: v1::Bench) -> Result<bench::BenchOrFailure> {
        let files = match bench::fetch(client, &sent.files).await {
            Err(why) if why.downcast_ref::<Status>().is_some_and(|status| status.code() != Code::NotFound) => {
                return Err(why);
            }
            files => files,
        };
        Ok(opened(async { OpenBench::open(&self.node, sent, files?).await }.await))
    }

    fn queue_of(&self, device: u32) -> Result<&DeviceQueue> {
        self.queues.iter().find(|queue| queue.device.index == device).context("work came for an unknown device")
    }

    async fn describe(&self, id: u64, queue: &DeviceQueue, file: v1::PythonFile) {
        let description = Some(import::describe(&self.node, &queue.device, file).await);
        self.outbox.send(AgentPayload::Described(v1::Described { id, description }));
    }

    async fn accept(&self, mut assignment: Assignment, benches: &Benches) -> Result<()> {
        let queue = self.queue_of(assignment.device)?;
        let mut own_bench = None;
        if assignment.triage == v1::Triage::SelfTest {
            own_bench = Some(opened(self_test::bench(&self.node).await));
            assignment.settings = self_test::SETTINGS;
            assignment.entrants.iter_mut().for_each(|entrant| *entrant = self_test::entrant(entrant.case, None));
        }
        let cases = assignment.entrants.iter().map(|entrant| {
            let sent = benches.get(&entrant.bench).map(|(_, bench)| bench);
            let bench = own_bench.as_ref().or(sent).context("work came for an unknown bench")?;
            anyhow::Ok(Preparing::start(&self.node, bench, &queue.device, entrant))
        });
        let cases = cases.try_collect()?;
        queue.accept(ActiveAssignment::new(assignment, cases));
        Ok(())
    }

    fn withdraw(&self, is_unwanted: impl Fn(&v1::Held) -> bool) {
        self.queues.iter().for_each(|queue| queue.withdraw(&self.outbox, &is_unwanted));
    }
}
