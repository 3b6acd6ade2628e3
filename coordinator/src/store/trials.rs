//! One run's result, as a row of `trials`.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use hipsweep_kernels::model::outcome::{
    CaseResult, Check, Conditions, Facts, Failure, Measurement, Outcome, PassedAudit, Transcript,
};
use hipsweep_kernels::model::resources::Resources;
use hipsweep_kernels::model::samples::Samples;
use hipsweep_kernels::model::settings::{Blas, Cache, Method};
use hipsweep_proto::convert::{decode_parts, encode_parts};
use itertools::Itertools;
use rusqlite::{ToSql, Transaction, params_from_iter};
use serde_json::Value as Json;

use super::columns::{JsonColumn, WordColumn, named_columns};
use crate::record::rows::{parse_row, row};
use crate::record::{CaseId, Status, TrialPurpose};

named_columns! {
    struct TrialRow {
        status: WordColumn<Status>,
        reason: Option<String>,
        never_ran: bool,
        samples_us: Option<JsonColumn<Samples>>,
        process_medians_us: Option<JsonColumn<Samples>>,
        launches_per_sample: Option<u32>,
        method: Option<WordColumn<Method>>,
        cache: Option<WordColumn<Cache>>,
        noisy: Option<bool>,
        stopped_early: Option<bool>,
        probe_us: Option<f64>,
        max_error: Option<f64>,
        clock_mhz: Option<u32>,
        memory_clock_mhz: Option<u32>,
        temperature_c: Option<f64>,
        power_w: Option<f64>,
        throttled: Option<bool>,
        shared: Option<bool>,
        flops: Option<f64>,
        bytes: Option<f64>,
        resources: JsonColumn<Resources>,
        fingerprint: Option<String>,
        command: Option<String>,
        output: Option<String>,
        tags: Option<Json>,
        parts: Option<Vec<u8>>,
        library: Option<WordColumn<Blas>>,
        warnings: Option<JsonColumn<Vec<String>>>,
        audit: Option<JsonColumn<PassedAudit>>,
        on_new_data: Option<bool>,
        failed_audit_seed: Option<u32>,
    }
}

static INSERT: LazyLock<String> = LazyLock::new(|| {
    let slots = (5..).take(TrialRow::COLUMNS.split(',').count()).map(|slot| format!("?{slot}")).join(", ");
    format!(
        "INSERT INTO trials (sweep, number, purpose, device, {}, checksum) VALUES (?1, ?2, ?3, ?4, {slots}, checksum(?4, {slots}))",
        TrialRow::COLUMNS
    )
});

/// Stores a trial, and returns its id.
pub(super) fn insert(
    open: &Transaction<'_>,
    sweep: i64,
    case: CaseId,
    purpose: TrialPurpose,
    device: &str,
    result: &CaseResult,
) -> rusqlite::Result<i64> {
    let (key, row): ([&dyn ToSql; 4], _) = ([&sweep, &case, &WordColumn(purpose), &device], TrialRow::of(result));
    open.prepare_cached(&INSERT)?.insert(params_from_iter(key.into_iter().chain(row.values())))
}

