//! Python benches, and the `hipsweep` module.

mod configs;
mod files;
mod module;
mod tensors;
mod tricks;

use serde_json::Value as Json;

use crate::support::rocm::installed;
use crate::support::{Sandbox, repo};

const DOUBLE: &str = "import numpy, hipsweep
@hipsweep.bench(inputs=lambda N: numpy.random.rand(N), reference=lambda x: x + x, shapes={'N': 8}, params={'BY': [2, 3]})
def double(x, BY):
    return BY * x
";

fn with_numpy() -> Option<Sandbox> {
    Some(Sandbox::new().with("HIPSWEEP_PYTHON", installed("HIPSWEEP_TEST_PYTHON")?.join("python")))
}

fn with_torch() -> Option<Sandbox> {
    let sandbox = Sandbox::new().with("HIPSWEEP_PYTHON", installed("HIPSWEEP_TEST_TORCH")?.join("python"));
    let cache = sandbox.path("triton");
    Some(sandbox.with("TRITON_CACHE_DIR", cache).with("OMP_NUM_THREADS", "1"))
}

fn fixture(name: &str) -> String {
    repo(&format!("tests/fixtures/python/{name}"))
}

fn of_bench<'a>(cases: &'a [Json], bench: &str) -> &'a Json {
    cases.iter().find(|case| case["bench"] == bench).unwrap()
}
