use serde_json::json;

use super::{assert_all_differ, cpp_type, planned, values, write_as};
use crate::support::rocm::with_rocm;
use crate::support::{Sandbox, assert_ends, read_in_repo, repo};

#[test]
fn both_algorithms_are_right_in_both_types_on_three_and_four_dimensions() {
    let shapes = ["reduce", "--shape", "131x50x8", "--shape", "3x5x7x64", "--limit", "1", "--set", "dtype=fp16,fp32"];
    for algorithm in ["algorithm=threadwise", "algorithm=multiblock"] {
        assert_eq!(Sandbox::new().sweep(&[&shapes[..], &["--set", algorithm]].concat()).all_pass().len(), 4);
    }
}

#[test]
fn the_suite_has_the_five_default_shapes_and_the_default_tile() {
    let default_tile = [("tile_m", 128), ("tile_n", 128), ("warp_per_block_m", 4), ("warp_per_block_n", 1)];
    let mut cases = planned(&["reduce", "--arch", "gfx942"]);
    assert!(cases.iter().all(|case| case["status"] == "planned"));
    cases.retain(|case| default_tile.iter().all(|(param, value)| case["params"][param] == *value));
    let mut shapes: Vec<_> = cases.iter().map(|case| case["shape"]["dims"].clone()).collect();
    shapes.dedup();
    assert_eq!(
        json!(shapes),
        json!([[128, 128, 8], [512, 1024, 8], [32, 7, 7, 512], [32, 19, 7, 512], [128, 256, 128, 8]])
    );
}

#[test]
fn tiles_that_break_a_validity_rule_are_skipped_with_the_numbers() {
    let manifest = repo("kernels/builtin/reduce/kernel.toml");
    for (change, shape, phrase) in [
        ("tile_m=96", "8x8x8", "96 rows"),
        ("tile_n=192", "8x8x8", "192 columns"),
        ("thread_tile_n=8", "8x3x7", "21 elements"),
        ("thread_tile_m=0", "8x8x8", "at least 1"),
        ("tile_m=128", "64", "3 or 4 dimensions"),
    ] {
        assert_ends(
            &planned(&[&manifest, "--arch", "gfx942", "--set", change, "--shape", shape])[0],
            "skipped",
            &[phrase],
        );
    }
}

#[test]
fn a_constant_cannot_pass_for_the_mean_of_squares() {
    let sandbox = Sandbox::new();
    let read = |name| read_in_repo(&format!("kernels/builtin/reduce/{name}"));
    // The reference, but with the first row's mean of squares for every row.
    let cheat = read("reference.hip").replace("reduce_reference", "reduce");
    let cheat = cheat.replace(
        "mean_squares[row] = OUTPUT(float(squares / length));",
        "mean_squares[row] = row ? mean_squares[0] : OUTPUT(float(squares / length));",
    );
    sandbox.write("reduce/reduce.hip", cheat);
    sandbox.write("reduce/reference.hip", read("reference.hip"));
    sandbox.write("reduce/kernel.toml", read("kernel.toml").replace("include = ", "# "));
    let cases = sandbox.sweep(&["reduce/kernel.toml", "--shape", "16x512x512"]).exits(1).cases();
    assert_ends(&cases[0], "wrong", &["`mean_squares`: 15 of 16"]);
}

#[test]
fn the_reference_agrees_with_f64_on_the_host() {
    let (rows, length) = (7, 1000);
    let input = values(rows * length, 3);
    let sums: Vec<f64> = input.chunks(length).map(|row| row.iter().sum()).collect();
    let squares: Vec<f64> = input.chunks(length).map(|row| row.iter().map(|x| x * x).sum::<f64>() / 1000.0).collect();
    for dtype in ["fp16", "fp32"] {
        let sandbox = Sandbox::new();
        [("in.bin", &input), ("s", &sums), ("q", &squares)]
            .iter()
            .for_each(|(name, data)| write_as(&sandbox, name, dtype, data));
        let (source, cpp) = (repo("kernels/builtin/reduce/reference.hip"), cpp_type(dtype));
        let manifest = format!(
            "name = 'reference'\nsource = '{source}'\nentry = 'reduce_reference'\ngrid = [3]\nblock = [256]
            defines = {{ INPUT = '{cpp}', OUTPUT = '{cpp}' }}
            reference = {{ command = ['sh', '-c', 'cp s sums.bin; cp q squares.bin'], files = ['s', 'q'], tolerance = 0 }}
            args = [
              {{ name = 'in', type = '{dtype}', role = 'input', len = '{rows} * {length}', file = 'in.bin' }},
              {{ name = 'sums', type = '{dtype}', role = 'output', len = {rows} }},
              {{ name = 'squares', type = '{dtype}', role = 'output', len = {rows} }},
              {{ name = 'rows', type = 'u64', value = {rows} }}, {{ name = 'length', type = 'u64', value = {length} }},
            ]"
        );
        sandbox.write("kernel.toml", manifest);
        sandbox.sweep(&["kernel.toml"]).all_pass();
    }
}

#[test]
fn each_param_changes_the_code_for_gfx942() {
    let Some(sandbox) = with_rocm() else { return };
    let changes = "algorithm = 'threadwise'; algorithm = 'multiblock'; tile_m = 256; tile_n = 256; warp_per_block_m = 2; \
                   tile_n = 256, warp_per_block_n = 2; warp_tile_m = 16; warp_tile_n = 64; thread_tile_m = 4; thread_tile_n = 4";
    let rows: Vec<String> = changes.split("; ").map(|change| format!("{{ {change} }}")).collect();
    let shapes = "shapes = { dims = '512x64x8' }";
    sandbox.write("sweep.toml", format!("[[bench]]\nkernel = 'reduce'\n{shapes}\nparams = [{}]", rows.join(", ")));
    assert_all_differ(&sandbox, "gfx942", rows.len());
}
