//! Conversions between `types.proto` and the types of `kernels`.

mod result;

use std::time::Duration;

use hipsweep_kernels::model::device::{Ceilings, Device, Runtime};
use hipsweep_kernels::model::outcome::FailureKind;
use hipsweep_kernels::model::resources::OccupancyLimit;
use hipsweep_kernels::model::settings::{Audit, Blas, Cache, Method, Mode, Settings};
use hipsweep_kernels::model::value::{Row, Value};

pub use result::{decode_parts, encode_parts};

use crate::messages::Malformed;
use crate::v1;

/// Converts both ways for an enum that has the same variants on both sides, and also `Unspecified` on the wire.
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

same_variants!(OccupancyLimit { Waves, Blocks, Registers, ScalarRegisters, Lds });
same_variants!(Runtime { Hip, Cuda, Cpu });
same_variants!(Cache { Cold, Warm });
same_variants!(Audit { Winners, All, None });
same_variants!(Blas { Rocblas, Hipblaslt, Cublas });
same_variants!(Method { Graph, Gated, Synchronized, Host, Program });
same_variants!(Mode { Build, Heats, Pairs, Race });
same_variants!(FailureKind { Wrong, Crashed, Timeout, CompileError, Failed, Skipped });

/// Builds `$target` from the fields that it shares with `$source`, and the others as given.
macro_rules! with_fields {
    ($target:path, $source:ident, [$($same:ident),+] $(, $other:ident: $value:expr)*) => {
        { $target { $($other: $value,)* $($same: $source.$same),+ } }
    };
}

use with_fields;

macro_rules! device {
    ($target:path, $source:ident, $runtime:expr) => {
        with_fields!(
            $target,
            $source,
            [
                index, name, target, compute_units, warp_size, max_block_threads, shared_memory_bytes, memory_bytes,
                last_level_cache_bytes, pci_address, uuid, driver_version, runtime_version, firmware_version,
                compiler_version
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

impl From<Ceilings> for v1::Ceilings {
    fn from(Ceilings { copy_gbps, fp32_tflops, launch_gap_us }: Ceilings) -> Self {
        Self { copy_gbps, fp32_tflops, launch_gap_us }
    }
}

impl From<v1::Ceilings> for Ceilings {
    fn from(sent: v1::Ceilings) -> Self {
        let rate = |rate: Option<f64>| rate.filter(|rate| rate.is_normal() && *rate > 0.0);
        Self {
            copy_gbps: rate(sent.copy_gbps),
            fp32_tflops: rate(sent.fp32_tflops),
            launch_gap_us: rate(sent.launch_gap_us),
        }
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
    fn from(
        Settings { timeout, samples, cache, gated, stops_early, audit, audit_seed, is_decisive }: Settings,
    ) -> Self {
        let timeout_ms = timeout.map(|timeout| timeout.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u64::MAX));
        Self {
            timeout_ms,
            samples,
            cache: cache.map(v1::Cache::from).unwrap_or_default().into(),
            gated,
            stops_early,
            audit: v1::Audit::from(audit).into(),
            audit_seed,
            decisive: is_decisive,
        }
    }
}

impl From<v1::Settings> for Settings {
    fn from(sent: v1::Settings) -> Self {
        let (timeout, cache) = (sent.timeout_ms.map(Duration::from_millis), sent.cache().try_into().ok());
        Self {
            timeout,
            samples: sent.samples,
            cache,
            gated: sent.gated,
            stops_early: sent.stops_early,
            audit: sent.audit().try_into().unwrap_or_default(),
            audit_seed: sent.audit_seed,
            is_decisive: sent.decisive,
        }
    }
}
