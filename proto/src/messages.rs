//! The messages that carry work, in the types of `kernels`. Whatever a peer sends is checked on the way in.

use hipsweep_kernels::model::outcome::CaseResult;
use hipsweep_kernels::model::settings::{Mode, Settings};
use hipsweep_kernels::model::value::{Shape, Variant};
use hipsweep_kernels::model::{outcome::Measurement, outcome::Outcome, samples::Samples, settings::Method};

use crate::v1;

#[derive(Debug, thiserror::Error)]
#[error("a message has no valid {0}")]
pub struct Malformed(pub &'static str);

#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub id: u64,
    pub attempt: u32,
    pub device: u32,
    pub mode: Mode,
    pub settings: Settings,
    pub entrants: Vec<Entrant>,

    pub sweep: String,
    pub owner: String,
    pub contest: Option<u64>,
    pub triage: v1::Triage,
    pub is_search: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entrant {
    pub case: u64,
    pub bench: u64,
    pub shape: Shape,
    pub variant: Variant,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ResultsReport {
    pub assignment: u64,
    pub attempt: u32,
    pub sequence: u64,
    pub cases: Vec<(u64, CaseResult)>,
}

impl From<Assignment> for v1::Assignment {
    fn from(
        Assignment { id, attempt, device, mode, settings, entrants, sweep, owner, contest, triage, is_search }: Assignment,
    ) -> Self {
        let entrants = entrants.into_iter().map(|Entrant { case, bench, shape, variant }| v1::Entrant {
            case,
            bench,
            shape: Some(shape.into()),
            params: Some(variant.params.into()),
            variant: variant.name,
            yardstick: variant.is_yardstick,
        });
        let (mode, settings) = (v1::Mode::from(mode).into(), Some(settings.into()));
        Self {
            id,
            attempt,
            device,
            mode,
            settings,
            entrants: entrants.collect(),
            sweep,
            owner,
            contest,
            triage: triage.into(),
            search: is_search,
        }
    }
}

impl TryFrom<v1::Assignment> for Assignment {
    type Error = Malformed;

    fn try_from(sent: v1::Assignment) -> Result<Self, Malformed> {
        let (mode, triage) = (sent.mode().try_into()?, sent.triage());
        let entrants =
            sent.entrants.into_iter().map(|v1::Entrant { case, bench, shape, params, variant, yardstick }| {
                let (shape, params) = (shape.unwrap_or_default().try_into()?, params.unwrap_or_default().try_into()?);
                Ok(Entrant { case, bench, shape, variant: Variant { name: variant, params, is_yardstick: yardstick } })
            });
        let (settings, entrants) = (sent.settings.unwrap_or_default().into(), entrants.collect::<Result<_, _>>()?);
        Ok(Self {
            id: sent.id,
            attempt: sent.attempt,
            device: sent.device,
            mode,
            settings,
            entrants,
            sweep: sent.sweep,
            owner: sent.owner,
            contest: sent.contest,
            is_search: sent.search,
            triage,
        })
    }
}

impl From<ResultsReport> for v1::Report {
    fn from(ResultsReport { assignment, attempt, sequence, cases }: ResultsReport) -> Self {
        let cases = cases.into_iter().map(|(case, result)| v1::ReportedCase { case, result: Some(result.into()) });
        Self { assignment, attempt, sequence, cases: cases.collect() }
    }
}

impl TryFrom<v1::Report> for ResultsReport {
    type Error = Malformed;

    fn try_from(v1::Report { assignment, attempt, sequence, cases }: v1::Report) -> Result<Self, Malformed> {
        let cases = cases.into_iter().map(|sent| {
            let result = CaseResult::try_from(sent.result.unwrap_or_default())?;
            Ok((sent.case, with_processes(result)))
        });
        Ok(Self { assignment, attempt, sequence, cases: cases.collect::<Result<_, _>>()? })
    }
}

/// Older agents do not say which process gave which of a program's samples, so all count as one process's.
fn with_processes(mut result: CaseResult) -> CaseResult {
    let parts = result.facts.parts.iter_mut().map(|part| &mut part.outcome);
    for outcome in parts.chain([&mut result.outcome]) {
        if let Outcome::Pass(timed @ Measurement { method: Method::Program, process_medians: None, .. }) = outcome {
            timed.process_medians = Samples::keeping_usable([timed.samples.estimate().median]);
        }
    }
    result
}

impl From<v1::agent_message::Message> for v1::AgentMessage {
    fn from(message: v1::agent_message::Message) -> Self {
        Self { message: Some(message) }
    }
}

impl From<v1::coordinator_message::Message> for v1::CoordinatorMessage {
    fn from(message: v1::coordinator_message::Message) -> Self {
        Self { message: Some(message) }
    }
}
