//! Sends messages to the coordinator. A report is kept until it is acknowledged, through any number of streams.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use hipsweep_kernels::model::outcome::{CaseResult, FailureKind};
use hipsweep_proto::messages::ResultsReport;
use hipsweep_proto::v1::agent_message::Message as AgentPayload;
use hipsweep_proto::{MAX_MESSAGE_BYTES, v1};
use prost::Message;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// An upper bound on the bytes that an `AgentMessage` adds to a report.
const ENVELOPE_BYTES: usize = 16;

#[derive(Default)]
pub struct Outbox {
    stream: RefCell<Option<UnboundedSender<v1::AgentMessage>>>,
    /// Each report is kept with its assignment, whose `cases` is empty.
    unacknowledged: RefCell<VecDeque<(v1::Held, v1::Report)>>,
    last_sequence: Cell<u64>,
}

impl Outbox {
    /// Drops the message if there is no stream. Any that still matters is sent again on the next stream.
    pub fn send(&self, message: AgentPayload) {
        if let Some(stream) = self.stream.borrow().as_ref() {
            let _ = stream.send(message.into());
        }
    }

    pub fn report(&self, of: &v1::Held, cases: Vec<(u64, CaseResult)>) {
        self.last_sequence.update(|sequence| sequence + 1);
        let (assignment, attempt, sequence) = (of.assignment, of.attempt, self.last_sequence.get());
        let mut report = v1::Report::from(ResultsReport { assignment, attempt, sequence, cases });
        // An oversized report would break every stream on which it was sent again.
        if report.encoded_len() + ENVELOPE_BYTES > MAX_MESSAGE_BYTES {
            let too_large = CaseResult::from(FailureKind::Failed.because("its result is over the limit of 16 MiB"));
            report.cases.iter_mut().for_each(|case| case.result = Some(too_large.clone().into()));
        }
        self.unacknowledged.borrow_mut().push_back((of.clone(), report.clone()));
        self.send(AgentPayload::Report(report));
    }

    pub fn acknowledge(&self, sequence: u64) {
        self.unacknowledged.borrow_mut().retain(|(_, report)| report.sequence > sequence);
    }

    pub fn is_empty(&self) -> bool {
        self.unacknowledged.borrow().is_empty()
    }

    /// Lists the assignment and the cases of each unacknowledged report.
    pub fn held(&self) -> Vec<v1::Held> {
        let cases = |report: &v1::Report| report.cases.iter().map(|reported| reported.case).collect();
        self.unacknowledged
            .borrow()
            .iter()
            .map(|(of, report)| v1::Held { cases: cases(report), ..of.clone() })
            .collect()
    }

    /// Starts a stream with `register`, followed by every unacknowledged report.
    pub fn open(&self, register: v1::Register) -> UnboundedReceiver<v1::AgentMessage> {
        let (stream, outgoing) = unbounded_channel();
        self.stream.replace(Some(stream));
        self.send(AgentPayload::Register(register));
        self.unacknowledged.borrow().iter().for_each(|(_, report)| self.send(AgentPayload::Report(report.clone())));
        outgoing
    }

    /// Closes the stream. The coordinator sees it end after reading all that was sent.
    pub fn close(&self) {
        self.stream.take();
    }
}

#[cfg(test)]
mod tests {
    use hipsweep_kernels::model::outcome::Outcome;

    use super::*;

    #[test]
    fn a_result_too_large_to_send_fails_its_case() {
        let (outbox, mut huge) = (Outbox::default(), CaseResult::from(FailureKind::Wrong.because("")));
        huge.facts.fingerprint = Some("0".repeat(MAX_MESSAGE_BYTES));
        outbox.report(&v1::Held::default(), vec![(7, huge)]);
        let sent = ResultsReport::try_from(outbox.unacknowledged.take().remove(0).unwrap().1).unwrap();
        assert!(
            matches!(&sent.cases[..], [(7, CaseResult { outcome: Outcome::Failed(why), .. })] if why.reason.contains("16 MiB"))
        );
    }
}
