//! The files of a kernel reach an agent that cannot see the originals.

use super::manifest::{Manifest, N, OUT, bytes_of, kernel};
use super::toolchains::Toolchain;
use crate::support::{Ran, Sandbox, read};

const ONE: &str = "#pragma once\nconstexpr float kOne = 1;\n";

fn including(lines: &str) -> Manifest {
    Manifest::of(&format!("{lines}\n{}", kernel("copy", "out[i] = kOne * x[i];")))
}

/// Sweeps `project/kernel`, on an agent with its own cache that joins only once `project` is gone.
fn sweep_remotely(home: &Sandbox, manifest: &Manifest) -> Ran {
    manifest.save(home, "project/kernel");
    let sweep = home.listen("sweep project/kernel/kernel.toml --samples 2 --format json");
    std::fs::remove_dir_all(home.path("project")).unwrap();
    let node = Sandbox::new();
    node.write("agent.access", read(home, "state/agent.access"));
    let _agent = node.start_agent("--runtime cpu --device 0 --access agent.access --cache-dir cache");
    sweep.end()
}

#[test]
fn headers_reached_through_parent_folders_travel() {
    let manifest = including("#include \"../common/first.h\"\n#include <lib/third.inl>")
        .set("include", "['../third_party']")
        .file("../common/first.h", "#  include \"deep/second\"\n")
        .file("../common/deep/second", "#include \"../../one.h\"\n")
        .file("../one.h", ONE)
        .file("../third_party/lib/third.inl", "static_assert(kOne == 1);\n");
    sweep_remotely(&Sandbox::new(), &manifest).all_pass();
}

#[test]
fn a_source_and_an_include_folder_with_absolute_paths_travel() {
    let home = Sandbox::new();
    let [source, folder] = ["project/kernel/copy.hip", "project/my headers"].map(|path| home.path(path));
    let manifest = including("#define HEADER <one.h>\n#include HEADER").file("../my headers/one.h", ONE);
    let manifest = manifest.set("source", &format!("{source:?}")).set("include", &format!("[{folder:?}]"));
    sweep_remotely(&home, &manifest).all_pass();
}

#[test]
fn a_header_that_the_source_names_by_its_absolute_path_is_refused_with_the_cure() {
    let sandbox = Sandbox::new();
    let manifest = including(&format!("#include {:?}", sandbox.path("one.h"))).file("one.h", ONE);
    manifest.sweep_in(&sandbox).exits(2).says(&["copy.hip", "one.h", "list its folder in `include`"]);
}

#[test]
fn a_header_that_a_macro_names_travels() {
    sweep_remotely(&Sandbox::new(), &including("#define ONE \"one.h\"\n#include ONE").file("one.h", ONE)).all_pass();
}

#[test]
fn an_include_folder_comes_before_the_systems() {
    // The C library has a header of this name.
    let manifest = including("#include <error.h>").file("include/error.h", ONE).set("include", "['include']");
    for toolchain in Toolchain::defaults() {
        toolchain.build(&manifest).exits(0);
    }
    if let Some(hipcc) = Toolchain::hipcc() {
        hipcc.build(&manifest.set("compiler", "'hipcc'")).exits(0);
    }
}

#[test]
fn data_and_a_references_script_travel() {
    let x = "{ name = 'x', type = 'f32', role = 'input', len = 'N', file = '../data/x.f32' }";
    let manifest = Manifest::copying().args(&[OUT, x, N]).file("../data/x.f32", bytes_of((0..100u8).map(f32::from)));
    let manifest = manifest.file("answer.sh", ". lib/copy.sh").file("lib/copy.sh", "cp x.bin out.bin");
    let manifest = manifest.set("reference", "{ command = ['sh', 'answer.sh'], files = ['lib/copy.sh'] }");
    sweep_remotely(&Sandbox::new(), &manifest).all_pass();
}

#[test]
fn a_header_that_is_reached_by_two_paths_is_one_header() {
    let manifest = including("#include \"one.h\"\n#include <kernel/one.h>").file("one.h", ONE).set("include", "['..']");
    for toolchain in Toolchain::defaults() {
        manifest.save(&toolchain.sandbox, "project/kernel");
        toolchain.build_as("json", &["project/kernel/kernel.toml"]).exits(0);
    }
}

#[test]
fn large_files_that_lie_among_the_headers_stay_behind() {
    let sandbox = Sandbox::new();
    std::fs::File::create(sandbox.path("weights.bin")).unwrap().set_len(300 << 20).unwrap();
    including("#include <one.h>").file("one.h", ONE).set("include", "['.']").sweep_in(&sandbox).all_pass();
}

#[test]
fn a_missing_source_or_include_folder_is_refused() {
    Manifest::copying().set("source", "'absent.hip'").is_refused(&["cannot read absent.hip"]);
    Manifest::copying().set("include", "['absent']").is_refused(&["cannot read the folder absent"]);
}
