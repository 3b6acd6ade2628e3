//! `hipsweep.sweep` and `hipsweep.report`, from a script.

use std::process::Command;

use rustix::process::Signal;

use super::DOUBLE;
use crate::support::rocm::installed;
use crate::support::{Background, Ran, Sandbox, assert_has, processes_in, repo, wait_until};

/// Runs Python as it is once the module and the binaries have been installed.
fn python(sandbox: &Sandbox, variable: &str, arguments: &[&str]) -> Option<Command> {
    let mut command = sandbox.command(installed(variable)?.join("python"), arguments);
    let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_coordinator")).parent()?;
    command.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
    command.env("PYTHONPATH", repo("kernels/python")).env("PYTHONDONTWRITEBYTECODE", "1");
    Some(command)
}

#[test]
fn a_script_sweeps_its_own_bench_and_reads_the_result() {
    let sandbox = Sandbox::new();
    let script = "
if __name__ == '__main__':
    assert double(2, BY=3) == 6
    result = hipsweep.sweep(double, runtime='cpu', samples=2, set={'BY': [2, 4]}, shape=[{'N': 5}, 6], label='<b>')
    assert [(case.shape, case.params, case.checked) for case in result.winners] == [({'N': n}, {'BY': 2}, True) for n in (5, 6)]
    assert hipsweep.report('<b>').cases == result.cases and hipsweep.report().id == result.id
    assert list(result.to_pandas()['params.BY']) == [2, 4, 2, 4]
    print(result, result._repr_html_())
    try:
        hipsweep.sweep(double, runtime='cpu', set={'by'.title(): 1})
    except hipsweep.Error as error:
        print(error.status, error)
";
    sandbox.write("k.py", DOUBLE.replace("params=", "name='<i>', params=") + script);
    let Some(mut script) = python(&sandbox, "HIPSWEEP_TEST_TORCH", &["k.py"]) else { return };
    let ran = Ran::from(script.output().unwrap()).exits(0).says(&["4/4 cases"]);
    assert_has(&ran.stdout, &["2 won and 2 failed", "<td>&lt;i&gt;</td>", "wrong: `result`", "2 --set By=1: unknown"]);
}

#[test]
fn a_bench_with_no_file_is_refused_with_advice() {
    let sandbox = Sandbox::new();
    let cell = format!("{DOUBLE}hipsweep.sweep(double)");
    let Some(mut notebook) = python(&sandbox, "HIPSWEEP_TEST_PYTHON", &["-c", &cell]) else { return };
    Ran::from(notebook.output().unwrap())
        .exits(1)
        .says(&["source of the bench `double` cannot be found", "put it in a file"]);
}

fn run_notebook(sandbox: &Sandbox, cells: &[&str]) -> Option<Ran> {
    let notebook = "import sys; from IPython import InteractiveShell; sys.path.insert(0, '')
[InteractiveShell.instance().run_cell(cell, store_history=True) for cell in sys.argv[1:]]";
    let mut kernel = python(sandbox, "HIPSWEEP_TEST_PYTHON", &[&["-c", notebook], cells].concat())?;
    Some(Ran::from(kernel.env("IPYTHONDIR", sandbox.path("ipython")).output().unwrap()).exits(0))
}

