//! Arguments reach the kernel as the manifest describes them.

use std::collections::BTreeSet;

use super::manifest::{Manifest, N, OUT, X, bytes_of};
use crate::support::{Sandbox, assert_ends};

/// The bytes that an input with these keys holds on the device.
fn generated(keys: &str, manifest: Manifest) -> Vec<u8> {
    let sandbox = Sandbox::new();
    let command =
        format!("{{ command = ['sh', '-c', 'cp data.bin {}; cp x.bin out.bin'] }}", sandbox.path("seen").display());
    let source = "__global__ void copy(float* out, const float* x, int n, void*) { while (n--) out[n] = x[n]; }";
    let data = format!("{{ name = 'data', role = 'input', {keys} }}");
    let manifest = manifest.file("copy.hip", source).set("grid", "1").set("block", "1").args(&[OUT, X, N, &data]);
    manifest.set("reference", &command).sweep_in(&sandbox).all_pass();
    std::fs::read(sandbox.path("seen")).unwrap()
}

fn integers(keys: &str, manifest: Manifest) -> Vec<i32> {
    let bytes = generated(&format!("type = 'i32', {keys}"), manifest);
    bytes.as_chunks().0.iter().copied().map(i32::from_le_bytes).collect()
}

fn with_x(keys: &str) -> Manifest {
    Manifest::copying().args(&[OUT, &format!("{{ name = 'x', role = 'input', len = 'N', {keys} }}"), N])
}

#[test]
fn indices_take_every_value_from_the_lower_bound_to_just_below_the_upper() {
    let seen = integers("len = 2000, uniform = [-2, 'N // 10']", Manifest::copying());
    assert_eq!(BTreeSet::from_iter(seen), (-2..10).collect());
}

#[test]
fn an_integer_input_with_no_bounds_is_refused_since_it_may_be_an_index() {
    with_x("type = 'i32'").is_refused(&["the integer input `x` needs"]);
}

#[test]
fn bools_are_zero_or_one() {
    let seen = generated("type = 'bool', len = 200", Manifest::copying());
    assert_eq!(BTreeSet::from_iter(seen), BTreeSet::from([0, 1]));
}

#[test]
fn fill_reads_the_index_the_shape_and_lets() {
    let offsets = integers("len = 5, fill = 'min(i * STEP, N)'", Manifest::copying().set("let", "{ STEP = 'N // 3' }"));
    assert_eq!(offsets, [0, 33, 66, 99, 100]);
}

#[test]
fn fill_can_index_a_list() {
    let manifest = Manifest::copying().set("let", "{ WEIGHTS = '[0.5, 1.5]', ONLY = '[4]' }");
    assert_eq!(integers("len = 3, fill = 'WEIGHTS[i % 2] * ONLY[0]'", manifest), [2, 6, 2]);
    let manifest = Manifest::copying().set("let", "{ LONG = '[100, 200, 300] * 100', MASK = -inf }");
    assert_eq!(integers("len = 2, fill = 'max(LONG[298 + i], MASK)'", manifest), [200, 300]);
}

#[test]
fn a_fill_that_outgrows_its_type_names_the_index() {
    assert_ends(&with_x("type = 'i8', fill = '2 * i'").failure(), "failed", &["128", "does not fit i8", "i = 64"]);
}

#[test]
fn a_file_arrives_byte_for_byte_even_if_it_looks_like_text() {
    let bytes = b"\xef\xbb\xbf\r\n\xff\0\x1a";
    assert_eq!(
        generated("type = 'u8', len = 8, file = 'data/a.bin'", Manifest::copying().file("data/a.bin", bytes)),
        bytes
    );
}

#[test]
fn a_file_that_is_missing_or_of_another_size_is_refused() {
    let manifest = with_x("type = 'f32', file = 'x.npy'");
    manifest.is_refused(&["cannot read x.npy"]);
    manifest.file("x.npy", [0; 528]).is_refused(&["x.npy has 528 bytes", "needs 400"]);
}

