//! Conversions of a case's result.

use hipsweep_kernels::model::instruction_mix::InstructionMix;
use hipsweep_kernels::model::outcome::{
    CaseResult, Check, Conditions, Facts, Failure, FailureKind, Measurement, Outcome, Part, PassedAudit, Transcript,
};
use hipsweep_kernels::model::resources::Resources;
use hipsweep_kernels::model::samples::Samples;
use prost::Message;

use super::with_fields;
use crate::messages::Malformed;
use crate::v1;

macro_rules! converted_mix {
    ($into:path, $mix:ident) => {
        with_fields!(
            $into,
            $mix,
            [has_loop, matrix, vector, scalar, loads, stores, lds, scratch, waits, barriers, branches]
        )
    };
}

impl From<CaseResult> for v1::CaseResult {
    fn from(CaseResult { outcome, facts }: CaseResult) -> Self {
        use v1::case_result::Outcome as Sent;
        let outcome = match outcome {
            Outcome::Pass(measurement) => Sent::Pass(measurement.into()),
            Outcome::Built => Sent::Built(v1::Built {}),
            Outcome::Failed(failure) => Sent::Failure(failure.into()),
        };
        let Facts { flops, bytes, resources, fingerprint, transcript, tags, parts, warnings, spent_seconds } = facts;
        let resources = with_fields!(
            v1::Resources,
            resources,
            [registers, scalar_registers, shared_bytes, scratch_bytes, spills, agprs, lds_bytes, block_threads, blocks],
            resident_blocks: resources.resident_blocks,
            occupancy: resources.occupancy,
            occupancy_limit: resources.occupancy_limit.map(v1::OccupancyLimit::from).unwrap_or_default().into(),
            grid_fill: resources.grid_fill,
            instructions: resources.instructions.map(|mix| converted_mix!(v1::InstructionMix, mix))
        );
        let transcript = transcript.map(|kept| with_fields!(v1::Transcript, kept, [command, output]));
        let (tags, parts) = (Some(tags.into()), parts.into_iter().map(Into::into).collect());
        Self {
            outcome: Some(outcome),
            flops,
            bytes,
            resources: Some(resources),
            fingerprint,
            transcript,
            tags,
            parts,
            warnings,
            spent_seconds,
        }
    }
}

impl TryFrom<v1::CaseResult> for CaseResult {
    type Error = Malformed;

    fn try_from(sent: v1::CaseResult) -> Result<Self, Malformed> {
        use v1::case_result::Outcome as Sent;
        let outcome = match sent.outcome.ok_or(Malformed("outcome"))? {
            Sent::Pass(measurement) => measured(measurement)?,
            Sent::Built(_) => Outcome::Built,
            Sent::Failure(failure) => failed(failure)?,
        };
        let used = sent.resources.unwrap_or_default();
        let [flops, bytes, spent_seconds] = [sent.flops, sent.bytes, sent.spent_seconds]
            .map(|work| work.filter(|work| work.is_finite() && *work >= 0.0));
        let facts = Facts {
            flops,
            bytes,
            resources: with_fields!(
                Resources,
                used,
                [registers, scalar_registers, shared_bytes, scratch_bytes, spills, agprs, lds_bytes, block_threads, blocks],
                resident_blocks: used.resident_blocks,
                occupancy: used.occupancy.filter(|share| (0.0..=1.0).contains(share)),
                occupancy_limit: used.occupancy_limit().try_into().ok(),
                grid_fill: used.grid_fill.filter(|share| (0.0..=1.0).contains(share)),
                instructions: used.instructions.map(|mix| converted_mix!(InstructionMix, mix))
            ),
            fingerprint: sent.fingerprint,
            transcript: sent.transcript.map(|sent| Box::new(with_fields!(Transcript, sent, [command, output]))),
            tags: sent.tags.unwrap_or_default().try_into()?,
            parts: sent.parts.into_iter().map(Part::try_from).collect::<Result<_, _>>()?,
            warnings: sent.warnings,
            spent_seconds,
        };
        Ok(Self { outcome, facts })
    }
}

impl From<Part> for v1::Part {
    fn from(Part { shape, tags, outcome }: Part) -> Self {
        let outcome = match outcome {
            Outcome::Pass(measurement) => Some(v1::part::Outcome::Pass(measurement.into())),
            Outcome::Failed(failure) => Some(v1::part::Outcome::Failure(failure.into())),
            Outcome::Built => None,
        };
        Self { shape: Some(shape.into()), tags: Some(tags.into()), outcome }
    }
}

impl TryFrom<v1::Part> for Part {
    type Error = Malformed;

