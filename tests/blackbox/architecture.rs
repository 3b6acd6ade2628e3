//! The source has the shape that docs/architecture.md gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use crate::support::{read_in_repo, repo};

const LAYERED_CRATES: [&str; 3] = ["agent", "coordinator", "kernels"];

fn rust_files(folder: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(repo(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    entries.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

fn captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].into()).collect()
}

/// Each folder with its row in the crate's table in docs/architecture.md.
fn documented_layers(name: &str) -> BTreeMap<String, usize> {
    let page = read_in_repo("docs/architecture.md");
    let section = page.split("\n### ").find(|section| section.starts_with(&format!("`{name}/src`"))).unwrap();
    let rows = captures(r"(?m)^\| (`\w+/`[^|]*)\|", section);
    let folders = rows.iter().map(|row| captures(r"`(\w+)/`", row)).enumerate();
    folders.flat_map(|(layer, folders)| folders.into_iter().map(move |folder| (folder, layer))).collect()
}

/// The top-level modules that a file names by a path from the crate's root. `depth` is how many modules deep it is.
fn modules_used(source: &str, depth: usize) -> Vec<String> {
    let (code, tests) = source.split_once("\nmod tests {").unwrap_or((source, ""));
    let from_root = |depth| format!(r"(?:\bcrate::|[^:\w](?:super::){{{depth}}})(\w+|\{{)");
    [captures(&from_root(depth), code), captures(&from_root(depth + 1), tests)].concat()
}

#[test]
fn the_documented_folders_are_the_real_ones_and_no_file_lies_loose() {
    for name in LAYERED_CRATES {
        let entries = std::fs::read_dir(repo(&format!("{name}/src"))).unwrap();
        let mut found: BTreeSet<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        found.remove("lib.rs");
        assert_eq!(found, documented_layers(name).into_keys().collect(), "{name}");
    }
}

#[test]
fn a_folder_imports_only_from_those_below_it() {
    let mut imports = 0;
    for name in LAYERED_CRATES {
        let layers = documented_layers(name);
        for (folder, layer) in &layers {
            let root = format!("{name}/src/{folder}");
            for file in rust_files(&root) {
                let inside = file.strip_prefix(repo(&root)).unwrap();
                let depth = inside.components().count() + usize::from(!inside.ends_with("mod.rs"));
                for used in modules_used(&std::fs::read_to_string(&file).unwrap(), depth) {
                    let is_below = layers.get(&used).is_some_and(|other| other > layer);
                    assert!(used == *folder || is_below, "{} imports `{used}`", file.display());
                    imports += 1;
                }
            }
        }
    }
    assert!(imports > 300, "only {imports} imports were seen");
}

#[test]
fn no_two_types_have_one_name() {
    let mut definitions: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
    let is_test = |file: &Path| file.iter().any(|part| part.to_string_lossy().contains("tests"));
    for name in ["agent", "coordinator", "kernels", "proto"] {
        for file in rust_files(&format!("{name}/src")) {
            let file = file.strip_prefix(repo("")).unwrap();
            let source = if is_test(file) { String::new() } else { read_in_repo(file.to_str().unwrap()) };
            for name in captures(r"(?m)^(?:pub\S* )?(?:struct|enum|trait|type) (\w+)", &source) {
                definitions.entry(name).or_default().push(file.into());
            }
        }
    }
    assert!(definitions.len() > 300);
    definitions.retain(|name, files| name != "Result" && files.len() > 1);
    assert!(definitions.is_empty(), "{definitions:#?}");
}