#[test]
fn scalars_of_every_width_and_a_null_pointer_arrive() {
    let source = "#include <hip/hip_bf16.h>
        __global__ void copy(bool yes, signed char a, float* out, unsigned short b, __half c, long long d, bool no,
                             double e, const float* none, __hip_bfloat16 f, int2 g) {
          const float all[] = {float(yes), float(a), float(b), float(c), float(d - (1ll << 60)), float(no),
                               float((e - 1) * 0x1p40), float(none == nullptr), float(f), float(g.x), float(g.y)};
          for (int i = 0; i < 11; ++i) out[i] = all[i];
        }";
    let args = [
        "{ name = 'yes', type = 'bool', value = 'N > 1' }",
        "{ name = 'a', type = 'i8', value = -128 }",
        "{ name = 'out', type = 'f32', role = 'output', len = 11, tolerance = 0 }",
        "{ name = 'b', type = 'u16', value = 65535 }",
        "{ name = 'c', type = 'f16', value = -1.5 }",
        "{ name = 'd', type = 'i64', value = '2 ** 60 + 1' }",
        "{ name = 'no', type = 'bool', value = false }",
        "{ name = 'e', type = 'f64', value = '1 + 3 / 2 ** 40' }",
        "{ name = 'none', role = 'null' }",
        "{ name = 'f', type = 'bf16', value = 0.375 }",
        "{ name = 'g', type = 'i32', value = [7, 'N'] }",
    ];
    let answer = bytes_of([1.0, -128.0, 65535.0, -1.5, 1.0, 0.0, 3.0, 1.0, 0.375, 7.0, 100.0]);
    Manifest::of(source).args(&args).expecting(answer).sweep().all_pass();
}

#[test]
fn a_struct_has_cs_padding_around_pointers_arrays_and_inner_structs() {
    let source = "
        struct Inner { char tag; const float* data; short count; };
        struct Outer {
          bool flag; Inner inner; char last; int sizes[3]; float* out; void* none; double gain; char end;
        };
        __global__ void copy(char before, Outer o, int after) {
          const float all[] = {float(before), float(o.flag), float(o.inner.tag), o.inner.data[2], float(o.inner.count),
                               float(o.last), float(o.sizes[0]), float(o.sizes[2]), o.none ? 0.0f : 9.0f, float(o.gain),
                               float(o.end), float(after)};
          for (int i = 0; i < 12; ++i) o.out[i] = all[i];
        }";
    let outer = "{ name = 'outer', fields = [
        { name = 'flag', type = 'bool', value = true },
        { name = 'inner', fields = [
            { name = 'tag', type = 'i8', value = 3 },
            { name = 'data', type = 'f32', role = 'input', len = 3, fill = 'i + 2' },
            { name = 'count', type = 'i16', value = 5 },
        ] },
        { name = 'last', type = 'i8', value = 6 },
        { name = 'sizes', type = 'i32', value = 'dims' },
        { name = 'out', type = 'f32', role = 'output', len = 12 },
        { name = 'none', role = 'null' },
        { name = 'gain', type = 'f64', value = 10 },
        { name = 'end', type = 'i8', value = 11 },
    ] }";
    let args = ["{ name = 'before', type = 'i8', value = 2 }", outer, "{ name = 'after', type = 'i32', value = 12 }"];
    let answer = bytes_of([2u8, 1, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12].map(f32::from));
    Manifest::of(source).set("shapes", "{ N = 1, dims = '7x99x8' }").args(&args).expecting(answer).sweep().all_pass();
}

#[test]
fn align_places_a_vector_field_where_c_does() {
    let source = "struct Box { int tag; float4 corner; };
        __global__ void copy(float* out, Box box) { out[0] = box.tag, out[1] = box.corner.x, out[2] = box.corner.w; }";
    let with = |align: &str| {
        let corner = format!("{{ name = 'corner', type = 'f32', value = [2, 3, 4, 5], {align} }}");
        let fields = format!("{{ name = 'box', fields = [{{ name = 'tag', type = 'i32', value = 1 }}, {corner}] }}");
        Manifest::of(source).set("shapes", "{ N = 3 }").args(&[OUT, &fields]).expecting(bytes_of([1.0, 2.0, 5.0]))
    };
    with("align = 16").sweep().all_pass();
    assert_ends(&with("").failure(), "failed", &["is 32 bytes", "`box` is 20 bytes"]);
    with("align = 12").is_refused(&["a power of two"]);
}

#[test]
fn a_struct_that_lacks_a_field_is_a_message() {
    let source = "struct View { const float* data; long long size, stride; };\n__global__ void copy(float*, View) {}";
    let view = format!("{{ name = 'view', fields = [{X}, {N}] }}");
    let case = Manifest::of(source).args(&[OUT, &view]).failure();
    assert_ends(&case, "failed", &["argument 2 of `copy` is 24 bytes", "`view` is 16 bytes"]);
}

