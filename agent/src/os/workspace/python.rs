//! How a child finds its agent's Python, and names a case to it.

use std::path::Path;

use hipsweep_kernels::input::python::{INTERPRETER_VARIABLE, Python};
use hipsweep_kernels::job::PythonCase;
use hipsweep_kernels::model::value::{Row, Value};
use serde_json::json;

use super::Sources;

/// Where the `hipsweep` module lies, within the folder that is every child's `TMPDIR`.
pub(super) const MODULE_FOLDER: &str = "python";

pub fn python_of_child() -> Python {
    let interpreter = std::env::var_os(INTERPRETER_VARIABLE);
    Python::new(interpreter.as_ref().map(Path::new), std::env::temp_dir().join(MODULE_FOLDER))
}

impl Sources {
    /// The arguments of the module's `Call`.
    pub fn python_call(&self, case: &PythonCase) -> serde_json::Value {
        let plain = |value: &Value| match value {
            Value::Int(number) => json!(number),
            Value::Float(number) => json!(number),
            Value::Bool(flag) => json!(flag),
            Value::Word(word) => json!(word),
            Value::Tuple(sizes) => json!(sizes),
        };
        let object = |row: &Row| serde_json::Map::from_iter(row.iter().map(|(key, value)| (key.into(), plain(value))));
        json!({
            "path": self.locate(&case.file).to_string_lossy(),
            "bench": case.bench,
            "shape": object(&case.shape),
            "params": object(&case.params),
            "autotuned": case.is_autotuned,
        })
    }
}
