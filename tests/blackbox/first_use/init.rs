//! `coordinator init`.

use super::{command, run};
use crate::support::rocm::{installed, with_rocm};
use crate::support::{Ran, Sandbox, column, files_in, read};

#[test]
fn the_command_that_init_prints_runs_its_files_as_they_are() {
    let sandbox = Sandbox::new();
    let printed = sandbox.run(&["init", "--", "-my kernel's/new"]).exits(0).stdout;
    let next = shlex::split(printed.lines().last().unwrap()).unwrap();
    let mut next = command(&sandbox, &next.iter().map(String::as_str).collect::<Vec<_>>());
    let ran = next.args(["--runtime", "cpu", "--samples", "2", "--format", "json"]).output().unwrap();
    assert_eq!(Ran::from(ran).all_pass().len(), 15);
    assert_eq!(sandbox.sweep(&["./-my kernel's/new/kernel.toml", "--limit", "1"]).all_pass().len(), 2);
}

#[test]
fn its_kernel_compiles_for_both_vendors() {
    let Some((sandbox, nvrtc)) = with_rocm().zip(installed("HIPSWEEP_TEST_NVRTC")) else { return };
    run(&sandbox, "coordinator init").exits(0);
    let build = |sandbox: &Sandbox, arch| {
        let cases = run(sandbox, &format!("coordinator build sweep.toml --limit 1 --format json --arch {arch}"));
        assert_eq!(column(&cases.exits(0).cases(), "status"), ["built"; 3]);
    };
    build(&sandbox, "gfx942");
    let sandbox = sandbox.with("LD_LIBRARY_PATH", nvrtc);
    build(&sandbox, "sm_90");
    build(&sandbox, "sm_90a");
}

#[test]
fn where_one_of_its_files_exists_init_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("mine/sweep.toml", "precious");
    run(&sandbox, "coordinator init mine").exits(2).says(&["mine/sweep.toml", "exists"]);
    run(&sandbox, "coordinator init mine/sweep.toml").exits(2).says(&["cannot make the folder"]);
    std::os::unix::fs::symlink("elsewhere", sandbox.path("mine/kernel.hip")).unwrap();
    run(&sandbox, "coordinator init mine").exits(2).says(&["mine/kernel.hip", "exists"]);
    assert_eq!((read(&sandbox, "mine/sweep.toml"), files_in(&sandbox, "mine").len()), ("precious".into(), 2));
}
