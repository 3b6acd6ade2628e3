//! `symbol`, `[prepare]`, `[finish]`, `max_wrong`, files by shape, and the narrowest types.

use crate::support::rocm::{dispatches, with_rocm, with_rocm7, with_stand_in};
use crate::support::{DOUBLING, Kernel, assert_ends, edit, statuses, words};

const OUT: &str = "{ name = 'out', type = 'f32', role = 'output', len = 'N' }";

#[test]
fn a_symbols_data_reaches_the_kernel_and_the_reference() {
    let args = &format!("{OUT}, {{ name = 'weights', type = 'f32', role = 'input', len = 4, symbol = 'taps::mask' }}");
    let (preamble, body) =
        ("namespace taps { __constant__ float mask[4]; }", "EACH out[i] = i * taps::mask[(i + mode) % 4];");
    let kernel = Kernel { parameters: "float* out", args, preamble, body, modes: 2, ..DOUBLING };
    let cases = kernel.sweep(&[]).cases();
    assert!(statuses(&cases) == ["pass", "wrong"] && cases[0]["checked"] == true, "{cases:?}");
    let too_small = Kernel { preamble: "namespace taps { __constant__ float mask[3]; }", ..kernel };
    assert_ends(&too_small.sweep(&[]).cases()[0], "failed", &["`taps::mask`", "has 12 bytes, and its data has 16"]);
    for sandbox in with_rocm().into_iter().chain(with_rocm7()) {
        kernel.write(&sandbox);
        sandbox.run(&words("build k.toml --arch gfx942")).exits(0);
    }
}

#[test]
fn prepare_writes_the_inputs_once_and_finish_orders_both_answers() {
    let args = "{ name = 'out', type = 'i32', role = 'output', len = 'N' }, { name = 'x', type = 'i32', role = 'input', len = 'N' }";
    let preamble = "#include <algorithm>
        __global__ void number(int* x, long long n) { for (int i = 0; i < n; ++i) x[i] += 7 * i % n + 1; }
        void sort(int* out, long long n) { std::sort(out, out + n); for (int i = 0; i < n; ++i) out[i] *= 2; }";
    let keys = "prepare = { entry = 'number', args = ['x', 'n'], grid = [1], block = [1] }\nfinish = { launcher = 'sort', args = ['out', 'n'] }";
    let body = "EACH out[i] = mode == 0 ? i + 1 : mode == 1 ? x[i] : x[0];";
    let kernel = Kernel { parameters: "int* out, int* x", args, preamble, body, keys, modes: 3, ..DOUBLING };
    for cache in ["warm", "cold"] {
        let cases = kernel.sweep(&["--cache", cache]).cases();
        assert!(statuses(&cases) == ["pass", "pass", "wrong"] && cases[1]["checked"] == true, "{cases:?}");
    }
    let overrun = &preamble.replacen("i < n", "i <= n", 1);
    assert_ends(
        &Kernel { preamble: overrun, ..kernel }.sweep(&[]).cases()[0],
        "failed",
        &["[prepare]", "out of bounds"],
    );
}

#[test]
fn max_wrong_excuses_a_share_of_inexact_elements_and_none_that_is_missing() {
    let args = &DOUBLING.args.replace("role = \"output\"", "role = \"output\", max_wrong = 0.05");
    let body = "EACH if (mode != 3 || i) out[i] = 2 * x[i] + (mode == 1 && i < 5) + (mode == 2 && i < 6);";
    assert_eq!(
        statuses(&Kernel { args, body, modes: 4, ..DOUBLING }.sweep(&[]).cases()),
        ["pass", "pass", "wrong", "wrong"]
    );
}

#[test]
fn each_shape_gets_its_own_file() {
    let args =
        &format!("{OUT}, {{ name = 'x', type = 'u8', role = 'input', len = 'N', file = 'data/x_{{{{ N }}}}.bin' }}");
    let body = "EACH out[i] = mode ? n + i : x[i];";
    let sandbox = Kernel {
        parameters: "float* out, unsigned char* x",
        args,
        body,
        modes: 2,
        shapes: "{ N = [2, 3] }",
        ..DOUBLING
    }
    .in_sandbox();
    sandbox.write("data/x_2.bin", [2, 3]);
    sandbox.write("data/x_3.bin", [3, 4, 5]);
    sandbox.sweep(&["k.toml"]).all_pass();
    sandbox.run(&words("plan k.toml --shape 4")).exits(2).says(&["there is no file data/x_4.bin"]);
}

#[test]
fn fp4_is_packed_low_half_first_and_e8m0_is_a_power_of_two() {
    let args = "{ name = 'out', type = 'fp4', role = 'output', len = 'N' }, { name = 'x', type = 'fp4', role = 'input', len = 'N', fill = '[0.5, -6, 1.5][i % 3]' },
        { name = 'scale', type = 'e8m0', role = 'input', len = 'bit_and(next_power_of_2(N), shift_left(1, 3))', uniform = [3, 5] }";
    let body = "const unsigned char known[] = {0xf1, 0x13, 0x3f};
        for (int i = 0; i < 3; ++i) out[i] = mode == 0 ? x[i] : known[i] + scale[7] - 129 + (mode == 2 && i == 1) * 16;";
    let parameters = "unsigned char* out, unsigned char* x, unsigned char* scale";
    let cases = Kernel { parameters, args, body, modes: 3, shapes: "{ N = 6 }", ..DOUBLING }.sweep(&[]).cases();
    assert_eq!(statuses(&cases), ["pass", "pass", "wrong"]);
    assert_ends(&cases[2], "wrong", &["1 of 6", "out[3] = 1.0, expected 0.5"]);
}

#[test]
fn one_struct_with_offsets_fills_a_kernels_padded_arguments() {
    let Some(sandbox) = with_stand_in() else { return };
    sandbox.write(
        "k.hip",
        "extern \"C\" __global__ void k(float* out, long, int n, int, long, int last) { out[n] = last; }",
    );
    let manifest =
        "name = 'k'\nsource = 'k.hip'\nentry = 'k'\ngrid = [1]\nblock = [1]\nargs = [{ name = 'block', fields = [
        { name = 'out', type = 'f32', role = 'output', len = 9 }, { name = 'n', type = 'i32', value = 7, offset = 16 },
        { name = 'last', type = 'i32', value = 9, offset = 32 }] }]";
    sandbox.write("k.toml", manifest);
    sandbox.sweep_on("hip", &words("k.toml --device 0 --samples 3")).exits(0);
    let args = dispatches(&sandbox, "k")[0]["args"].as_str().unwrap().to_owned();
    assert_eq!(args[16..72], format!("{}07{}09000000", "0".repeat(16), "0".repeat(30)));
    edit(&sandbox, "k.toml", "offset = 16", "offset = 4");
    sandbox.run(&words("plan k.toml")).exits(2).says(&["`n` is at 4, and the fields before it end at 8"]);
}
