//! Puts the arena's timing helpers into a task, from the user's own checkout, as the arena does for a workspace.

use std::path::Path;

use hipsweep_kernels::input::blob::Blob;
use hipsweep_kernels::input::document::text;
use hipsweep_kernels::input::files::{Bundle, Folder, MAX_SPEC_BYTES, join, parent, read_within};
use itertools::Itertools;

const HELPERS: &str = "src/tools/perf";
const RUNNER: &str = "scripts/task_runner.py";
const REGION: [&str; 2] = ["# >>> AKA-GENERATED", "# <<< AKA-GENERATED <<<"];
/// The block begins at the first of these that its file has.
const BLOCK_STARTS: [&str; 2] = ["import sys as _aka_sys", "def _measure_cuda_event_fallback"];

fn read(path: &Path) -> Option<String> {
    read_within(path, MAX_SPEC_BYTES).ok().map(|bytes| text(&bytes).into_owned())
}

/// A stub only raises an error, which says that the helper was not materialized.
fn is_stub(code: &str) -> bool {
    code.contains("raise RuntimeError") && code.contains("setup_workspace()")
}

fn helper(folder: &Path, name: &str) -> Result<String, String> {
    let folder = folder.canonicalize().unwrap_or(folder.into());
    let found = folder.ancestors().find_map(|root| read(&root.join(HELPERS).join(name)));
    found.ok_or_else(|| {
        format!("it needs the arena's timing helper {HELPERS}/{name}; run it from a checkout that has that")
    })
}

fn with_block(runner: &str, folder: &Path) -> Result<Option<String>, String> {
    let region = runner
        .find(REGION[0])
        .and_then(|start| Some(start + runner[start..].find('\n')? + 1))
        .zip(runner.find(REGION[1]));
    let Some((start, end)) = region.filter(|(start, end)| runner.get(*start..*end).is_some_and(is_stub)) else {
        return Ok(None);
    };
    let source = helper(folder, "vllm_cuda_graph_block.py")?;
    let block = BLOCK_STARTS
        .iter()
        .find_map(|anchor| source.find(anchor))
        .ok_or("the arena's timing block has a form that is not known")?;
    Ok(Some([&runner[..start], &source[block..], &runner[end..]].concat()))
}

/// Returns the files to add or replace, or why the task cannot run.
pub fn of(folder: &Path) -> Result<Bundle, String> {
    let mut files = Vec::from_iter(
        with_block(&read(&folder.join(RUNNER)).unwrap_or_default(), folder)?.map(|runner| (RUNNER.to_owned(), runner)),
    );
    let own = Folder::Disk(folder.into()).list(".").unwrap_or_default();
    let scripts = own.iter().filter(|path| {
        path.matches('/').count() < 3 && (path.ends_with(".py") || path.ends_with("benchmark_driver.hip"))
    });
    for path in scripts {
        let replaced = files.iter().find(|(known, _)| known == path).map(|(_, code)| code.clone());
        let code = replaced.or_else(|| read(&folder.join(path))).unwrap_or_default();
        let imports = |module: &str| {
            code.lines().any(|line| {
                line.contains(module)
                    && ["import ", "from ", "#include"].iter().any(|word| line.trim_start().starts_with(word))
            })
        };
        let wanted = [
            (
                imports("performance_utils_pytest") && parent(path).is_empty(),
                "performance_utils_pytest.py",
                "performance_utils_pytest.py",
            ),
            (
                code.contains("_aka_benchmark") && !path.ends_with("_aka_benchmark.py"),
                "_aka_benchmark.py",
                "aka_benchmark.py",
            ),
            (imports("\"hip_graph_benchmark.hpp\""), "hip_graph_benchmark.hpp", "native_hip_graph_benchmark.hpp"),
        ];
        for (_, name, source) in wanted.into_iter().filter(|(is_wanted, ..)| *is_wanted) {
            let target = join(parent(path), name);
            if read(&folder.join(&target)).is_none_or(|code| is_stub(&code)) {
                let code = helper(folder, source)?;
                // One helper may import another.
                if code.contains("_aka_benchmark") && name != "_aka_benchmark.py" && name.ends_with(".py") {
                    files.push((join(parent(path), "_aka_benchmark.py"), helper(folder, "aka_benchmark.py")?));
                }
                files.push((target, code));
            }
        }
    }
    Ok(files
        .into_iter()
        .unique_by(|(path, _)| path.clone())
        .map(|(path, code)| (path, Blob::new(code.into_bytes())))
        .collect())
}