impl TrialRow {
    fn of(result: &CaseResult) -> Self {
        let (CaseResult { outcome, facts }, timed) = (result, result.measurement());
        let (reason, max_error) = match (outcome, timed.map(|timed| &timed.check)) {
            (Outcome::Failed(Failure { reason, .. }), _) | (_, Some(Check::Unchecked { reason })) => {
                (Some(reason.clone()), None)
            }
            (_, Some(Check::Passed { max_error })) => (None, Some(*max_error)),
            (_, Some(Check::Reported) | None) => (None, None),
        };
        let Conditions { clock_mhz, memory_clock_mhz, temperature_c, power_w, throttled, shared } =
            timed.map(|timed| timed.conditions).unwrap_or_default();
        let (command, output) =
            facts.transcript.clone().map(|transcript| (transcript.command, transcript.output)).unzip();
        Self {
            status: WordColumn(Status::of(outcome)),
            never_ran: matches!(outcome, Outcome::Failed(Failure { never_ran: true, .. })),
            samples_us: timed.map(|timed| JsonColumn(timed.samples.clone())),
            process_medians_us: timed.and_then(|timed| timed.process_medians.clone()).map(JsonColumn),
            launches_per_sample: timed.map(|timed| timed.launches_per_sample),
            method: timed.map(|timed| WordColumn(timed.method)),
            cache: timed.map(|timed| WordColumn(timed.cache)),
            noisy: timed.map(|timed| timed.noisy),
            stopped_early: timed.map(|timed| timed.stopped_early),
            probe_us: timed.and_then(|timed| timed.probe_microseconds),
            library: timed.and_then(|timed| timed.library).map(WordColumn),
            warnings: (!facts.warnings.is_empty()).then(|| JsonColumn(facts.warnings.clone())),
            audit: timed.and_then(|timed| timed.audit).map(JsonColumn),
            on_new_data: timed.map(|timed| timed.is_on_new_data),
            failed_audit_seed: if let Outcome::Failed(failure) = outcome { failure.audit_seed } else { None },
            flops: facts.flops,
            bytes: facts.bytes,
            resources: JsonColumn(facts.resources),
            fingerprint: facts.fingerprint.clone(),
            tags: (!facts.tags.0.is_empty()).then(|| row(&facts.tags)),
            parts: (!facts.parts.is_empty()).then(|| encode_parts(&facts.parts)),
            reason,
            max_error,
            clock_mhz,
            memory_clock_mhz,
            temperature_c,
            power_w,
            throttled,
            shared,
            command,
            output,
        }
    }

    /// What a query must select for `result`.
    pub fn selected() -> String {
        format!("checksum IS checksum(device, {0}), {0}", Self::COLUMNS)
    }

    /// Reads the columns of `selected`, which begin at `first`.
    pub fn result(row: &rusqlite::Row<'_>, first: usize) -> Result<CaseResult> {
        ensure!(row.get::<_, bool>(first)?, "a result is damaged");
        Self::read(row, first + 1)?.into_result()
    }

    fn into_result(mut self) -> Result<CaseResult> {
        let outcome = match self.status.0.failure_kind() {
            Some(kind) => Outcome::Failed(Failure {
                never_ran: self.never_ran,
                audit_seed: self.failed_audit_seed,
                ..kind.because(self.reason.unwrap_or_default())
            }),
            None if self.status.0 == Status::Built => Outcome::Built,
            None => Outcome::Pass(self.take_measurement().context("a pass has no times")?),
        };
        let facts = Facts {
            flops: self.flops,
            warnings: self.warnings.map(|warnings| warnings.0).unwrap_or_default(),
            bytes: self.bytes,
            resources: self.resources.0,
            fingerprint: self.fingerprint,
            transcript: self.command.zip(self.output).map(|(command, output)| Box::new(Transcript { command, output })),
            tags: self.tags.and_then(parse_row).unwrap_or_default(),
            spent_seconds: None,
            parts: decode_parts(&self.parts.unwrap_or_default())?,
        };
        Ok(CaseResult { outcome, facts })
    }

    fn take_measurement(&mut self) -> Option<Measurement> {
        let Self { clock_mhz, memory_clock_mhz, temperature_c, power_w, throttled, shared, .. } = *self;
        Some(Measurement {
            samples: self.samples_us.take()?.0,
            process_medians: self.process_medians_us.take().map(|medians| medians.0),
            launches_per_sample: self.launches_per_sample?,
            method: self.method.take()?.0,
            cache: self.cache.take()?.0,
            noisy: self.noisy?,
            stopped_early: self.stopped_early?,
            probe_microseconds: self.probe_us,
            launched: None,
            warnings: Vec::new(),
            audit: self.audit.take().map(|audit| audit.0),
            is_on_new_data: self.on_new_data == Some(true),
            library: self.library.take().map(|library| library.0),
            check: match (self.max_error, self.reason.take().filter(|reason| !reason.is_empty())) {
                (Some(max_error), _) => Check::Passed { max_error },
                (None, Some(reason)) => Check::Unchecked { reason },
                (None, None) => Check::Reported,
            },
            conditions: Conditions { clock_mhz, memory_clock_mhz, temperature_c, power_w, throttled, shared },
        })
    }
}

#[cfg(test)]
impl super::Store {
    /// Lists the case id of each heat that a sweep has stored.
    pub fn heats(&self, key: &super::SweepKey) -> Vec<CaseId> {
        self.rows("SELECT number FROM trials WHERE sweep = ? AND purpose = 'heat'", [key.number], |row| Ok(row.get(0)?))
            .unwrap()
    }
}
