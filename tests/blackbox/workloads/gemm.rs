use serde_json::Value as Json;

use super::{assert_all_differ, cpp_type, planned, table, values, write_as};
use crate::support::rocm::{installed, with_rocm};
use crate::support::{Sandbox, assert_ends, assert_has, repo};

/// Runs a bench on the `cpu` runtime, where the yardstick is skipped and all else must pass.
fn all_variants_pass(sandbox: &Sandbox, bench: &str) -> Vec<Json> {
    sandbox.write("sweep.toml", format!("[[bench]]\nkernel = 'gemm'\n{bench}"));
    let (yardsticks, variants): (Vec<_>, Vec<_>) =
        sandbox.sweep(&["sweep.toml"]).exits(0).cases().into_iter().partition(|case| case["yardstick"] == true);
    assert!(!yardsticks.is_empty());
    yardsticks.iter().for_each(|case| assert_ends(case, "skipped", &["BLAS"]));
    variants.iter().for_each(|case| assert!(case["status"] == "pass" && case["checked"] == true, "{case}"));
    variants
}

#[test]
fn the_suite_is_the_48_named_variants_and_gfx942_skips_six_with_the_numbers() {
    let mut cases = planned(&["gemm", "--arch", "gfx942"]);
    assert_eq!(cases.pop().unwrap()["yardstick"], true);
    let rows = table("gemm-variants.csv");
    assert_eq!((cases.len(), rows.len()), (48, 48));
    for (case, row) in cases.iter().zip(&rows) {
        for (column, text) in row {
            let given = if column == "name" { &case["variant"] } else { &case["params"][column] };
            assert_eq!(given.to_string().trim_matches('"'), text, "{column} of {case}");
        }
        match row["name"].as_str() {
            "med_128x128_v4_k128" | "large_256x256_v4_k64" => assert_ends(case, "skipped", &["131072", "65536"]),
            "large_256x128_v4_k64" | "large_128x256_v4_k64" => assert_ends(case, "skipped", &["98304", "65536"]),
            "rect_128x32_k32" | "rect_128x32_v4_k32" => assert_ends(case, "skipped", &["do not divide", "32"]),
            _ => assert_eq!(case["status"], "planned", "{case}"),
        }
    }
}

#[test]
fn the_emulated_mfma_is_right_for_every_pipeline_scheduler_and_epilogue_on_ragged_shapes() {
    let bench = "shapes = [{ M = 1, N = 70, K = 300 }, { M = 67, N = 33, K = 131, batch = 2 }]
        params = [
          { tile_m = 64, tile_n = 64, pipeline = ['mem', 'compv3', 'compv4'], scheduler = ['intrawave', 'interwave'] },
          { tile_m = 32, tile_n = 64, wave_tile_m = 16, wave_tile_n = 16, epilogue = ['direct', 'cshuffle'], split_k = [1, 3] },
        ]";
    assert_eq!(all_variants_pass(&Sandbox::new(), bench).len(), 20);
}

#[test]
fn the_deep_mfmas_are_right_when_emulated() {
    let bench = "shapes = { M = 67, N = 70, K = 131, dtype = ['fp16', 'bf16'] }
        params = { tile_m = 64, tile_n = 64, wave_tile_m = [16, 32], wave_tile_k = 'deep' }";
    assert_eq!(all_variants_pass(&Sandbox::new(), bench).len(), 4);
}

#[test]
fn every_type_and_layout_is_right() {
    let bench = "params = { tile_m = 64, tile_n = 64 }
        shapes = [
          { M = 40, N = 72, K = 88, layout = ['rrr', 'crr', 'ccr', 'rcc'] },
          { M = 40, N = 72, K = 88, dtype = ['bf16', 'f32'] },
          { M = 40, N = 72, K = 88, out_dtype = 'fp32' },
        ]";
    let cases = all_variants_pass(&Sandbox::new(), bench);
    assert_eq!((cases.len(), &cases[5]["shape"]["dtype"]), (7, &Json::from("fp32")));
}

#[test]
fn the_wmma_indexing_of_gfx11_and_gfx12_is_right_when_emulated() {
    for generation in [11, 12] {
        let sandbox = Sandbox::new().with("CXX", format!("c++ -DHIPSWEEP_EMULATE_WMMA={generation}"));
        all_variants_pass(&sandbox, "shapes = { M = 67, N = 45, K = 72 }\nparams = { tile_m = 64, tile_n = 64 }");
    }
}

