//! PyTorch's tensors, and Triton's kernels.

use super::{fixture, with_torch};
use crate::support::{assert_ends, column, repo, statuses};

#[test]
fn strided_nested_aliased_and_changed_tensors_are_all_compared() {
    let Some(sandbox) = with_torch() else { return };
    let cases = sandbox.sweep(&[&fixture("tensors.py"), "--device", "0"]).exits(1).cases();
    assert_eq!(statuses(&cases), ["pass", "wrong"].repeat(9), "{cases:#?}");
    assert!(cases.iter().step_by(2).all(|case| case["checked"] == true && case["audited"] == true), "{cases:#?}");
}

#[test]
fn no_case_depends_on_what_its_worker_ran_before() {
    let Some(sandbox) = with_torch() else { return };
    let bench = "@hipsweep.bench(inputs=lambda N: torch.randn(N), reference=lambda x: 2 * x, shapes={'N': [8, 9]}";
    let halves = "torch.set_default_dtype(torch.float16); torch.set_grad_enabled(False)
import os; os.environ['SET_BY_A'] = '1'";
    sandbox.write(
        "a.py",
        format!("import torch, hipsweep\n{halves}\n{bench})\ndef a(x):\n    assert x.itemsize == 2 and os.getenv('SET_BY_A')\n    return x + x"),
    );
    let compiled = "
import os; assert 'SET_BY_A' not in os.environ
def backend(graph, inputs):
    assert not any(isinstance(one, torch.SymInt) for one in inputs)
    return graph.forward
@torch.compile(backend=backend)
def doubled(x, P):
    return x * P / P * 2 if torch.compiler.is_compiling() else x
";
    let function = "def b(x, P):\n    assert x.itemsize == 4 and torch.is_grad_enabled()\n    return doubled(x, P)";
    sandbox
        .write("b.py", format!("import torch, hipsweep{compiled}{bench}, params={{'P': range(1, 11)}})\n{function}"));
    assert_eq!(sandbox.sweep(&["a.py", "b.py", "--device", "0", "--audit", "none"]).all_pass().len(), 22);
}

#[test]
fn the_example_ranks_tritons_configs_against_eager_pytorch() {
    let Some(sandbox) = with_torch() else { return };
    // Triton's interpreter takes code that its compiler refuses.
    sandbox.run(&["build", &repo("examples/python/softmax.py"), "--arch", "gfx942", "--limit", "1"]).exits(0);
    let cases = sandbox.sweep(&[&repo("examples/python/softmax.py"), "--device", "0"]).all_pass();
    assert_eq!(column(&cases, "variant")[2..], ["BLOCK=1024,num_warps=2", "BLOCK=1024,num_warps=8", "default"]);
    assert_eq!(cases.iter().filter(|case| case["best"] == true).count(), 1);
    assert!(cases[0]["tags"]["python"].as_str().unwrap().contains(", triton 3."));
}

#[test]
fn an_autotuned_kernels_hooks_and_pruning_are_honoured() {
    let Some(sandbox) = with_torch() else { return };
    let cases = sandbox.sweep(&[&fixture("autotuned.py:summed"), "--device", "0"]).exits(1).cases();
    assert_eq!(statuses(&cases), ["pass", "pass", "failed", "skipped"], "{cases:#?}");
    assert_ends(&cases[3], "skipped", &["prune_configs_by"]);
}

#[test]
fn triton_builds_with_no_gpu_and_a_config_that_does_not_fit_is_skipped() {
    let Some(sandbox) = with_torch() else { return };
    let build = |target: &str, flags: &[&str]| {
        sandbox.run(&[&["build", &fixture(target), "--format", "json", "--jobs", "1"], flags].concat()).cases()
    };
    let cases =
        build("autotuned.py", &["--arch", "gfx942", "--set", "waves_per_eu=2", "--only", "{BLOCK=64,BLOCK=48,DEPTH}*"]);
    assert_eq!(statuses(&cases), ["built", "compile_error", "built", "skipped"], "{cases:#?}");
    assert!(cases[0]["params"]["waves_per_eu"] == 2 && cases[0]["spills"] == 0, "{}", cases[0]);
    assert_ends(&cases[1], "compile_error", &["power of 2"]);
    assert!(cases[2]["shared_bytes"].as_u64() >= Some(16 * 64 * 2), "{}", cases[2]);
    assert_ends(&cases[3], "skipped", &["bytes of shared memory, and the device allows 65536"]);
    let cases = build("autotuned.py:summed", &["--arch", "sm_90", "--limit", "1"]);
    assert!(cases[0]["registers"].as_u64() > Some(0) && cases[0]["spills"] == 0, "{}", cases[0]);
}
