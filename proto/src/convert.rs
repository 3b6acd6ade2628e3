//! Between `types.proto` and the types of `kernels`.

use std::time::Duration;

use hipsweep_kernels::device::{Device, Runtime};
use hipsweep_kernels::outcome::{CaseResult, Check, Facts, Failure, FailureKind, Measurement, Outcome, Resources};
use hipsweep_kernels::samples::Samples;
use hipsweep_kernels::settings::{Cache, Method, Mode, Settings};
use hipsweep_kernels::value::{Row, Value};

use crate::messages::Malformed;
use crate::v1;

/// For an enum with the same variants on both sides, and `Unspecified` on the wire.
macro_rules! same_variants {
    ($name:ident { $($variant:ident),+ }) => {
        impl From<$name> for v1::$name {
            fn from(value: $name) -> Self {
                match value { $($name::$variant => Self::$variant),+ }
            }
        }

        impl TryFrom<v1::$name> for $name {
            type Error = Malformed;

            fn try_from(sent: v1::$name) -> Result<Self, Malformed> {
                match sent {
                    $(v1::$name::$variant => Ok(Self::$variant),)+
                    v1::$name::Unspecified => Err(Malformed(stringify!($name))),
                }
            }
        }
    };
}

same_variants!(Runtime { Hip, Cuda, Cpu });
same_variants!(Cache { Cold, Warm });
same_variants!(Method { Graph, Gated, Host });
same_variants!(Mode { Build, Heats, Pairs, Race });
same_variants!(FailureKind { Wrong, Crashed, Timeout, CompileError, Failed, Skipped });

/// Builds `$target` from the fields that it shares with `$source`, and the others as given.
macro_rules! with_fields {
    ($target:path, $source:ident, [$($same:ident),+] $(, $other:ident: $value:expr)*) => {
        { $target { $($other: $value,)* $($same: $source.$same),+ } }
    };
}

macro_rules! device {
    ($target:path, $source:ident, $runtime:expr) => {
        with_fields!(
            $target,
            $source,
            [
                index, name, target, compute_units, warp_size, max_block_threads, shared_memory_bytes, memory_bytes,
                last_level_cache_bytes, pci_address, uuid, driver_version, runtime_version
            ],
            runtime: $runtime
        )
    };
}

impl From<Device> for v1::Device {
    fn from(device: Device) -> Self {
        device!(v1::Device, device, v1::Runtime::from(device.runtime).into())
    }
}

impl TryFrom<v1::Device> for Device {
    type Error = Malformed;

    fn try_from(sent: v1::Device) -> Result<Self, Malformed> {
        Ok(device!(Device, sent, sent.runtime().try_into()?))
    }
}

impl From<Row> for v1::Row {
    fn from(row: Row) -> Self {
        use v1::named_value::Value as Sent;
        let values = row.0.into_iter().map(|(name, value)| {
            let value = match value {
                Value::Int(whole) => Sent::Whole(whole),
                Value::Float(real) => Sent::Real(real),
                Value::Bool(flag) => Sent::Flag(flag),
                Value::Word(word) => Sent::Word(word),
                Value::Tuple(sizes) => Sent::Tuple(v1::Tuple { sizes }),
            };
            v1::NamedValue { name, value: Some(value) }
        });
        Self { values: values.collect() }
    }
}

impl TryFrom<v1::Row> for Row {
    type Error = Malformed;

    fn try_from(sent: v1::Row) -> Result<Self, Malformed> {
        use v1::named_value::Value as Sent;
        let values = sent.values.into_iter().map(|v1::NamedValue { name, value }| {
            let value = match value {
                Some(Sent::Whole(whole)) => Value::Int(whole),
                Some(Sent::Real(real)) if real.is_finite() => Value::Float(real),
                Some(Sent::Flag(flag)) => Value::Bool(flag),
                Some(Sent::Word(word)) => Value::Word(word),
                Some(Sent::Tuple(tuple)) => Value::Tuple(tuple.sizes),
                Some(Sent::Real(_)) | None => return Err(Malformed("value")),
            };
            Ok((name, value))
        });
        values.collect::<Result<_, _>>().map(Self)
    }
}

