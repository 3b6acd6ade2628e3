//! Every element type, and the data that kernels are given.

use half::{bf16, f16};

use crate::support::{DOUBLING, Kernel, Sandbox, statuses};

const FLOATS: [(&str, usize); 4] = [("fp16", 2), ("bf16", 2), ("fp32", 4), ("fp64", 8)];
const COUNT: usize = 20_000;

/// Runs a kernel that copies its input, and gives that input as the reference command saw it.
/// Mode 1 flips the bit `spoiled` of the last element, which the check must notice.
fn input(dtype: &str, bytes: usize, data: &str, spoiled: usize) -> Vec<u8> {
    let args = format!(
        r#"{{ name = "out", type = "{dtype}", role = "output", len = "N" }},
  {{ name = "x", type = "{dtype}", role = "input", len = "N", {data} }},
  {{ name = "bytes", type = "i32", value = {bytes} }},
  {{ name = "bit", type = "i32", value = {spoiled} }}"#
    );
    let kernel = Kernel {
        parameters: "char* out, const char* x, int bytes, int bit",
        args: &args,
        body: "__builtin_memcpy(out, x, n * bytes); out[(n - 1) * bytes + bit / 8] ^= mode << bit % 8;",
        modes: 2,
        shapes: &format!("{{ N = {COUNT} }}"),
        reference: r#"command = ["sh", "-c", "cp x.bin out.bin; [ -e $SEEN ] || cp x.bin $SEEN"]"#,
        ..DOUBLING
    };
    let sandbox = Sandbox::new();
    let seen = sandbox.path("seen.bin");
    let sandbox = sandbox.with("SEEN", &seen);
    kernel.write(&sandbox);
    let cases = sandbox.sweep(&["k.toml", "--device", "0"]).cases();
    assert_eq!(statuses(&cases), ["pass", "wrong"], "{dtype}, {data}: {cases:?}");
    std::fs::read(seen).unwrap()
}

fn floats(dtype: &str, bytes: usize, data: &str) -> Vec<f64> {
    let decode = |element: &[u8]| match dtype {
        "fp16" => f16::from_le_bytes(element.try_into().unwrap()).to_f64(),
        "bf16" => bf16::from_le_bytes(element.try_into().unwrap()).to_f64(),
        "fp32" => f32::from_le_bytes(element.try_into().unwrap()).into(),
        _ => f64::from_le_bytes(element.try_into().unwrap()),
    };
    input(dtype, bytes, data, 8 * bytes - 1).chunks(bytes).map(decode).collect()
}

fn integers(dtype: &str, data: &str) -> Vec<i128> {
    let bytes = dtype[1..].parse::<usize>().unwrap() / 8;
    let decode = |element: &[u8]| {
        let is_negative = dtype.starts_with('i') && element[bytes - 1] >= 0x80;
        element.iter().rev().fold(-i128::from(is_negative), |value, &byte| value << 8 | i128::from(byte))
    };
    input(dtype, bytes, data, 0).chunks(bytes).map(decode).collect()
}

/// The margin is over four standard deviations of a share of `COUNT` values.
#[track_caller]
fn assert_share<T>(values: &[T], expected: f64, counts: impl Fn(&T) -> bool) {
    let share = values.iter().filter(|value| counts(value)).count() as f64 / values.len() as f64;
    assert!((share - expected).abs() < 0.02, "a share of {share} where {expected} was expected");
}

#[test]
fn uniform_floats_are_even_independent_and_never_reach_the_upper_bound() {
    for (dtype, bytes) in FLOATS {
        let values = floats(dtype, bytes, "uniform = [1.0, 5.0]");
        assert!(values.iter().all(|value| (1.0..5.0).contains(value)), "{dtype}");
        (1..=4).for_each(|edge| assert_share(&values, f64::from(edge) / 4.0, |&value| value < f64::from(1 + edge)));
        assert_share(&values.windows(2).collect::<Vec<_>>(), 0.25, |pair| pair[0] < 3.0 && pair[1] < 3.0);
    }
}

#[test]
fn rounding_never_takes_a_uniform_value_outside_bounds_that_its_type_cannot_hold() {
    for (low, high) in [(0.7, 0.9), (-0.9, -0.7)] {
        let values = floats("bf16", 2, &format!("uniform = [{low}, {high}]"));
        assert_eq!(values.iter().find(|value| !(low..high).contains(*value)), None);
    }
}

#[test]
fn normal_floats_have_their_mean_their_deviation_and_their_tails() {
    for (dtype, bytes) in FLOATS {
        let values = floats(dtype, bytes, "normal = [10.0, 2.0]");
        for (edge, below) in [(6.0, 0.0228), (8.0, 0.1587), (10.0, 0.5), (12.0, 0.8413), (14.0, 0.9772)] {
            assert_share(&values, below, |&value| value < edge);
        }
        assert!(values.iter().any(|&value| value > 16.0) && values.iter().all(|&value| value < 22.0), "{dtype}");
    }
}

#[test]
fn constant_floats_are_that_constant() {
    for (dtype, bytes) in FLOATS {
        assert_eq!(floats(dtype, bytes, "constant = -2.5"), [-2.5; COUNT], "{dtype}");
    }
}

#[test]
fn one_byte_floats_and_bools_are_encoded_and_checked() {
    for (dtype, value, encoded, spoiled) in
        [("e4m3", "1.5", 0x3c, 7), ("e4m3fnuz", "1.5", 0x44, 7), ("e5m2", "1.5", 0x3e, 7), ("bool", "1", 1, 0)]
    {
        assert_eq!(input(dtype, 1, &format!("constant = {value}"), spoiled), [encoded; COUNT], "{dtype}");
    }
}

#[test]
fn uniform_integers_of_every_type_take_each_value_below_the_upper_bound() {
    for bits in [8, 16, 32, 64] {
        // At the ends of the type, where a double cannot tell 64-bit neighbours apart.
        for (sign, low) in [('i', -(1i128 << (bits - 1))), ('u', (1 << bits) - 4)] {
            let values = integers(&format!("{sign}{bits}"), &format!(r#"uniform = ["{low}", "{}"]"#, low + 4));
            assert!(values.iter().all(|value| (low..low + 4).contains(value)), "{sign}{bits}");
            (low..low + 4).for_each(|wanted| assert_share(&values, 0.25, |&value| value == wanted));
        }
    }
}

#[test]
fn a_constant_integer_is_exact_beyond_the_reach_of_a_double() {
    assert_eq!(integers("i64", "constant = 9007199254740993"), [9_007_199_254_740_993; COUNT]);
}

#[test]
fn data_is_the_same_in_every_run() {
    assert_eq!(floats("fp32", 4, "uniform = [1.0, 2.0]"), floats("fp32", 4, "uniform = [1.0, 2.0]"));
}

#[test]
fn two_inputs_with_one_distribution_differ_so_that_swapping_them_is_wrong() {
    let second = r#"{ name = "y", type = "f32", role = "input", len = "N", uniform = [1.0, 2.0] }"#;
    let kernel = Kernel {
        parameters: "float* out, float* x, float* y",
        args: &format!("{}, {second}", DOUBLING.args),
        body: "EACH out[i] = mode ? y[i] : x[i];",
        modes: 2,
        ..DOUBLING
    };
    assert_eq!(statuses(&kernel.sweep(&[]).cases()), ["pass", "wrong"]);
}
