//! The command line, with a file for each command.

mod access;
mod backup;
mod baseline;
mod build;
mod cancel;
mod compare;
mod completions;
mod delete;
mod devices;
mod execution;
mod explain;
mod fail_on;
mod first_report;
mod init;
mod list;
mod origin;
mod output;
mod plan;
mod prune;
mod remote;
mod replay;
mod report;
mod resume;
mod search;
mod selection;
mod serve;
mod shipping;
mod status;
mod stored_case;
mod suites;
mod sweep;
mod templates;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use hipsweep_kernels::model::error::{InputError, Place};
use hipsweep_proto::access::state_folder;
use hipsweep_proto::foreground::Foreground;
use hipsweep_proto::logs::{LogOptions, log_fatal};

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
struct CoordinatorArgs {
    #[command(subcommand)]
    command: CoordinatorCommand,
    /// The folder with the database, the access files and the build cache [default: ~/.hipsweep]
    #[arg(long, global = true, value_name = "DIR", env = "HIPSWEEP_STATE", help_heading = "State")]
    state: Option<PathBuf>,
}

#[derive(Subcommand)]
enum CoordinatorCommand {
    /// Write a kernel, its manifest and a sweep file to start from
    Init(init::InitArgs),
    /// Compile, check and time every case, and print the ranking
    Sweep(sweep::SweepArgs),
    /// List the cases, and why any would be skipped; needs no GPU
    Plan(plan::PlanArgs),
    /// Only compile, and show registers, LDS and spills; needs no GPU
    Build(build::BuildArgs),
    /// Print a stored sweep
    Report(report::ReportArgs),
    /// Set a case beside its shape's winner, and say what the figures show
    Explain(explain::ExplainArgs),
    /// Run one stored case in this process, for a profiler or a debugger
    Replay(replay::ReplayArgs),
    /// Say what is faster, slower or newly failing between two sweeps
    Compare(compare::CompareArgs),
    /// List the stored sweeps
    List(list::ListArgs),
    /// Show how far sweeps have come, and what they wait for
    Status(status::StatusArgs),
    /// Finish a sweep that was interrupted or cancelled
    Resume(resume::ResumeArgs),
    /// Stop a sweep, and keep what it has finished
    Cancel(cancel::CancelArgs),
    /// Delete sweeps, and give their space back
    Delete(delete::DeleteArgs),
    /// Delete the sweeps that are old and no longer needed
    Prune(prune::PruneArgs),
    /// Copy the database, even while it is in use
    Backup(backup::BackupArgs),
    /// Show the connected devices, or else this machine's, with their measured speeds
    Devices(devices::DevicesArgs),
    /// Stay up for a team: queue sweeps, and share the agents' devices among them
    Serve(serve::ServeArgs),
    /// Write the access files, or rotate them
    Access(access::AccessArgs),
    /// List the built-in suites, or print one
    Suites(suites::SuitesArgs),
    /// List the built-in templates of dispatch tables, or print one
    Templates(templates::TemplatesArgs),
    /// Print a shell's completions
    Completions(completions::CompletionsArgs),
}

/// How a command that ran to its end turned out.
#[derive(Clone, Copy)]
enum CommandOutcome {
    Good,
    CasesFailed,
}

pub fn command() -> clap::Command {
    CoordinatorArgs::command()
}

pub fn main(foreground: Foreground) -> ExitCode {
    ExitCode::from(match run(CoordinatorArgs::parse(), foreground) {
        Ok(CommandOutcome::Good) => 0,
        Ok(CommandOutcome::CasesFailed) => 1,
        Err(error) => {
            log_fatal(&format!("{error:#}"));
            if error.is::<InputError>() { 2 } else { 3 }
        }
    })
}

fn run(CoordinatorArgs { command, state }: CoordinatorArgs, foreground: Foreground) -> Result<CommandOutcome> {
    match &command {
        CoordinatorCommand::Serve(options) => options.logs.start("info"),
        _ => LogOptions::default().start("warn"),
    }
    let state = state_folder(state).map_err(|why| Place::whole("--state").error(why));
    match command {
        CoordinatorCommand::Init(options) => options.run(),
        CoordinatorCommand::Sweep(options) => options.run(&state?),
        CoordinatorCommand::Plan(options) => options.run(),
        CoordinatorCommand::Build(options) => options.run(&state?),
        CoordinatorCommand::Report(options) => options.run(&state?),
        CoordinatorCommand::Explain(options) => options.run(&state?, foreground),
        CoordinatorCommand::Replay(options) => options.run(&state?, foreground),
        CoordinatorCommand::Compare(options) => options.run(&state?),
        CoordinatorCommand::List(options) => options.run(&state?),
        CoordinatorCommand::Status(options) => options.run(&state?),
        CoordinatorCommand::Resume(options) => options.run(&state?),
        CoordinatorCommand::Cancel(options) => options.run(&state?),
        CoordinatorCommand::Delete(options) => options.run(&state?),
        CoordinatorCommand::Prune(options) => options.run(&state?),
        CoordinatorCommand::Backup(options) => options.run(&state?),
        CoordinatorCommand::Devices(options) => options.run(&state?),
        CoordinatorCommand::Serve(options) => options.run(&state?),
        CoordinatorCommand::Access(options) => options.run(&state?),
        CoordinatorCommand::Suites(options) => options.run(),
        CoordinatorCommand::Templates(options) => options.run(),
        CoordinatorCommand::Completions(options) => options.run(),
    }
}
