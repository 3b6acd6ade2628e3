//! The instructions that ROCm 7 makes of the built-in kernels.

use itertools::Itertools;

use super::planned;
use crate::support::rocm::{instructions, with_rocm7};

#[test]
fn silu_takes_no_more_instructions_than_it_needs() {
    let Some(sandbox) = with_rocm7() else { return };
    for (arch, most) in [("gfx942", 120), ("gfx950", 75)] {
        let code = instructions(&sandbox, &format!("silu --shape 8x8 --only BLOCK=256,VEC=8,UNROLL=1 --arch {arch}"));
        let from_load = code.iter().skip_while(|name| *name != "global_load_dwordx4");
        let body = from_load.take_while(|name| *name != "global_store_dwordx4").collect_vec();
        assert!((32..most).contains(&body.len()), "{arch}: {}", body.len());
        assert!(!body.iter().any(|name| name.contains("v_div") || name.contains("saveexec")), "{body:?}");
    }
}

#[test]
fn gfx950_has_its_deep_mfmas_beside_the_older_ones() {
    let Some(sandbox) = with_rocm7() else { return };
    for (params, dtype, wanted) in [
        ("wave_tile_k = 16", "fp16", "v_mfma_f32_32x32x8_f16"),
        ("wave_tile_k = 'deep'", "fp16", "v_mfma_f32_32x32x16_f16"),
        ("wave_tile_k = 'deep', wave_tile_m = 16", "bf16", "v_mfma_f32_16x16x32_bf16"),
    ] {
        sandbox.write("sweep.toml", format!("[[bench]]\nkernel = 'gemm'\nparams = {{ {params} }}"));
        let code = instructions(&sandbox, &format!("sweep.toml --set dtype={dtype} --arch gfx950"));
        assert_eq!(code.iter().filter(|name| name.starts_with("v_mfma")).unique().collect_vec(), [wanted]);
    }
}

#[test]
fn intrawave_issues_its_loads_between_mfmas() {
    let Some(sandbox) = with_rocm7() else { return };
    let code = instructions(&sandbox, "gemm --only med_128x128_k32 --arch gfx942");
    let kinds = code.iter().filter_map(|name| {
        ["v_mfma", "ds_read", "global_load", "s_barrier"].into_iter().find(|kind| name.starts_with(kind))
    });
    let runs = kinds.dedup().collect_vec();
    for load in ["ds_read", "global_load"] {
        let between =
            runs.split(|kind| *kind == "v_mfma").filter(|run| run.contains(&load) && !run.contains(&"s_barrier"));
        assert!(between.count() >= 3, "{load}: {runs:?}");
    }
}

#[test]
fn nine_in_ten_of_gemm_tunes_variants_fit_the_lds_of_gfx942() {
    let cases = planned(&["gemm-tune", "--arch", "gfx942"]);
    let too_large = cases.iter().filter(|case| case["reason"].as_str().is_some_and(|reason| reason.contains("LDS")));
    assert!(10 * too_large.count() <= cases.len());
    assert!(planned(&["gemm-tune", "--arch", "gfx950"]).iter().filter(|case| case["status"] == "skipped").count() <= 2);
}
