//! What the agent says to its coordinator. A report is kept until it is acknowledged, through any number of streams.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use hipsweep_proto::v1;
use hipsweep_proto::v1::agent_message::Message as Said;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

#[derive(Default)]
pub struct Outbox {
    stream: RefCell<Option<UnboundedSender<v1::AgentMessage>>>,
    /// Each with the assignment that it is of, less its cases.
    unacknowledged: RefCell<VecDeque<(v1::Held, v1::Report)>>,
    last_sequence: Cell<u64>,
}

impl Outbox {
    /// Whatever is said with no stream is either said again on the next, or no longer matters.
    pub fn say(&self, message: Said) {
        self.stream.borrow().as_ref().map(|stream| stream.send(message.into()));
    }

    pub fn report(&self, of: &v1::Held, report: v1::Report) {
        self.last_sequence.update(|sequence| sequence + 1);
        let report = v1::Report { sequence: self.last_sequence.get(), ..report };
        // A coordinator of the first release names no sweep, and acknowledges nothing.
        if !of.sweep.is_empty() {
            self.unacknowledged.borrow_mut().push_back((of.clone(), report.clone()));
        }
        self.say(Said::Report(report));
    }

    pub fn acknowledge(&self, sequence: u64) {
        self.unacknowledged.borrow_mut().retain(|(_, report)| report.sequence > sequence);
    }

    pub fn is_empty(&self) -> bool {
        self.unacknowledged.borrow().is_empty()
    }

    /// One for each report that is kept.
    pub fn held(&self) -> Vec<v1::Held> {
        let cases = |report: &v1::Report| report.cases.iter().map(|reported| reported.case).collect();
        self.unacknowledged
            .borrow()
            .iter()
            .map(|(of, report)| v1::Held { cases: cases(report), ..of.clone() })
            .collect()
    }

    /// Starts a stream with `register`, and every report that is kept.
    pub fn open(&self, register: v1::Register) -> UnboundedReceiver<v1::AgentMessage> {
        let (stream, outgoing) = unbounded_channel();
        self.stream.replace(Some(stream));
        self.say(Said::Register(register));
        self.unacknowledged.borrow().iter().for_each(|(_, report)| self.say(Said::Report(report.clone())));
        outgoing
    }

    /// The coordinator sees the stream end once it has read all that was said.
    pub fn close(&self) {
        self.stream.take();
    }
}
