//! What `explain` and `build` show, and the sentences that it allows.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::support::rocm::{installed, with_rocm, with_stand_in};
use crate::support::{Sandbox, assert_has, with, words};

fn squeezed(text: &str) -> String {
    text.lines().map(|line| line.split_whitespace().join(" ")).join("\n")
}

#[test]
fn a_build_has_its_dynamic_lds_and_its_occupancy() {
    let Some(sandbox) = with_rocm() else { return };
    sandbox.write("s.toml", "[[bench]]\nkernel = 'gemm'\nshapes = { M = [512, 4096], N = 4096, K = 64 }");
    let case = sandbox.run(&words("build s.toml --arch gfx942 --format json")).exits(0).cases().remove(1);
    let figures = ["shared_bytes", "lds_bytes", "block_threads", "blocks", "resident_blocks", "occupancy", "grid_fill"]
        .map(|name| case[name].as_f64().unwrap());
    assert_eq!(figures, [0.0, 32768.0, 256.0, 1024.0, 2.0, 0.25, 1024.0 / 1216.0]);
    assert!(case["agprs"].is_u64() && case["occupancy_limit"].is_string(), "{case}");
    assert_has(
        &squeezed(&sandbox.run(&words("build s.toml --arch gfx942")).stdout),
        &["AGPRs", " 32768 0 0 25% ", "21%–84% built"],
    );
}

const LOOP: &str = "extern \"C\" __global__ void k(float* out, const float* x, int n) {
  float sum = 0;
#pragma nounroll
  for (int i = 0; i < n; ++i) {
#pragma unroll
    for (int load = 0; load < LOADS; ++load) sum += x[(threadIdx.x + 1024 * load) * i];
  }
  out[threadIdx.x] = sum;
}";

#[test]
fn explain_counts_the_main_loops_instructions_and_prints_them() {
    let Some((sandbox, llvm)) = with_stand_in().zip(installed("HIPSWEEP_TEST_LLVM")) else { return };
    let sandbox = sandbox.with("PATH", format!("{}:{}", llvm.display(), std::env::var("PATH").unwrap()));
    sandbox.write("k.hip", LOOP);
    sandbox.write(
        "k.toml",
        "name = 'k'\nsource = 'k.hip'\nentry = 'k'\nparams = { LOADS = [3, 5], SAME = 1 }\ngrid = [608]\nblock = [256]\nshared_bytes = 'LOADS * 4096'
        args = [{ name = 'out', type = 'f32', role = 'output', len = 256 }, { name = 'x', type = 'f32', role = 'input', len = 8 }, { name = 'n', type = 'i32', value = 1 }]",
    );
    let cases = sandbox.sweep_on("hip", &words("k.toml --samples 3 --device 0")).exits(0).cases();
    let ran = sandbox.run(&words("explain --case LOADS=3 --isa")).exits(0);
    let rows = [
        "\nLOADS 3 5\n",
        "\nLDS bytes 12288 20480\n",
        "\nblocks a CU holds 5 3\n",
        "\nlimited by LDS LDS\n",
        "\nglobal loads 3 5\n",
        "\nglobal_load_dword",
    ];
    assert_has(&squeezed(&ran.stdout), &rows);
    assert!(
        ran.stderr.is_empty() && !ran.stdout.contains("\n  SAME") && !ran.stdout.contains("global stores"),
        "{ran:?} {cases:?}"
    );
    assert_has(
        &sandbox.run(&words("report --format html")).stdout,
        &["\"blocks a CU holds\":\"5\"", "\"LDS bytes\":\"20480\"", " 5 global loads"],
    );
    assert!(cases[0]["instructions"]["loads"] == 3 && cases[0]["instructions"]["has_loop"] == true, "{}", cases[0]);
    assert_has(&sandbox.run(&words("build k.toml --arch gfx942")).exits(0).stdout, &["the main loop", "global loads"]);
}

/// What `explain` says of a case that differs from the winner in these fields.
fn sentences(changes: Json) -> String {
    let winner = json!({
        "bench": "k", "variant": "fast", "shape": { "N": 1 }, "device": "a/0", "model": "GPU", "status": "pass", "round": "final",
        "median_us": 100.0, "max_error": 0.0, "best": true, "spills": 0, "blocks": 6080, "block_threads": 256,
        "resident_blocks": 4, "occupancy": 0.5, "occupancy_limit": "registers", "grid_fill": 1.0,
    });
    let slow = with(winner.clone(), json!({ "variant": "slow", "best": false, "median_us": 200.0 }));
    let case = with(slow, changes);
    let (sandbox, device) =
        (Sandbox::new(), json!({ "id": "a/0", "arch": "gfx942", "compute_units": 304, "copy_gbps": 4000.0 }));
    sandbox.write("r.json", json!({ "format": 1, "devices": [device], "cases": [winner, case] }).to_string());
    sandbox.run(&words("explain r.json --case slow")).exits(0).stdout.rsplit("\n\n").next().unwrap().into()
}

#[test]
fn a_sentence_appears_only_where_the_figures_support_it() {
    for (changes, sentence) in [
        (json!({}), "These figures do not show why"),
        (json!({ "occupancy": 0.45 }), "These figures do not show why"),
        (json!({ "occupancy": 0.125, "blocks": 304 }), "These figures do not show why"),
        (json!({ "spills": 12 }), "It spills 12 registers, against 0"),
        (json!({ "occupancy": 0.125, "occupancy_limit": "lds" }), "limited by its LDS, against 50%"),
        (json!({ "blocks": 4, "grid_fill": 0.003 }), "leaves 300 compute units idle"),
        (json!({ "blocks": 1217, "grid_fill": 0.5 }), "fills 50% of the device"),
    ] {
        let text = sentences(changes);
        assert!(
            text.starts_with("This case takes 2.00 times as long")
                && text.contains(sentence)
                && text.lines().count() == 2,
            "{text}"
        );
    }
    assert_has(&sentences(json!({ "gbps": 3600.0 })), &["90% of a copy's rate"]);
    assert_eq!(sentences(json!({ "tied": true, "spills": 12 })), "This case cannot be told apart from the winner.\n");
    assert_has(&sentences(json!({ "device": "a/1", "median_us": 105.0 })), &["different devices"]);
    assert_eq!(
        sentences(json!({ "status": "wrong", "reason": "out[3]", "spills": 12 })),
        "This case has no time: out[3]\n"
    );
}