impl From<Settings> for v1::Settings {
    fn from(Settings { timeout, samples, cache, gated }: Settings) -> Self {
        let timeout_ms = timeout.map(|timeout| timeout.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u64::MAX));
        Self { timeout_ms, samples, cache: cache.map(v1::Cache::from).unwrap_or_default().into(), gated }
    }
}

impl From<v1::Settings> for Settings {
    fn from(sent: v1::Settings) -> Self {
        let (timeout, cache) = (sent.timeout_ms.map(Duration::from_millis), sent.cache().try_into().ok());
        Self { timeout, samples: sent.samples, cache, gated: sent.gated }
    }
}

impl From<CaseResult> for v1::CaseResult {
    fn from(CaseResult { outcome, facts }: CaseResult) -> Self {
        use v1::case_result::Outcome as Sent;
        let outcome = match outcome {
            Outcome::Pass(measurement) => Sent::Pass(measurement.into()),
            Outcome::Built => Sent::Built(v1::Built {}),
            Outcome::Failed(Failure { kind, reason }) => {
                Sent::Failure(v1::Failure { kind: v1::FailureKind::from(kind).into(), reason })
            }
        };
        let Facts { flops, bytes, resources, fingerprint } = facts;
        let resources =
            with_fields!(v1::Resources, resources, [registers, scalar_registers, shared_bytes, scratch_bytes, spills]);
        Self { outcome: Some(outcome), flops, bytes, resources: Some(resources), fingerprint }
    }
}

impl TryFrom<v1::CaseResult> for CaseResult {
    type Error = Malformed;

    fn try_from(sent: v1::CaseResult) -> Result<Self, Malformed> {
        use v1::case_result::Outcome as Sent;
        let outcome = match sent.outcome.ok_or(Malformed("outcome"))? {
            Sent::Pass(measurement) => measured(measurement)?,
            Sent::Built(_) => Outcome::Built,
            Sent::Failure(failure) => Outcome::Failed(FailureKind::try_from(failure.kind())?.because(failure.reason)),
        };
        let used = sent.resources.unwrap_or_default();
        let resources =
            with_fields!(Resources, used, [registers, scalar_registers, shared_bytes, scratch_bytes, spills]);
        let [flops, bytes] = [sent.flops, sent.bytes].map(|work| work.filter(|work| work.is_finite() && *work >= 0.0));
        Ok(Self { outcome, facts: Facts { flops, bytes, resources, fingerprint: sent.fingerprint } })
    }
}

impl From<Measurement> for v1::Measurement {
    fn from(Measurement { samples, launches_per_sample, method, cache, noisy, check }: Measurement) -> Self {
        let check = match check {
            Check::Passed { max_error } => v1::measurement::Check::MaxError(max_error),
            Check::Unchecked { reason } => v1::measurement::Check::UncheckedReason(reason),
        };
        let (method, cache) = (v1::Method::from(method).into(), v1::Cache::from(cache).into());
        Self { samples_us: samples.values().to_vec(), launches_per_sample, method, cache, noisy, check: Some(check) }
    }
}

fn measured(sent: v1::Measurement) -> Result<Outcome, Malformed> {
    let (method, cache) = (sent.method().try_into()?, sent.cache().try_into()?);
    let check = match sent.check {
        Some(v1::measurement::Check::MaxError(max_error)) if max_error.is_finite() => Check::Passed { max_error },
        Some(v1::measurement::Check::UncheckedReason(reason)) => Check::Unchecked { reason },
        _ => return Err(Malformed("check")),
    };
    let (launches_per_sample, noisy) = (sent.launches_per_sample, sent.noisy);
    Ok(match Samples::try_from(sent.samples_us) {
        Ok(samples) => Outcome::Pass(Measurement { samples, launches_per_sample, method, cache, noisy, check }),
        Err(reason) => Outcome::Failed(FailureKind::Failed.because(reason)),
    })
}
