//! The command line, with a file for each command.

mod access;
mod baseline;
mod build;
mod cancel;
mod compare;
mod completions;
mod devices;
mod execution;
mod fail_on;
mod first_report;
mod init;
mod list;
mod origin;
mod output;
mod plan;
mod remote;
mod report;
mod resume;
mod selection;
mod serve;
mod status;
mod suites;
mod sweep;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use hipsweep_kernels::model::error::{InputError, Place};
use hipsweep_proto::access::state_folder;
use hipsweep_proto::logs::{LogOptions, last_words};

const EXAMPLES: &str = "\
Examples:
  coordinator sweep quick          # a small sweep of every built-in kernel
  coordinator init my-kernel       # a kernel of your own to start from
  coordinator report --out report.html
  agent --check                    # if a GPU is not found, or does not work

Exit status: 0 all is well; 1 a case failed, none ran or one got slower; 2 bad input or usage; \
3 the sweep could not be finished.";

/// Sweeps HIP kernel variants across GPUs, and reports which are correct and which is fastest.
#[derive(Parser)]
#[command(name = "coordinator", version, after_help = EXAMPLES)]
struct Options {
    #[command(subcommand)]
    command: Command,
    /// The folder with the database, the access files and the build cache [default: ~/.hipsweep]
    #[arg(long, global = true, value_name = "DIR", env = "HIPSWEEP_STATE", help_heading = "State")]
    state: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Write a kernel, its manifest and a sweep file to start from
    Init(init::Options),
    /// Compile, check and time every case, and print the ranking
    Sweep(sweep::Options),
    /// List the cases, and why any would be skipped; needs no GPU
    Plan(plan::Options),
    /// Only compile, and show registers, LDS and spills; needs no GPU
    Build(build::Options),
    /// Print a stored sweep
    Report(report::Options),
    /// Say what is faster, slower or newly failing between two sweeps
    Compare(compare::Options),
    /// List the stored sweeps
    List(list::Options),
    /// Show how far sweeps have come, and what they wait for
    #[command(after_help = status::EXAMPLES)]
    Status(status::Options),
    /// Finish a sweep that was interrupted or cancelled
    Resume(resume::Options),
    /// Stop a sweep, and keep what it has finished
    Cancel(cancel::Options),
    /// Show the connected devices, or else this machine's, with their measured speeds
    Devices(devices::Options),
    /// Stay up for a team: queue sweeps, and share the agents' devices among them
    Serve(serve::Options),
    /// Write the access files, or rotate them
    Access(access::Options),
    /// List the built-in suites, or print one
    Suites(suites::Options),
    /// Print a shell's completions
    Completions(completions::Options),
}

/// How a command that ran to its end turned out.
#[derive(Clone, Copy)]
enum Ending {
    Good,
    CasesFailed,
}

pub fn command() -> clap::Command {
    Options::command()
}

pub fn main() -> ExitCode {
    ExitCode::from(match run(Options::parse()) {
        Ok(Ending::Good) => 0,
        Ok(Ending::CasesFailed) => 1,
        Err(error) => {
            last_words(&format!("{error:#}"));
            if error.is::<InputError>() { 2 } else { 3 }
        }
    })
}

fn run(Options { command, state }: Options) -> Result<Ending> {
    match &command {
        Command::Serve(options) => options.logs.start("info"),
        _ => LogOptions::default().start("warn"),
    }
    let state = state_folder(state).map_err(|why| Place::whole("--state").error(why));
    match command {
        Command::Init(options) => options.run(),
        Command::Sweep(options) => options.run(&state?),
        Command::Plan(options) => options.run(),
        Command::Build(options) => options.run(&state?),
        Command::Report(options) => options.run(&state?),
        Command::Compare(options) => options.run(&state?),
        Command::List(options) => options.run(&state?),
        Command::Status(options) => options.run(&state?),
        Command::Resume(options) => options.run(&state?),
        Command::Cancel(options) => options.run(&state?),
        Command::Devices(options) => options.run(&state?),
        Command::Serve(options) => options.run(&state?),
        Command::Access(options) => options.run(&state?),
        Command::Suites(options) => options.run(),
        Command::Completions(options) => options.run(),
    }
}
