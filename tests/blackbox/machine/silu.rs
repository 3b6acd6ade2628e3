//! The built-in gated SiLU.

use half::bf16;

use crate::support::{Sandbox, assert_ends, edit, repo, words};

const ROWS: usize = 37;
const COLUMNS: usize = 101;

/// With no scale, the tolerance is one unit in the last place of each element, however small.
const MANIFEST: &str = r#"
name = "silu-reference"
source = "SOURCE"
entry = "silu_reference"
sizes = ["B", "H"]
shapes = { B = 37, H = 101 }
grid = [3]
block = [256]
args = [
  { name = "out", type = "bf16", role = "output", len = "B * H", tolerance = 0.0079, scale = 0.0 },
  { name = "in", type = "bf16", role = "input", len = "2 * B * H", file = "in.bin" },
  { name = "rows", type = "i64", value = "B" },
  { name = "columns", type = "i64", value = "H" },
]

[reference]
command = ["cp", "want.bin", "out.bin"]
"#;

#[test]
fn the_reference_kernel_agrees_with_f64_on_the_host() {
    let spread = |index: usize| bf16::from_f64((index * 7919 % 6000) as f64 / 1000.0 - 3.0);
    let input: Vec<bf16> = (0..2 * ROWS * COLUMNS).map(spread).collect();
    let gated_silu = |(gate, up): (&bf16, &bf16)| gate.to_f64() / (1.0 + (-gate.to_f64()).exp()) * up.to_f64();
    let rows = input.chunks(2 * COLUMNS).flat_map(|row| row[..COLUMNS].iter().zip(&row[COLUMNS..]));
    let mut want: Vec<bf16> = rows.map(gated_silu).map(bf16::from_f64).collect();
    let bytes = |values: &[bf16]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>();

    let sandbox = Sandbox::new();
    sandbox.write("k.toml", MANIFEST);
    edit(&sandbox, "k.toml", "SOURCE", &repo("kernels/builtin/silu/reference.hip"));
    sandbox.write("in.bin", bytes(&input));
    sandbox.write("want.bin", bytes(&want));
    assert_eq!(sandbox.sweep(&["k.toml"]).all_pass().len(), 1);

    // This shows that the host's answer is what the kernel was held to.
    want[1234] *= bf16::from_f64(1.03);
    sandbox.write("want.bin", bytes(&want));
    assert_ends(&sandbox.sweep(&["k.toml"]).cases()[0], "wrong", &["1 of 3737", "out[1234]"]);
}

#[test]
fn every_vector_width_passes_on_ragged_shapes() {
    let line = "silu --set BLOCK=64 --set UNROLL=1,4 \
                --shape 1x1 --shape 3x7 --shape 5x6 --shape 7x12 --shape 33x72 --shape 257x1 --shape 1x4099";
    assert_eq!(Sandbox::new().sweep(&words(line)).all_pass().len(), 7 * 4 * 2);
}

#[test]
fn the_suite_has_sixty_variants_of_five_shapes_and_skips_none() {
    for arch in ["gfx942", "gfx1100", "sm_90"] {
        let cases = Sandbox::new().run(&["plan", "silu", "--arch", arch, "--format", "json"]).exits(0).cases();
        assert!(cases.len() == 300 && cases.iter().all(|case| case["status"] == "planned"), "{arch}");
        let shapes = cases.iter().step_by(60).map(|case| format!("{}x{}", case["shape"]["B"], case["shape"]["H"]));
        assert_eq!(shapes.collect::<Vec<_>>(), words("256x1024 1024x2048 2048x4096 4096x6400 512x8192"));
    }
}
