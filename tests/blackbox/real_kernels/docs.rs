//! The reference pages keep up with the readers.

use super::manifest::Manifest;
use crate::support::{Ran, Sandbox, read_in_repo, repo};

/// Near no real name, so that the message lists them all.
const UNKNOWN: &str = "zzzzzzzzzzzz";

fn page(name: &str) -> String {
    read_in_repo(&format!("docs/reference/{name}"))
}

#[track_caller]
fn assert_documented(refusal: Ran, name: &str) {
    let message = refusal.exits(2).says(&[UNKNOWN, "expected one of "]).stderr;
    let listed: Vec<_> =
        message.split_once("expected one of ").unwrap().1.lines().next().unwrap().split(", ").collect();
    let page = page(name);
    let tables: String = page.lines().filter(|line| line.starts_with('|')).collect();
    listed.iter().for_each(|key| assert!(tables.contains(&format!("`{key}`")), "no table in {name} has `{key}`"));
}

#[test]
fn every_key_and_choice_of_a_manifest_is_documented() {
    let base = Manifest::copying;
    let table = format!("{{ {UNKNOWN} = 1 }}");
    let input = |keys: &str| base().args(&[&format!("{{ name = 'a', len = 1, uniform = [0, 1], {keys} }}")]);
    for manifest in [
        base().set(UNKNOWN, "1"),
        base().set("reference", &table),
        base().set("require", &table),
        base().args(&[&table]),
        base().without(&["entry", "grid", "block"]).set("launch", &table),
        base().set("compiler", &format!("'{UNKNOWN}'")),
        base()
            .set("flops", &format!("'{UNKNOWN}'"))
            .without(&["sizes", "shapes", "args", "reference"])
            .args(&[])
            .set("grid", "1"),
        input(&format!("type = 'f32', role = 'input', rows = {table}")),
        input(&format!("type = 'f32', role = '{UNKNOWN}'")),
        input(&format!("type = '{UNKNOWN}', role = 'input'")),
    ] {
        assert_documented(manifest.sweep(), "manifests.md");
    }
}

#[test]
fn the_longest_list_of_keys_is_not_cut_short() {
    Manifest::copying().set(UNKNOWN, "1").is_refused(&["name, ", ", launch"]);
}

#[test]
fn every_key_of_a_sweep_file_is_documented() {
    let sandbox = Sandbox::new();
    for text in [
        format!("{UNKNOWN} = 1"),
        format!("[[bench]]\n{UNKNOWN} = 1"),
        format!("[[bench]]\nkernel = 'silu'\nparams = {{ BLOCK = {{ {UNKNOWN} = 1 }} }}"),
    ] {
        sandbox.write("sweep.toml", text);
        assert_documented(sandbox.run(&["plan", "sweep.toml"]), "sweep-files.md");
    }
}

#[test]
fn the_first_example_of_each_page_runs() {
    let sandbox = Sandbox::new();
    let first_example = |name| page(name).split_once("```toml\n").unwrap().1.split_once("```").unwrap().0.to_owned();
    sandbox.write("saxpy.hip", std::fs::read(repo("examples/saxpy/saxpy.hip")).unwrap());
    sandbox.write("kernel.toml", first_example("manifests.md"));
    sandbox.write("sweep.toml", first_example("sweep-files.md"));
    assert_eq!(sandbox.sweep(&["kernel.toml"]).all_pass().len(), 8);
    assert_eq!(sandbox.sweep(&["sweep.toml"]).all_pass().len(), 12);
    for name in ["norm.hip", "reference.hip"] {
        sandbox.write(name, read_in_repo(&format!("examples/launcher/{name}")));
    }
    sandbox.write("kernel.toml", first_example("../tasks/library-kernel.md"));
    assert_eq!(sandbox.sweep(&["kernel.toml"]).all_pass().len(), 2);
}
