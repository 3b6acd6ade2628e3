//! `build --out DIR`.

use super::{files, read};
use crate::support::rocm::{installed, with_rocm};
use crate::support::{Ran, Sandbox, assert_has};

const MANIFEST: &str = r#"
name = "scale"
source = "scale.hip"
entry = "scale<{{ FACTOR }}>"
include = ["inc"]
flags = ["-DOFFSET=3"]
sizes = ["N"]
shapes = { N = [64, 128] }
params = [{ name = "../a b", FACTOR = 2 }, { name = "../a/b", FACTOR = 5 }, { name = "c", FACTOR = 7 }]
grid = ["N"]
block = [1]
args = [{ name = "out", type = "i32", role = "output", len = "N" }]
"#;

const SOURCE: &str = r#"
#if FACTOR > 99
#include <once.h>
#endif
/*
#include "guarded.h"
*/
#define HEADER "guarded.h"
#include HEADER
#include <once.h>
template <int F>
__global__ void scale(int* out) { out[blockIdx.x] = F * once() + guarded() + OFFSET; }
"#;

fn with_kernel(sandbox: Sandbox) -> Sandbox {
    sandbox.write("kernel.toml", MANIFEST);
    sandbox.write("scale.hip", SOURCE);
    sandbox.write("inc/once.h", "#pragma once\n#include \"../guarded.h\"\n__device__ int once() { return FACTOR; }\n");
    sandbox.write(
        "guarded.h",
        "#ifndef G\n#define G\n/* one */\n__device__ int guarded() { return 1; }\n#include <once.h>\n#endif\n",
    );
    sandbox
}

/// Runs the command that the file's heading gives, in a folder that has nothing else.
fn compile_alone(sandbox: &Sandbox, file: &str) {
    let (text, alone) = (read(sandbox, file), Sandbox::new());
    let name = file.rsplit('/').next().unwrap();
    alone.write(name, &text);
    let command: Vec<&str> =
        text.lines().find_map(|line| line.strip_prefix("// Compile with: ")).unwrap().split(' ').collect();
    Ran::from(alone.command(command[0], &[&command[1..], &[name, "-o", "object"]].concat()).output().unwrap()).exits(0);
}

#[test]
fn each_variant_is_a_source_that_compiles_alone_beside_its_code_object() {
    let sandbox = with_kernel(Sandbox::new());
    let ran = sandbox.run(&["build", "kernel.toml", "--arch", "cpu", "--out", "new/made/", "--format", "json"]);
    assert_eq!(ran.exits(0).cases().len(), 6);
    let written = files(&sandbox, "new/made");
    assert_eq!(written.len(), 6, "{written:?}");
    assert_eq!(written[4..], ["scale_c.cpp", "scale_c.so"]);
    assert!(written[..4].iter().all(|name| name.starts_with("scale_.._a_b_")), "{written:?}");
    assert_has(&read(&sandbox, "new/made/scale_c.cpp"), &["#define FACTOR 7\n", "scale<7>"]);
    assert!(std::fs::read(sandbox.path("new/made/scale_c.so")).unwrap().starts_with(b"\x7fELF"));
    compile_alone(&sandbox, "new/made/scale_c.cpp");
}

#[test]
fn a_file_is_still_a_report() {
    let sandbox = with_kernel(Sandbox::new());
    let build = |out: &[&str]| sandbox.run(&[&["build", "kernel.toml", "--arch", "cpu", "--only", "c"], out].concat());
    build(&["--out", "a.json", "--out", "a.CSV", "--out", "made.d"]).exits(0);
    build(&["--out", "a.log", "--format", "csv"]).exits(0);
    build(&["--format", "json", "--out", "bare"]).exits(0);
    assert_has(&read(&sandbox, "bare"), &["\"status\":\"built\""]);
    std::fs::create_dir(sandbox.path("there")).unwrap();
    build(&["--format", "json", "--out", "there"]).exits(0);
    assert_eq!(files(&sandbox, "there"), ["scale_c.cpp", "scale_c.so"]);
    assert_has(&read(&sandbox, "a.json"), &["\"status\":\"built\""]);
    assert_eq!(read(&sandbox, "a.CSV"), read(&sandbox, "a.log"));
    assert_eq!(files(&sandbox, "made.d"), ["scale_c.cpp", "scale_c.so"]);
    build(&["--out", "one", "--out", "two"]).exits(2).says(&["give one"]);
    build(&["--out", "a.json/made"]).exits(2).says(&["cannot make the folder"]);
}

#[test]
fn sources_for_amd_compile_alone_with_hipcc() {
    let (Some(sandbox), Some(_)) = (with_rocm(), installed("HIPSWEEP_TEST_DEBIAN_HIP")) else { return };
    let sandbox = with_kernel(sandbox);
    sandbox
        .run(&["build", "kernel.toml", "gemm", "silu", "--limit", "1", "--arch", "gfx90a", "--out", "made"])
        .exits(0);
    let sources: Vec<String> = files(&sandbox, "made").into_iter().filter(|name| name.ends_with(".hip")).collect();
    assert_eq!(sources.len(), 3);
    for source in sources {
        assert!(sandbox.path("made").join(&source).with_extension("hsaco").is_file());
        compile_alone(&sandbox, &format!("made/{source}"));
    }
}
