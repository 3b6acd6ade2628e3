//! Everything that a desk waits for.

use std::time::{Duration, Instant};

use anyhow::Result;
use hipsweep_proto::signals::Signals;
use hipsweep_proto::v1;
use hipsweep_proto::v1::coordinator_message::Message;

use super::Desk;
use crate::launch::Launched;
use crate::service::{Event, Events, FromAgent};

const EVENTS_A_COMMIT: usize = 2000;
const TICK: Duration = Duration::from_millis(250);
const GOODBYE_LIMIT: Duration = Duration::from_secs(2);

pub struct Inputs {
    events: Events,
    pub launched: Launched,
    signals: Signals,
    queue_read: Instant,
}

impl Inputs {
    pub fn new((launched, events): (Launched, Events), signals: Signals) -> Self {
        Self { events, launched, signals, queue_read: Instant::now() }
    }

    /// Hands the desk the events that have come, or none after a tick. An error ends the run.
    pub async fn feed(&mut self, desk: &mut Desk, serves: bool) -> Result<()> {
        let mut batch = Vec::new();
        tokio::select! {
            biased;
            signalled = self.signals.next() => return Err(signalled.into()),
            1.. = self.events.recv_many(&mut batch, EVENTS_A_COMMIT) => {}
            why = self.launched.exhausted() => return Err(why),
            () = tokio::time::sleep(TICK) => {}
        }
        if self.queue_read.elapsed() >= TICK || batch.iter().any(|event| matches!(event, Event::QueueChanged)) {
            desk.follow_the_queue(serves)?;
            self.queue_read = Instant::now();
        }
        batch.into_iter().for_each(|event| desk.handle(event));
        Ok(())
    }

    /// Waits until the agents have heard the goodbye, and says it to any that join meanwhile.
    pub async fn dismiss(self, mut agents: super::fleet::Fleet) {
        let Self { mut events, launched, .. } = self;
        let emptied = async {
            while !(agents.agents.is_empty() && events.is_empty()) {
                match events.recv().await {
                    Some(Event::Agent(agent, FromAgent::Joined(registration, line))) => {
                        line.send(Message::Goodbye(v1::Goodbye {}));
                        agents.join(agent, &registration, line);
                    }
                    Some(Event::Agent(agent, FromAgent::Left(_))) => drop(agents.leave(agent)),
                    Some(_) => {}
                    None => break,
                }
            }
        };
        // One that is frozen finds the coordinator gone, as after any other loss.
        let _ = tokio::join!(launched.stop(), tokio::time::timeout(GOODBYE_LIMIT, emptied));
    }
}