#[test]
fn a_notebooks_bench_sees_the_values_that_the_notebook_has() {
    let sandbox = Sandbox::new();
    let cells = [
        "import numpy, hipsweep
class Model:
    mode = 'training'
    def eval(self): self.mode = 'eval'
model, K = Model(), 1
def shapes(): return {'N': 8 * K}
def scale(): return 'old'
def show(): print('shipped', hipsweep.sweep(f, runtime='cpu').cases[0].reason.splitlines()[0])",
        "model.eval()\nSHAPES = shapes()\nK = 0",
        "%%time\n@hipsweep.bench(inputs=lambda N: numpy.ones(N), shapes=SHAPES)
def f(x): raise ValueError(len(x), K, model.mode, scale())",
        "if __name__ == '__main__':\n    def scale(): return 'new'",
        "for K in (2, 3):\n    show()",
        "missing\nK = 4",
        "show()",
        "earlier = hipsweep.sweep(f, runtime='cpu')",
        "f = hipsweep.bench(inputs=lambda N: numpy.ones(N), shapes=earlier.cases[0].shape)(lambda x: x)",
        "show()",
    ];
    let Some(ran) = run_notebook(&sandbox, &cells) else { return };
    let shipped = ran.stdout.lines().filter_map(|line| line.strip_prefix("shipped ValueError: "));
    assert_eq!(Vec::from_iter(shipped), [2, 3, 3].map(|k| format!("(8, {k}, 'eval', 'new')")), "{}", ran.stdout);
    assert_has(&ran.stdout, &["would run an earlier sweep again"]);
}

#[test]
fn a_bench_whose_file_ran_in_ipython_travels_as_that_file() {
    let sandbox = Sandbox::new();
    sandbox.write("k.py", DOUBLE);
    let cells = ["%run -i k.py", "print(len(hipsweep.sweep(double, runtime='cpu', samples=2).winners), 'won')"];
    let Some(ran) = run_notebook(&sandbox, &cells) else { return };
    assert_has(&ran.stdout, &["1 won"]);
}

#[test]
fn a_notebooks_bench_travels_with_the_latest_statements_that_it_needs() {
    let sandbox = Sandbox::new();
    sandbox.write("helper.py", "import numpy\nFACTOR = numpy.array(2)");
    let cells = [
        "import numpy, hipsweep\nfrom helper import FACTOR\n%time x = print('a side effect')",
        "STEPS = [1]\nx = print('a side effect')\ndef scaled(x): return 3 * x",
        "STEPS = [missing]",
        "this is no Python",
        "STEPS = [2]\nfor step in (4, 8):\n    STEPS.append(step)",
        "twice = hipsweep.bench(inputs=lambda: numpy.random.rand(8), reference=lambda x: x + x,
    params={'STEP': STEPS})(lambda x, STEP: scaled(x))",
        "STEPS = None\ndef scaled(x): return FACTOR * x",
        "result = hipsweep.sweep(twice, runtime='cpu', samples=2)\ndef scaled(x): return x",
        "print([(case.bench, case.variant, case.status) for case in result.cases])",
    ];
    let Some(ran) = run_notebook(&sandbox, &cells) else { return };
    assert_has(
        &ran.stdout,
        &["[('twice', 'STEP=2', 'pass'), ('twice', 'STEP=4', 'pass'), ('twice', 'STEP=8', 'pass')]"],
    );
    assert!(!ran.stderr.contains("a side effect"), "{}", ran.stderr);
    let mut files = sandbox.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    assert!(!files.any(|name| name.to_string_lossy().starts_with("notebook")));
}

#[test]
fn ctrl_c_stops_the_sweep_and_leaves_no_process() {
    let sandbox = Sandbox::new();
    let stalling = DOUBLE.replace(
        "    return",
        &format!("    open({:?}, 'w'); __import__('time').sleep(100)\n    return", sandbox.path("stalled")),
    );
    // A shell's background job ignores SIGINT, and Python then installs no handler of its own.
    let as_in_a_terminal = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n";
    sandbox.write("k.py", stalling + as_in_a_terminal + "hipsweep.sweep(double, runtime='cpu')");
    let Some(mut script) = python(&sandbox, "HIPSWEEP_TEST_PYTHON", &["k.py"]) else { return };
    let script = Background::start(&mut script);
    sandbox.wait_for_a_stall();
    script.signal(Signal::INT);
    script.end().says(&["coordinator resume", "KeyboardInterrupt"]);
    wait_until("every process has ended", || processes_in(&sandbox).is_empty());
}