    fn try_from(v1::Part { shape, tags, outcome }: v1::Part) -> Result<Self, Malformed> {
        let outcome = match outcome.ok_or(Malformed("outcome"))? {
            v1::part::Outcome::Pass(measurement) => measured(measurement)?,
            v1::part::Outcome::Failure(failure) => failed(failure)?,
        };
        Ok(Self { shape: shape.unwrap_or_default().try_into()?, tags: tags.unwrap_or_default().try_into()?, outcome })
    }
}

/// Encodes parts for the database. It uses protobuf, since the protocol already promises to stay readable.
pub fn encode_parts(parts: &[Part]) -> Vec<u8> {
    v1::CaseResult { parts: parts.iter().cloned().map(Into::into).collect(), ..Default::default() }.encode_to_vec()
}

pub fn decode_parts(bytes: &[u8]) -> Result<Vec<Part>, Malformed> {
    v1::CaseResult::decode(bytes).map_err(|_| Malformed("parts"))?.parts.into_iter().map(Part::try_from).collect()
}

impl From<Failure> for v1::Failure {
    fn from(Failure { kind, reason, never_ran, audit_seed }: Failure) -> Self {
        Self { kind: v1::FailureKind::from(kind).into(), reason, never_ran, audit_seed }
    }
}

fn failed(sent: v1::Failure) -> Result<Outcome, Malformed> {
    let mut failure = FailureKind::try_from(sent.kind())?.because(sent.reason);
    failure.never_ran |= sent.never_ran;
    failure.audit_seed = sent.audit_seed;
    Ok(Outcome::Failed(failure))
}

impl From<Measurement> for v1::Measurement {
    fn from(timed: Measurement) -> Self {
        let Measurement { samples, launches_per_sample, method, cache, noisy, stopped_early, conditions, .. } = timed;
        let check = Some(match timed.check {
            Check::Passed { max_error } => v1::measurement::Check::MaxError(max_error),
            Check::Reported => v1::measurement::Check::Reported(true),
            Check::Unchecked { reason } => v1::measurement::Check::UncheckedReason(reason),
        });
        let conditions = Some(with_fields!(
            v1::Conditions,
            conditions,
            [clock_mhz, memory_clock_mhz, temperature_c, power_w, throttled, shared]
        ));
        let (method, cache) = (v1::Method::from(method).into(), v1::Cache::from(cache).into());
        Self {
            samples_us: samples.values().to_vec(),
            process_medians_us: timed.process_medians.map(|medians| medians.values().to_vec()).unwrap_or_default(),
            launches_per_sample,
            method,
            cache,
            noisy,
            stopped_early,
            probe_us: timed.probe_microseconds,
            audit: timed.audit.map(|audit| with_fields!(v1::PassedAudit, audit, [seed, launches])),
            on_new_data: timed.is_on_new_data,
            library: timed.library.map(v1::Blas::from).unwrap_or_default().into(),
            check,
            conditions,
        }
    }
}

fn measured(sent: v1::Measurement) -> Result<Outcome, Malformed> {
    let (method, cache, library) =
        (sent.method().try_into()?, sent.cache().try_into()?, sent.library().try_into().ok());
    let check = match sent.check {
        Some(v1::measurement::Check::MaxError(max_error)) if max_error.is_finite() => Check::Passed { max_error },
        Some(v1::measurement::Check::Reported(true)) => Check::Reported,
        Some(v1::measurement::Check::UncheckedReason(reason)) => Check::Unchecked { reason },
        _ => return Err(Malformed("check")),
    };
    let (seen, finite) = (sent.conditions.unwrap_or_default(), |value: Option<f64>| value.filter(|v| v.is_finite()));
    let conditions = with_fields!(
        Conditions,
        seen,
        [clock_mhz, memory_clock_mhz, throttled, shared],
        temperature_c: finite(seen.temperature_c),
        power_w: finite(seen.power_w)
    );
    let v1::Measurement { launches_per_sample, noisy, stopped_early, .. } = sent;
    Ok(match Samples::try_from(sent.samples_us) {
        Ok(samples) => Outcome::Pass(Measurement {
            samples,
            process_medians: Samples::keeping_usable(sent.process_medians_us),
            launches_per_sample,
            method,
            cache,
            noisy,
            stopped_early,
            probe_microseconds: finite(sent.probe_us).filter(|time| *time > 0.0),
            check,
            conditions,
            library,
            launched: None,
            warnings: Vec::new(),
            audit: sent.audit.map(|audit| with_fields!(PassedAudit, audit, [seed, launches])),
            is_on_new_data: sent.on_new_data,
        }),
        Err(reason) => Outcome::Failed(FailureKind::Failed.because(reason)),
    })
}
