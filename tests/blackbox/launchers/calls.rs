//! What a launcher is given, what it may answer, and how badly it may behave.

use super::{LIBRARY, Library};
use crate::support::{Sandbox, assert_ends, edit, read, repo, statuses, words};

#[test]
fn the_example_is_checked_and_skips_what_its_launcher_declines() {
    let cases = Sandbox::new().sweep(&[&repo("examples/launcher/kernel.toml")]).exits(0).cases();
    assert_eq!(statuses(&cases), ["pass", "pass", "pass", "skipped"]);
    assert_ends(&cases[3], "skipped", &["layers::rms_norm<256>", "hipErrorNotSupported"]);
    assert!(cases[..3].iter().all(|case| case["checked"] == true));
}

#[test]
fn a_result_is_read_as_a_bool_or_a_status() {
    let cases = Library { result: "bool", body: "DOUBLE(stream); return mode == 0;", modes: 2, ..LIBRARY }.cases();
    assert_eq!(statuses(&cases), ["pass", "skipped"]);
    let body = "DOUBLE(stream); return mode == 2 ? 801 : -mode;";
    let cases = Library { result: "int", body, modes: 3, ..LIBRARY }.cases();
    assert_eq!(statuses(&cases), ["pass", "failed", "skipped"]);
    assert_ends(&cases[1], "failed", &["`run`", "status -1"]);
}

#[test]
fn a_library_that_misbehaves_costs_only_its_own_case() {
    let preamble =
        "#include <iostream>\n#include <stdexcept>\n#include <unistd.h>\nint main() { return defined_elsewhere(); }";
    let body = r#"
        if (mode == 1) throw std::runtime_error("no such tile");
        if (mode == 2) *(volatile int*)8 = 0;
        if (mode == 3) exit(0);
        if (mode == 4) for (;;) pause();
        if (mode == 5) twice<<<1, 4096>>>(out, x);
        if (mode == 6) defined_elsewhere();
        if (mode == 7) std::cout << std::string(1 << 20, 'o'), std::cerr << std::string(1 << 20, 'e');
        DOUBLE(stream);"#;
    let preamble = &format!("int defined_elsewhere();\n{preamble}");
    let cases = Library { preamble, body, modes: 9, ..LIBRARY }.cases();
    assert_eq!(
        statuses(&cases),
        ["pass", "failed", "crashed", "crashed", "timeout", "failed", "crashed", "pass", "pass"]
    );
    assert_ends(&cases[1], "failed", &["threw: no such tile"]);
    assert_ends(&cases[5], "failed", &["hipErrorInvalidConfiguration"]);
    assert_ends(&cases[6], "crashed", &["undefined symbol", "defined_elsewhere"]);
}

#[test]
fn variants_share_no_symbol_and_no_static() {
    let sandbox = Sandbox::new();
    let preamble = "template <class> int& first() { static int value = FLAVOUR; return value; }\nint flavour() { return FLAVOUR; }";
    let body = "if (first<void>() == mode && flavour() == mode) DOUBLE(stream);";
    Library { preamble, body, modes: 3, ..LIBRARY }.write(&sandbox);
    edit(&sandbox, "k.toml", "defines = {}", "defines = { FLAVOUR = '{{ MODE }}' }");
    sandbox.sweep(&["k.toml", "--device", "0"]).all_pass();
}

#[test]
fn a_worker_is_replaced_before_libraries_or_their_leaks_pile_up() {
    let note = "static FILE* log = fopen(\"workers\", \"a\"); if (log) fprintf(log, \"%d\\n\", getpid()), fclose(log), log = 0;";
    for (leak, modes) in [("", 140), ("static void* volatile lost = memset(malloc(300 << 20), 1, 300 << 20);", 4)] {
        let sandbox = Sandbox::new();
        Library { preamble: "#include <unistd.h>", body: &format!("{note} {leak} DOUBLE(stream);"), modes, ..LIBRARY }
            .write(&sandbox);
        sandbox.sweep(&["k.toml", "--device", "0"]).all_pass();
        let loads = read(&sandbox, "workers");
        let by_the_first = loads.lines().filter(|worker| Some(*worker) == loads.lines().next()).count();
        assert!(by_the_first < modes as usize, "{by_the_first} of {modes}");
    }
}

#[test]
fn arguments_convert_to_a_librarys_own_types_and_a_misfit_is_a_compile_error() {
    let sandbox = Sandbox::new();
    let source = "
        #include <vector>
        enum class Scale { kOnce = 1, kTwice };
        struct Empty {};
        struct Tensor { const float* data; long len; };
        struct Brain { unsigned short bits; };
        template <class T> __global__ void scale(float4* out, Tensor in, T by) { out[threadIdx.x].x = by * in.data[threadIdx.x]; }
        void run(void* out, const Tensor* in, Scale by, Empty, Brain one, dim3 block, const int* none, int offset = 0) {
            std::vector<float> host(4 * in->len, offset);
            hipMemcpy(out, host.data(), 4 * host.size(), hipMemcpyHostToDevice);
            if (one.bits == 0x3f80 && !none) scale<<<1, block>>>(static_cast<float4*>(out), *in, int(by));
        }
        __global__ void right(float4* out, Tensor in) { out[threadIdx.x] = float4(2 * in.data[threadIdx.x], 0.f, 0.f, 0.f); }
        void floats(int* out) {}";
    let manifest = "name = 'k'\nsource = 'k.hip'\nlauncher = 'run'
        args = [
            { name = 'out', type = 'f32', role = 'output', len = 32 },
            { name = 'in', fields = [{ name = 'x', type = 'f32', role = 'input', len = 8 }, { name = 'n', type = 'i64', value = 8 }] },
            { name = 'by', type = 'i32', value = 2 }, { name = 'empty', fields = [] }, { name = 'one', type = 'bf16', value = 1 },
            { name = 'block', type = 'u32', value = [8, 1, 1] }, { name = 'none', role = 'null' },
        ]
        reference = { entry = 'right', args = ['out', 'in'], grid = [1], block = [8] }";
    sandbox.write("k.hip", source);
    sandbox.write("k.toml", manifest);
    sandbox.sweep(&["k.toml"]).all_pass();

    sandbox.write("k.toml", manifest.replace("launcher = 'run'", "launch = [{ launcher = 'floats', args = ['out'] }]"));
    let case = &sandbox.sweep(&["k.toml"]).exits(1).cases()[0];
    assert_ends(case, "compile_error", &["cannot call `floats` with the manifest's `args`", "float*", "int*"]);
}

#[test]
fn keys_that_do_not_go_with_a_launcher_are_refused() {
    for (keys, wanted) in [("grid = [1]", "`grid`"), ("entry = 'twice'", "`entry`")] {
        let sandbox = Sandbox::new();
        Library { keys, ..LIBRARY }.write(&sandbox);
        sandbox.run(&words("plan k.toml")).exits(2).says(&[wanted, "makes its own launches"]);
    }
}
