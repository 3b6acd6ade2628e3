//! Everything that the engine waits for: events, signals, finished loads and the exit of its agents.

use std::time::{Duration, Instant};

use anyhow::Result;
use hipsweep_proto::signals::Signals;
use hipsweep_proto::v1;
use hipsweep_proto::v1::coordinator_message::Message;

use crate::engine::fleet::Fleet;
use crate::engine::{Engine, EngineEvent, FromAgent};
use crate::launch::Launched;
use crate::service::Events;

const EVENTS_A_COMMIT: usize = 2000;
const TICK: Duration = Duration::from_millis(250);
const GOODBYE_LIMIT: Duration = Duration::from_secs(2);

pub struct Inputs {
    events: Events,
    pub launched: Launched,
    signals: Signals,
    queue_read: Instant,
    has_local_agent_joined: bool,
}

impl Inputs {
    pub fn new((launched, events): (Launched, Events), signals: Signals) -> Self {
        Self { events, launched, signals, queue_read: Instant::now(), has_local_agent_joined: false }
    }

    /// Waits up to one tick for events, and passes them to the engine. An error ends the run.
    pub async fn feed(&mut self, engine: &mut Engine) -> Result<()> {
        let mut batch = Vec::new();
        // The engine must handle a dead agent's departure before the restart, so that the new agent takes over its
        // devices and its work.
        let has_local_agent_joined_now = self.launched.is_local() && !engine.fleet.agents.is_empty();
        self.has_local_agent_joined |= has_local_agent_joined_now;
        tokio::select! {
            biased;
            signalled = self.signals.next() => return Err(signalled.into()),
            1.. = self.events.recv_many(&mut batch, EVENTS_A_COMMIT) => {}
            why = self.launched.exhausted(), if !has_local_agent_joined_now => self.replace_agent(engine, why).await?,
            () = engine.a_load_ends() => {}
            () = tokio::time::sleep(if engine.has_more_to_do() { Duration::ZERO } else { TICK }) => {}
        }
        if self.queue_read.elapsed() >= TICK || batch.iter().any(|event| matches!(event, EngineEvent::QueueChanged)) {
            engine.follow_the_queue()?;
            self.queue_read = Instant::now();
        }
        batch.into_iter().for_each(|event| engine.handle(event));
        Ok(())
    }

    /// Restarts a local agent that a signal killed, since a case fails only after it has killed several. In any other
    /// case, returns `why` as the error.
    async fn replace_agent(&mut self, engine: &mut Engine, why: anyhow::Error) -> Result<()> {
        if let Launched::Local(agent) = &mut self.launched
            && self.has_local_agent_joined
            && let Some(signal) = agent.fatal_signal()
        {
            agent.restart(engine.results_committed).await?;
            engine.notices.push(format!("the agent on this machine died of signal {signal}, and is started again"));
            return Ok(());
        }
        Err(why)
    }

    /// Waits until the agents have disconnected, and sends a goodbye to any that join meanwhile.
    pub async fn dismiss(self, mut fleet: Fleet) {
        let Self { mut events, launched, .. } = self;
        let emptied = async {
            while !(fleet.agents.is_empty() && events.is_empty()) {
                match events.recv().await {
                    Some(EngineEvent::Agent(agent, FromAgent::Joined(registration, sender))) => {
                        sender.send(Message::Goodbye(v1::Goodbye {}));
                        fleet.join(agent, &registration, sender);
                    }
                    Some(EngineEvent::Agent(agent, FromAgent::Left(_))) => drop(fleet.leave(agent)),
                    Some(_) => {}
                    None => break,
                }
            }
        };
        // A frozen agent is not waited for. It later finds the coordinator gone, as after any lost connection.
        let _ = tokio::join!(launched.stop(), tokio::time::timeout(GOODBYE_LIMIT, emptied));
    }
}
