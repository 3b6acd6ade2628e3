//! `--help` and completions.

use std::process::Stdio;

use clap::Command;

use super::{command, run};
use crate::support::{Ran, Sandbox, assert_has, words};

/// Without one of these, a command simply does not do that thing.
const WITHOUT_DEFAULTS: &str = "against baseline case completions key label listen out drain restore set shapes slurm";

fn binaries() -> [Command; 2] {
    [hipsweep_coordinator::command(), hipsweep_agent::command()]
}

/// Each with the words that start it.
fn all_commands() -> Vec<(String, Command)> {
    let [coordinator, agent] = binaries();
    let inner = coordinator.get_subcommands().map(|inner| (format!("coordinator {}", inner.get_name()), inner.clone()));
    inner.chain([&coordinator, &agent].map(|outer| (outer.get_name().into(), outer.clone()))).collect()
}

#[test]
fn every_command_has_examples_of_itself_and_every_example_parses() {
    for (name, _) in all_commands() {
        let help = run(&Sandbox::new().with("COLUMNS", "100"), &format!("{name} --help")).exits(0).stdout;
        let examples = help.lines().skip_while(|line| *line != "Examples:").skip(1).take_while(|line| !line.is_empty());
        let examples: Vec<&str> = examples.map(str::trim).collect();
        assert!(examples.iter().any(|example| example.starts_with(&name)), "{help}");
        for example in examples {
            let line = shlex::split(example.split(" > ").next().unwrap()).unwrap();
            let binary = binaries().into_iter().find(|binary| binary.get_name() == line[0]).expect(example);
            binary.try_get_matches_from(line).unwrap_or_else(|why| panic!("{example}\n{why}"));
        }
    }
}

#[test]
fn every_argument_is_explained_and_states_its_default() {
    for (name, command) in all_commands() {
        for argument in command.get_arguments() {
            let id = argument.get_id().as_str();
            let help = argument.get_help().unwrap_or_else(|| panic!("{name}: {id} has no help")).to_string();
            let has_default = !argument.get_default_values().is_empty() || help.contains("[default: ");
            let needs_one = argument.get_action().takes_values() && !argument.is_required_set();
            assert!(has_default || !needs_one || words(WITHOUT_DEFAULTS).contains(&id), "{name}: {id}");
        }
    }
}

#[test]
fn bash_completes_commands_flags_and_values_of_both_binaries() {
    let sandbox = Sandbox::new();
    let scripts = ["coordinator completions bash", "agent --completions bash"];
    sandbox.write("both.bash", scripts.map(|line| run(&sandbox, line).exits(0).stdout).concat());
    for (typed, completed) in [
        ("coordinator sw", "sweep"),
        ("coordinator sweep --basel", "--baseline"),
        ("coordinator report --format ju", "junit"),
        ("agent --runtime h", "hip"),
    ] {
        let script = "source both.bash; COMP_WORDS=(\"$@\"); COMP_CWORD=$(($# - 1)); \
                      _$1 \"$1\" \"${@: -1}\" \"${@: -2:1}\"; echo -n \"${COMPREPLY[*]}\"";
        let bash = sandbox.command("bash", &["-c", script, "bash"]).args(words(typed)).output().unwrap();
        assert_eq!(Ran::from(bash).exits(0).stdout, completed);
    }
}

#[test]
fn completions_come_for_every_shell_and_survive_a_closed_pipe() {
    let sandbox = Sandbox::new();
    for start in ["coordinator completions", "agent --completions"] {
        run(&sandbox, &format!("{start} csh")).exits(2).says(&["zsh"]);
        for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
            let line = format!("{start} {shell}");
            assert_has(&run(&sandbox, &line).exits(0).stdout, &["cache-dir"]);
            let (_, unread) = std::io::pipe().unwrap();
            let ended = command(&sandbox, &words(&line)).stdout(Stdio::from(unread)).output().unwrap();
            assert_eq!(Ran::from(ended).exits(0).stderr, "");
        }
    }
}
