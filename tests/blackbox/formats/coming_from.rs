//! Every command of the page "Coming from…" runs, in order, on the CPU and on small sizes.

use std::os::unix::fs::PermissionsExt;

use crate::programs::arena::{TIMED, write_task};
use crate::support::rocm::with_rocm;
use crate::support::{Ran, read_in_repo};

/// One line of times, and one more for a second library.
const CLIENT: &str = "#!/bin/sh
echo 'Execution gpu time: 0.5 0.5 ms'
case \"$*\" in *--lib*) echo 'Execution gpu time: 0.4 0.4 ms';; esac";

/// The flags that make a command quick, other than those that it has.
fn narrowing(command: &str) -> String {
    let words: Vec<&str> = command.split(' ').collect();
    let mut flags: Vec<&str> = match words[1] {
        "sweep" => vec!["--runtime cpu", "--samples 2", "--limit 1"],
        "build" if !command.contains("--arch") => vec!["--runtime cpu"],
        "build" => vec!["--limit 1"],
        _ => Vec::new(),
    };
    match words[2] {
        "gemm" => flags.extend(["--set M=16", "--set N=16", "--set K=16"]),
        "silu" => flags.extend(["--set B=2", "--set H=64"]),
        _ if command.contains(" fft-") => flags.extend(["--set length=64", "--set batch=64"]),
        _ => {}
    }
    // The page's commands are on trial, and not this machine's noise.
    flags.extend(command.contains("--baseline").then_some("--threshold 1000000"));
    flags.retain(|flag| flag.starts_with("--set") || !words.contains(&flag.split(' ').next().unwrap()));
    flags.join(" ")
}

#[test]
fn every_command_of_the_page_runs() {
    let Some(sandbox) = with_rocm() else { return };
    let page = read_in_repo("docs/reference/coming-from.md");
    let files = page.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    for (name, text) in ["client.toml", "dyna.toml"].into_iter().zip(files) {
        sandbox.write(name, text.replace("/opt/rocm/bin", sandbox.path("bin").to_str().unwrap()));
    }
    for client in ["bin/rocfft-bench", "bin/dyna-rocfft-bench"] {
        sandbox.write(client, CLIENT);
        std::fs::set_permissions(sandbox.path(client), PermissionsExt::from_mode(0o755)).unwrap();
    }
    write_task(&sandbox, "tasks/silu", "", ["true", "echo PASS", TIMED]);
    sandbox.write("config.json", super::ck_reduce::config().to_string());

    let commands: Vec<&str> = page.split('`').filter(|span| span.starts_with("coordinator ")).collect();
    assert!(commands.len() > 30);
    for command in commands {
        // Drawing every table of a suite would take a third of the test's time.
        if command.contains("--format png") {
            let small = "sweep fft --runtime cpu --samples 2 --set length=64 --set batch=64";
            sandbox.run(&small.split(' ').collect::<Vec<_>>()).exits(0);
        }
        let line = format!("\"$0\" {} {}", &command["coordinator ".len()..], narrowing(command));
        let ran = Ran::from(sandbox.command("sh", &["-c", &line, env!("CARGO_BIN_EXE_coordinator")]).output().unwrap());
        assert_eq!(ran.status, Some(0), "{line}\n{}\n{}", ran.stdout, ran.stderr);
    }
    for file in ["build/performance_report.json", "runs", "work/short_d4.csv", "plots", "results.json", "instances"] {
        assert!(sandbox.path(file).exists(), "{file}");
    }
}
