//! Whole files on each compiler, and when their builds may be reused.

use super::{LIBRARY, Library};
use crate::support::rocm::{installed, with_rocm, with_rocm7};
use crate::support::{DOUBLING, Kernel, Sandbox, assert_ends, repo, statuses, words};

fn with_nvcc() -> Option<Sandbox> {
    let nvrtc = installed("HIPSWEEP_TEST_NVRTC")?;
    Some(Sandbox::new().with("CUDA_HOME", installed("HIPSWEEP_TEST_NVCC")?).with("LD_LIBRARY_PATH", nvrtc))
}

#[test]
fn the_examples_build_with_no_gpu_and_show_their_kernels_resources() {
    let [norm, sort] = ["launcher", "block_sort"].map(|name| repo(&format!("examples/{name}/kernel.toml")));
    for (sandbox, arch) in [(with_rocm7(), "gfx942"), (with_nvcc(), "sm_90")] {
        let Some(sandbox) = sandbox else { continue };
        let cases =
            sandbox.run(&["build", &norm, &sort, "--limit", "1", "--arch", arch, "--format", "json"]).exits(0).cases();
        assert_eq!(cases[0]["shared_bytes"], 64 * 4);
        cases.iter().for_each(|case| assert!(case["registers"].as_u64() > Some(0) && case["spills"] == 0, "{case}"));
    }
}

#[test]
fn a_plain_cuda_file_sees_nothing_of_hip_and_links_the_nodes_libraries() {
    let Some(sandbox) = with_nvcc() else { return };
    let source = "#ifdef __HIPCC__\n#error\n#endif\n#include <cuda_fp16.h>\n__constant__ float scale[2];
        __global__ void k(half* out) { *out = scale[1]; }
        cudaError_t run(half* out, cudaStream_t stream) { k<<<1, 1, 0, stream>>>(out); return cudaGetLastError(); }";
    sandbox.write("k.cu", source);
    let manifest = "name = 'k'\nsource = 'k.cu'\nlauncher = 'run'\nflags = ['-lm']
        args = [{ name = 'out', type = 'fp16', role = 'output', len = 1 }, { name = 'stream', role = 'stream' },
                { name = 'scale', type = 'f32', role = 'input', len = 2, symbol = 'scale' }]";
    sandbox.write("k.toml", manifest);
    sandbox.run(&words("build k.toml --arch sm_90")).exits(0);
    sandbox.write("k.toml", manifest.replace("-lm", "-lmissing"));
    assert_ends(
        &sandbox.run(&words("build k.toml --arch sm_90 --format json")).cases()[0],
        "compile_error",
        &["-lmissing"],
    );
}

#[test]
fn an_entry_in_a_whole_file_runs_or_the_error_says_which_key_to_set() {
    let preamble = "#include <iostream>\n__global__ void other() {}\nint main() { other<<<1, 1>>>(); std::cout << hipGetLastError(); }";
    let whole = Kernel { preamble, ..DOUBLING };
    whole.sweep(&[]).all_pass();
    for (sandbox, arch) in [(with_rocm(), "gfx90a"), (with_nvcc(), "sm_90")] {
        let Some(sandbox) = sandbox else { continue };
        let build = || sandbox.run(&["build", "k.toml", "--arch", arch, "--format", "json"]).cases();
        whole.write(&sandbox);
        assert_ends(&build()[0], "compile_error", &["set `compiler = \"hipcc\"`"]);
        Kernel { keys: "compiler = 'hipcc'", ..whole }.write(&sandbox);
        assert_ends(&build()[0], "built", &[]);
    }
}

#[test]
fn a_changed_header_of_the_node_is_never_answered_from_the_cache() {
    let sandbox = Sandbox::new();
    let compiler = format!("c++ -isystem {}", sandbox.path("system").display());
    let sandbox = sandbox.with("CXX", compiler);
    Library {
        preamble: "#include <vendor.h>",
        result: "bool",
        body: "DOUBLE(stream); return IS_SUPPORTED;",
        ..LIBRARY
    }
    .write(&sandbox);
    for (is_supported, status) in [(true, "pass"), (false, "skipped")] {
        sandbox.write("system/vendor.h", format!("#define IS_SUPPORTED {is_supported}"));
        assert_eq!(statuses(&sandbox.sweep(&["k.toml"]).cases()), [status]);
    }
}

#[test]
fn the_cache_stays_within_its_limit_and_keeps_other_files() {
    let sandbox = Kernel { modes: 6, ..DOUBLING }.in_sandbox();
    crate::support::edit(&sandbox, "k.toml", "defines = {}", "");
    sandbox.write("builds/notes.txt", "mine");
    sandbox.run(&words("build k.toml --arch cpu --cache-dir builds --cache-limit 60kB")).exits(0);
    let sizes: Vec<u64> =
        sandbox.path("builds").read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).collect();
    assert!((2..7).contains(&sizes.len()) && sizes.iter().sum::<u64>() <= 60_004 && sizes.contains(&4), "{sizes:?}");
    sandbox.run(&words("build k.toml --cache-limit much")).exits(2).says(&["expected a size"]);
}

#[test]
fn an_error_is_found_behind_any_length_of_warnings_and_path() {
    let sandbox = Sandbox::new();
    let folder = ["deep-folder-".repeat(15).as_str(); 3].join("/");
    sandbox.write(&format!("{folder}/broken.h"), "#warning first\n".repeat(50) + "int broken = undeclared;");
    Library { preamble: &format!("#include \"{folder}/broken.h\""), ..LIBRARY }.write(&sandbox);
    assert_ends(&sandbox.sweep(&["k.toml"]).cases()[0], "compile_error", &["broken.h:51", "error", "undeclared"]);
}