#[test]
fn too_few_or_too_many_arguments_are_a_message() {
    let few = Manifest::copying().args(&[OUT, X]).failure();
    assert_ends(&few, "failed", &["`copy` takes 3 arguments, and the manifest gives 2: out, x"]);
    let many = Manifest::copying().args(&[OUT, X, N, "{ name = 'more', role = 'null' }"]).failure();
    assert_ends(&many, "failed", &["takes 3 arguments, and the manifest gives 4"]);
}

#[test]
fn a_scalar_in_a_pointers_place_is_a_message() {
    let case = Manifest::copying().args(&[OUT, N, X]).failure();
    assert_ends(&case, "failed", &["argument 2 of `copy` is 8 bytes, and the manifest's `n` is 4 bytes"]);
}

/// Bytes with their values, from the OCP 8-bit specification and AMD's description of fnuz.
const FP8: [(&str, [(u8, f32); 5]); 3] = [
    ("e4m3", [(0x38, 1.0), (0xbc, -1.5), (0x7e, 448.0), (0x01, 1.0 / 512.0), (0x78, 256.0)]),
    ("e4m3fnuz", [(0x40, 1.0), (0xc4, -1.5), (0x7f, 240.0), (0x01, 1.0 / 1024.0), (0x78, 128.0)]),
    ("e5m2", [(0x3c, 1.0), (0xbe, -1.5), (0x7b, 57344.0), (0x01, 1.0 / 65536.0), (0x78, 32768.0)]),
];

#[test]
fn fp8_inputs_have_the_published_bits() {
    for (name, known) in FP8 {
        let values = known.map(|(_, value)| f64::from(value));
        let seen = generated(&format!("type = '{name}', len = 5, fill = '{values:?}[i]'"), Manifest::copying());
        assert_eq!(seen, known.map(|(bits, _)| bits), "{name}");
    }
}

#[test]
fn random_fp8_inputs_take_every_value_within_their_bounds_and_no_other() {
    for (name, one_to_two) in [("e4m3", 0x38..0x40), ("e4m3fnuz", 0x40..0x48), ("e5m2", 0x3c..0x40)] {
        let seen = generated(&format!("type = '{name}', len = 1000, uniform = [1, 2]"), Manifest::copying());
        assert_eq!(BTreeSet::from_iter(seen), one_to_two.collect(), "{name}");
    }
}

#[test]
fn fp8_outputs_are_compared_and_shown_as_their_values() {
    let source = "__global__ void copy(unsigned char* out, unsigned char bits) { *out = bits; }";
    for (name, known) in FP8 {
        let out = format!("{{ name = 'out', type = '{name}', role = 'output', len = 1 }}");
        let manifest = Manifest::of(source).args(&[&out, "{ name = 'bits', type = 'u8', value = 'BITS' }"]);
        let one = known[0].0;
        let params = format!("{{ BITS = [{}, {}, {}, {}] }}", one + 1, known[1].0, known[2].0, known[3].0);
        let cases = manifest.set("params", &params).set("defines", "{}").expecting([one]).sweep().exits(1).cases();
        assert_eq!(cases[0]["status"], "pass", "one step above 1 is within the tolerance of {name}");
        for (case, (_, value)) in cases.iter().zip(known).skip(1) {
            assert_ends(case, "wrong", &[&format!("out[0] = {value:?}, expected 1.0")]);
        }
    }
}

#[test]
fn keys_that_would_do_nothing_are_refused() {
    for (arg, phrase) in [
        ("{ name = 'a', type = 'f32', role = 'output', len = 1, constant = 0 }", "has the role `inout`"),
        ("{ name = 'a', type = 'f32', role = 'input', len = 1, tolerance = 1 }", "not an output"),
        ("{ name = 'a', type = 'f32', role = 'input', len = 1, constant = 1, fill = 'i' }", "not both"),
        ("{ name = 'a', type = 'f32', value = 1, len = 4 }", "a buffer has a `role`"),
        ("{ name = 'a', role = 'null', len = 4 }", "to a null pointer"),
        ("{ name = 'a', type = 'fp8', role = 'input', len = 1 }", "unknown type `fp8`"),
    ] {
        Manifest::copying().args(&[OUT, X, N, arg]).is_refused(&[phrase]);
    }
}