#[test]
fn the_reference_agrees_with_f64_on_the_host() {
    let (batch, m, n, k) = (2, 19, 21, 37);
    for (dtype, row_major) in
        [("fp16", [true, false, true]), ("bf16", [false, true, true]), ("fp32", [true, true, false])]
    {
        let at = |matrix: usize, index, row, column, rows, columns| {
            index * rows * columns + if row_major[matrix] { row * columns + column } else { column * rows + row }
        };
        let (a, b, mut c) = (values(batch * m * k, 1), values(batch * k * n, 2), vec![0.0; batch * m * n]);
        for (index, i, j) in (0..batch * m * n).map(|flat| (flat / (m * n), flat / n % m, flat % n)) {
            c[at(2, index, i, j, m, n)] =
                (0..k).map(|p| a[at(0, index, i, p, m, k)] * b[at(1, index, p, j, k, n)]).sum();
        }
        let sandbox = Sandbox::new();
        [("a.bin", &a), ("b.bin", &b), ("want.bin", &c)]
            .iter()
            .for_each(|(name, data)| write_as(&sandbox, name, dtype, data));
        let (source, cpp, [ra, rb, rc]) = (repo("kernels/builtin/gemm/reference.hip"), cpp_type(dtype), row_major);
        let manifest = format!(
            "name = 'reference'\nsource = '{source}'\nentry = 'gemm_reference'\ngrid = [3]\nblock = [16, 16]
            defines = {{ INPUT = '{cpp}', OUTPUT = '{cpp}', A_ROW_MAJOR = {ra}, B_ROW_MAJOR = {rb}, C_ROW_MAJOR = {rc} }}
            reference = {{ command = ['cp', 'want.bin', 'c.bin'], tolerance = 0 }}
            args = [
              {{ name = 'a', type = '{dtype}', role = 'input', len = {}, file = 'a.bin' }},
              {{ name = 'b', type = '{dtype}', role = 'input', len = {}, file = 'b.bin' }},
              {{ name = 'c', type = '{dtype}', role = 'output', len = {} }},
              {{ name = 'm', type = 'i32', value = {m} }}, {{ name = 'n', type = 'i32', value = {n} }},
              {{ name = 'k', type = 'i32', value = {k} }}, {{ name = 'batch', type = 'i32', value = {batch} }},
            ]",
            a.len(),
            b.len(),
            c.len()
        );
        sandbox.write("kernel.toml", manifest);
        sandbox.sweep(&["kernel.toml"]).all_pass();
    }
}

#[test]
fn each_param_changes_the_code_for_gfx942() {
    let Some(sandbox) = with_rocm() else { return };
    let changes = "tile_m = 128; tile_m = 64; tile_n = 64; tile_k = 64; waves_m = 1; waves_n = 1; wave_tile_m = 16; \
                   wave_tile_n = 16; wave_tile_k = 32; pipeline = 'mem'; pipeline = 'compv3'; scheduler = 'interwave'; \
                   epilogue = 'direct'; split_k = 2; stages = 3; tile_group = 4";
    let rows: Vec<String> = changes.split("; ").map(|change| format!("{{ {change} }}")).collect();
    sandbox.write("sweep.toml", format!("[[bench]]\nkernel = 'gemm'\nparams = [{}]", rows.join(", ")));
    assert_all_differ(&sandbox, "gfx942", rows.len());
}

#[test]
fn amd_code_objects_hold_the_matrix_instructions() {
    let Some(llvm) = installed("HIPSWEEP_TEST_LLVM") else { return };
    for (arch, dtype, instruction) in [
        ("gfx90a", "fp16", "v_mfma_f32_32x32x8f16"),
        ("gfx90a", "bf16", "v_mfma_f32_32x32x8bf16_1k"),
        ("gfx942", "fp16", "v_mfma_f32_32x32x8_f16"),
        ("gfx942", "bf16", "v_mfma_f32_32x32x8_bf16"),
        ("gfx1100", "fp16", "v_wmma_f32_16x16x16_f16"),
        ("gfx1100", "bf16", "v_wmma_f32_16x16x16_bf16"),
        ("gfx1201", "fp16", "v_wmma_f32_16x16x16_f16"),
        ("gfx1201", "bf16", "v_wmma_f32_16x16x16_bf16"),
    ] {
        let Some(sandbox) = with_rocm() else { return };
        let chosen = ["--only", "med_128x128_k32", "--set", &format!("dtype={dtype}")];
        sandbox.run(&[&["build", "gemm", "--arch", arch, "--cache-dir", "builds"], &chosen[..]].concat()).exits(0);
        let listings = sandbox.path("builds").read_dir().unwrap().map(|entry| {
            let cached = std::fs::read(entry.unwrap().path()).unwrap();
            sandbox.write("code.hsaco", &cached[cached.windows(4).position(|bytes| bytes == b"\x7fELF").unwrap()..]);
            let mut disassemble = sandbox.command(llvm.join("llvm-objdump"), &["-d", "code.hsaco"]);
            String::from_utf8(disassemble.env_remove("LD_LIBRARY_PATH").output().unwrap().stdout).unwrap()
        });
        assert_has(&listings.collect::<String>(), &[instruction]);
    }
}
