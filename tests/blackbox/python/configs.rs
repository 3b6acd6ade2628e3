//! Finding a kernel's configs on a machine that lacks the file's packages, or its GPU.

use super::{fixture, with_numpy, with_torch};
use crate::cluster::{agent, serve};
use crate::support::rocm::installed;
use crate::support::{column, words};

#[test]
fn a_client_with_no_pytorch_has_a_node_find_the_configs() {
    let Some((sandbox, torch)) = with_numpy().zip(installed("HIPSWEEP_TEST_TORCH")) else { return };
    sandbox.write("kernels.py", std::fs::read(fixture("autotuned.py")).unwrap());
    let bench = "hipsweep.bench(inputs=summed._inputs, reference=summed._reference, shapes={'N': 300}, tolerance=1e-3)";
    sandbox.write("k.py", format!("import torch, hipsweep\nfrom kernels import summed\n{bench}(summed._function)"));
    let _serve = serve(&sandbox, "");
    let sweep = |file: &str| sandbox.run(&words(&format!("sweep {file} --samples 2 --limit 2 --format json")));
    sweep("k.py").exits(2).says(&["no agent that can import it", "No module named 'torch'"]);
    let mut lacking = agent(&sandbox, "--device 0", &[]);
    lacking.wait_to_say("connected");
    sweep("k.py").exits(2).says(&["error: k.py: a node cannot import it either: ModuleNotFoundError"]);
    let mut able = agent(&sandbox, "--device 1", &[("HIPSWEEP_PYTHON", torch.join("python").to_str().unwrap())]);
    able.wait_to_say("connected");
    assert_eq!(column(&sweep("k.py").says(&["so a node is asked"]).all_pass(), "variant"), ["BLOCK=64", "BLOCK=256"]);
    sandbox.write("broken.py", "import torch\ntorch.missing");
    sweep("broken.py").exits(2).says(&["AttributeError", "File \"broken.py\", line 2"]);

    // The node's interpreter lasts, and must keep nothing of these files for the next.
    sandbox.write("leaky.py", "import os, torch\nos.environ['LEFT'] = '1'\ntorch.set_default_device('cuda')");
    sweep("leaky.py").exits(2).says(&["it has no bench"]);
    let imports = "import os, torch, hipsweep\nassert torch.ones(4).is_cpu and 'LEFT' not in os.environ";
    let bench = "@hipsweep.bench(inputs=lambda: torch.randn(40), reference=lambda x: 2 * x)";
    let function =
        format!("def plain(x):\n    x.is_meta and open({:?}, 'w')\n    return x + x", sandbox.path("traced"));
    sandbox.write("plain.py", format!("{imports}\n{bench}\n{function}"));
    sweep("plain.py").all_pass();
    assert!(!sandbox.path("traced").exists());
}

#[test]
fn a_file_that_asks_for_its_gpu_is_told_of_the_architecture_and_real_data_picks_among_kernels() {
    let Some(sandbox) = with_torch() else { return };
    let plan = |flags: &[&str]| sandbox.run(&[&["plan", &fixture("asking.py"), "--format", "json"], flags].concat());
    let on_amd = plan(&["--arch", "gfx942"]).exits(0).says(&["cannot be called on tensors with no storage"]);
    assert_eq!(column(&on_amd.cases(), "variant"), ["BLOCK=64", "BLOCK=128"]);
    plan(&[]).exits(2).says(&["It asks Triton about the GPU", "--arch"]);
}
