//! One connection to a coordinator: registers, pulls assignments, and reports on them.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::future::join_all;
use hipsweep_kernels::outcome::FailureKind;
use hipsweep_kernels::settings::Mode;
use hipsweep_proto::messages::{Assignment, Report};
use hipsweep_proto::tls::Client;
use hipsweep_proto::v1::agent_message::Message as Said;
use hipsweep_proto::v1::coordinator_message::Message as Heard;
use hipsweep_proto::{PROTOCOL, v1};
use itertools::Itertools;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_stream::wrappers::UnboundedReceiverStream;

use crate::bench::{self, Bench};
use crate::idle::Idle;
use crate::node::Node;
use crate::step::{self, Preparing};
use crate::supervisor::Supervisor;

/// How many assignments a device holds, so that later ones compile while it runs the first.
const IN_HAND: usize = 3;

/// An assignment is usually about this many cases.
const CASES_AN_ASSIGNMENT: usize = 16;

pub enum Ending {
    Goodbye,
    /// With the last one's reason.
    AllDevicesLost(String),
}

struct Outbox(UnboundedSender<v1::AgentMessage>);

impl Outbox {
    fn say(&self, message: Said) {
        // If the stream has closed, reading from it is about to say why.
        self.0.send(message.into()).ok();
    }
}

pub struct Session<'a> {
    pub node: &'a Arc<Node>,
    pub idle: &'a Idle,
    /// Sent to the user once the devices are registered.
    pub greeting: Option<String>,
}

impl Session<'_> {
    pub async fn run(&self, mut client: Client, supervisors: &mut [Supervisor]) -> Result<Ending> {
        let (sender, outgoing) = unbounded_channel();
        let outbox = Outbox(sender);
        let devices = supervisors.iter().map(|supervisor| supervisor.device.clone()).collect_vec();
        let host = hipsweep_proto::host_name();
        let registered = devices.iter().cloned().map(Into::into).collect();
        outbox.say(Said::Register(v1::Register { protocol: PROTOCOL, host, devices: registered }));
        if let Some((text, device)) = self.greeting.clone().zip(devices.first()) {
            outbox.say(Said::Notice(v1::Notice { device: device.index, text }));
        }
        for _ in 0..IN_HAND + self.node.compile_processes / (CASES_AN_ASSIGNMENT * devices.len().max(1)) {
            devices.iter().for_each(|device| outbox.say(Said::Pull(v1::Pull { device: device.index })));
        }
        let mut incoming = client.work(UnboundedReceiverStream::new(outgoing)).await?.into_inner();
        tracing::info!("connected, with {} devices", devices.len());

        let mut queues = HashMap::new();
        let serving = supervisors.iter_mut().map(|supervisor| {
            let (queue, assignments) = unbounded_channel();
            queues.insert(supervisor.device.index, (supervisor.device.clone(), queue));
            self.serve(supervisor, assignments, &outbox)
        });
        let serving = join_all(serving.collect_vec());
        let listening = async {
            let mut benches = HashMap::new();
            loop {
                match incoming.message().await?.context("the coordinator closed the stream")?.message {
                    Some(Heard::Goodbye(_)) => return Ok(Ending::Goodbye),
                    Some(Heard::Bench(sent)) => {
                        let (id, files) = (sent.id, bench::fetch(&mut client, &sent.files).await?);
                        let failed =
                            |why| FailureKind::Failed.because(format!("the agent cannot open the bench: {why:#}"));
                        benches.insert(id, Arc::new(Bench::open(self.node, sent, files).map_err(failed)));
                    }
                    Some(Heard::Assignment(sent)) => {
                        let assignment = Assignment::try_from(sent)?;
                        let (device, queue) =
                            queues.get(&assignment.device).context("work came for an unknown device")?;
                        let cases = assignment.entrants.iter().map(|entrant| {
                            let bench = benches.get(&entrant.bench).context("work came for an unknown bench")?;
                            anyhow::Ok(step::prepare(self.node, bench, device, entrant))
                        });
                        let cases = cases.try_collect()?;
                        // A lost device takes no more, and the coordinator has been told.
                        queue.send((assignment, cases)).ok();
                    }
                    None => {}
                }
            }
        };
        tokio::select! {
            ending = listening => ending,
            mut reasons = serving => Ok(Ending::AllDevicesLost(reasons.pop().unwrap_or_default())),
        }
    }

    /// Runs a device's assignments until the device is lost, and gives the reason.
    async fn serve(
        &self,
        supervisor: &mut Supervisor,
        mut assignments: UnboundedReceiver<(Assignment, Vec<Preparing>)>,
        outbox: &Outbox,
    ) -> String {
        let device = supervisor.device.index;
        supervisor.forget_failures();
        if let Ok(ceilings) = supervisor.ceilings(&drop).await {
            tracing::debug!(?ceilings);
        }
        let has_told = Cell::new(false);
        let notify = |text: String| {
            if !has_told.replace(true) {
                tracing::info!(device, "{text}");
                outbox.say(Said::Notice(v1::Notice { device, text }));
            }
        };
        while let Some((assignment, cases)) = assignments.recv().await {
            let _busy = self.idle.busy();
            let together = if matches!(assignment.mode, Mode::Heats | Mode::Build) { 1 } else { cases.len().max(1) };
            let mut cases = assignment.entrants.iter().map(|entrant| entrant.case).zip(cases).peekable();
            while cases.peek().is_some() {
                match step::run(
                    supervisor,
                    assignment.mode,
                    assignment.settings,
                    cases.by_ref().take(together).collect(),
                    &notify,
                )
                .await
                {
                    Ok(cases) => {
                        let report = Report { assignment: assignment.id, attempt: assignment.attempt, cases };
                        outbox.say(Said::Report(report.into()));
                    }
                    Err(why) => {
                        let reason = format!("{why:#}");
                        outbox.say(Said::DeviceLost(v1::DeviceLost { device, reason: reason.clone() }));
                        return format!("device {device}: {reason}");
                    }
                }
            }
            outbox.say(Said::Pull(v1::Pull { device }));
        }
        String::new()
    }
}
