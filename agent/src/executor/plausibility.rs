//! Warns of a time that would need more than the device can do.

use hipsweep_kernels::model::device::{Ceilings, Device, Runtime};
use hipsweep_kernels::model::outcome::CaseResult;
use hipsweep_kernels::model::settings::Cache;

/// A manifest's `bytes` may count some data more than once, and reading alone is quicker than copying.
const OVER_MEMORY: f64 = 4.0;
const OVER_MEMORY_FROM_CACHES: f64 = 30.0;
/// Sparse fp4 on the matrix units is up to 128 times as fast as plain fp32.
const OVER_FP32: f64 = 150.0;
/// A CPU's ceilings are those of one core, and a program may use hundreds.
const CPU_CORES: f64 = 50.0;

pub fn warning(result: &CaseResult, device: &Device, ceilings: Ceilings) -> Option<String> {
    let (timed, facts) = (result.measurement()?, &result.facts);
    let microseconds = timed.estimate().median;
    let cores = if device.runtime == Runtime::Cpu { CPU_CORES } else { 1.0 };
    let beyond = |rate: f64, ceiling: Option<f64>, allowed: f64, unit: &str, doing: &str| {
        let ceiling = ceiling.filter(|ceiling| rate > allowed * cores * ceiling)?;
        Some(format!(
            "its time means far more {unit} than this device's {ceiling:.0} when it {doing}, so some work was probably not timed"
        ))
    };
    let bandwidth = facts.bytes.and_then(|bytes| {
        let may_be_cached =
            timed.known_cache() != Some(Cache::Cold) && bytes <= 4.0 * device.last_level_cache_bytes as f64;
        let allowed = if may_be_cached { OVER_MEMORY_FROM_CACHES } else { OVER_MEMORY };
        beyond(bytes / microseconds / 1e3, ceilings.copy_gbps, allowed, "GB/s", "copies")
    });
    let gflops = ceilings.fp32_tflops.map(|tflops| tflops * 1e3);
    bandwidth.or_else(|| beyond(facts.flops? / microseconds / 1e3, gflops, OVER_FP32, "GFLOP/s", "multiplies in fp32"))
}
