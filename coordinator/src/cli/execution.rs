//! Where `sweep` and `resume` run.

use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Result, bail};
use hipsweep_kernels::model::error::Place;
use hipsweep_kernels::model::terminal::print_stderr;
use hipsweep_proto::access::Route;
use hipsweep_proto::options::DeviceOptions;

use super::baseline::SweepSource;
use super::fail_on::FailOn;
use super::output::{Output, print};
use super::remote::{Remote, has_copied_access};
use super::{CommandOutcome, first_report, search};
use crate::app::{EarlyAgent, OneOffRun, Resumption, SweepToRun};
use crate::client::Client;
use crate::engine::reports;
use crate::launch::{AgentSource, SERVE_LOCK, slurm};
use crate::plan::Submission;
use crate::record::{Report, SearchBudget, State, Sweep, word};
use crate::report::html;
use crate::store::Store;

const LOCAL: [&str; 3] = ["device", "runtime", "jobs"];

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("served").args(["access", "coordinator"]).multiple(true).conflicts_with_all(LOCAL))]
pub struct ExecutionArgs {
    /// What makes the exit status 1: any failure or regression, only a regression, or only a shape with no winner
    #[arg(long, value_enum, default_value = "any")]
    fail_on: FailOn,
    /// Run on the agents that join at this address, and not on this machine
    #[arg(long, value_name = "HOST:PORT", value_parser = parse_address, conflicts_with_all = ["access", "coordinator"])]
    listen: Option<SocketAddr>,
    /// Run in a Slurm allocation made with these options of srun: "--nodes 4 --gpus-per-node 8"
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true, conflicts_with_all = ["access", "coordinator", "detach", "wait_for"])]
    slurm: Option<slurm::Arguments>,
    /// The address that the access files give [default: this host's name and the port]
    #[arg(long, value_name = "HOST:PORT", requires = "listen")]
    advertise: Option<String>,
    /// Hold the start until this many devices have joined [default: 1]
    #[arg(long, value_name = "N", conflicts_with_all = LOCAL)]
    wait_for: Option<NonZeroUsize>,
    /// Leave the sweep with `serve`, print its id and return
    #[arg(long, conflicts_with_all = LOCAL, conflicts_with_all = ["listen", "out"])]
    detach: bool,
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    pub devices: DeviceOptions,
    #[command(flatten)]
    pub output: Output,
}

pub enum SweepSelection<'a> {
    /// A submission, and the sweeps whose winners its search starts from.
    New(Box<Submission>, &'a [String]),
    /// A stored sweep's id or label, and its search's new budget.
    Resumed(Option<&'a str>, Option<SearchBudget>),
}

/// Adds to a submission what it needs of other sweeps and of files.
fn completed(mut submission: Box<Submission>, from: &[String], source: SweepSource<'_>) -> Result<Box<Submission>> {
    source.load_baseline_file(&mut submission.terms)?;
    search::add_leads(&mut submission, from, source).map(|()| submission)
}

pub fn parse_address(text: &str) -> Result<SocketAddr, String> {
    let addresses = text.to_socket_addrs().map_err(|why| format!("{why}; expected an address such as 0.0.0.0:7070"));
    addresses?.next().ok_or_else(|| "that name has no address".into())
}

impl ExecutionArgs {
    pub fn wait_for(&self) -> usize {
        self.wait_for.map_or(1, usize::from)
    }

    fn source(&self) -> Result<AgentSource> {
        let (devices, advertised) = (self.devices.clone(), self.advertise.clone());
        Ok(match (self.slurm.clone(), self.listen) {
            (Some(arguments), address) => {
                AgentSource::Slurm(slurm::SlurmRequest { arguments, devices, address, advertised })
            }
            (None, Some(_)) if devices.are_chosen() || devices.jobs.is_some() => {
                let why = "--listen cannot be used with --device, --runtime or --jobs; give those to each agent";
                return Err(Place::command_line().error(why).into());
            }
            (None, Some(address)) => AgentSource::Listen { address, advertised },
            (None, None) => AgentSource::Local { devices, build_for: None },
        })
    }

    /// The way to the `serve` that runs the sweep, if one does.
    pub fn route(&self, state: &Path) -> Result<Option<Route>> {
        let may_be_served = self.source()?.is_local() && !self.devices.are_chosen();
        Ok(self.remote.route_if_held(state, SERVE_LOCK).filter(|_| may_be_served))
    }

    /// Starts a local sweep's agent before the plan is made, so that the two import PyTorch at the same time.
    pub fn launch_for_python(&self, state: &Path) -> Result<Option<EarlyAgent>> {
        let devices = DeviceOptions { expects_python: true, ..self.devices.clone() };
        let is_local = self.source()?.is_local() && self.route(state)?.is_none();
        is_local.then(|| EarlyAgent::launch(devices, state)).transpose()
    }

    pub fn run(
        &self,
        task: SweepSelection<'_>,
        early_agent: Option<EarlyAgent>,
        state: &Path,
    ) -> Result<CommandOutcome> {
        let source = self.source()?;
        if let Some(route) = self.route(state)?.filter(|_| early_agent.is_none()) {
            return self.run_served(task, Client::connect(route)?, state);
        }
        if source.is_local() && (self.detach || self.wait_for.is_some()) {
            let needs = if self.detach { "--detach needs" } else { "--wait-for needs --listen, or" };
            return Err(Place::command_line().error(format!("{needs} a `serve`: start one, or give --access")).into());
        }
        if has_copied_access(state) {
            print_stderr("this sweep is stored on this machine; give `report`, `list` and `resume` --local to find it");
        }
        let store = Store::open(state)?;
        let work = match task {
            SweepSelection::New(submission, from) => {
                SweepToRun::New(completed(submission, from, SweepSource::Local(state))?)
            }
            SweepSelection::Resumed(id, budget) => {
                let key = store.find(id)?;
                if budget.is_none() && store.summary(&key)?.sweep.state == State::Done {
                    print_stderr(&format!("sweep {} was done already, so nothing is run", key.id));
                    return self.show(&reports::gated(store, Some(&key.id))?, state);
                }
                SweepToRun::Resumed(Resumption { key, budget, quorum: self.wait_for() })
            }
        };
        OneOffRun { work, source, early_agent, state }.execute(store, |report| self.show(&report, state))
    }

    fn show(&self, report: &Report, state: &Path) -> Result<CommandOutcome> {
        self.output.write(report, self.output.ranking())?;
        first_report::offer(&report.sweep, state, &|_, _, out| html::write(report, out));
        Ok(self.fail_on.judge(&report.tally()?))
    }

    fn run_served(&self, task: SweepSelection<'_>, mut client: Client, folder: &Path) -> Result<CommandOutcome> {
        let queued = match task {
            SweepSelection::New(submission, from) => {
                client.submit(*completed(submission, from, SweepSource::Served(&client))?)?
            }
            SweepSelection::Resumed(..) if self.wait_for.is_some() => {
                return Err(Place::whole("--wait-for")
                    .error("a sweep that `serve` resumes waits for what it first asked for")
                    .into());
            }
            SweepSelection::Resumed(id, None) => client.resume(id)?,
            SweepSelection::Resumed(id, Some(budget)) => client.extend(id, budget)?,
        };
        let id = queued.sweep.id.clone().unwrap_or_default();
        if self.detach {
            return print(|out| writeln!(out, "{id}")).map(|()| CommandOutcome::Good);
        }
        print_stderr(&match queued.sweep.state {
            State::Done => format!("sweep {id} was done already, so nothing is run"),
            _ => format!("following sweep {id}; Ctrl-C cancels it"),
        });
        let resume = self.remote.resume_command(&id);
        let Sweep { state, elapsed_seconds, .. } = client.follow(&id)?;
        match (state, elapsed_seconds) {
            (State::Interrupted, None) => {
                return Err(Place::whole(format!("sweep {id}")).error("it cannot be run").into());
            }
            (_, None) => {
                bail!("the sweep did not start (`{resume}` carries on): it was {}", word(state))
            }
            _ => {}
        }
        self.output.fetch(&client, &id)?;
        first_report::offer(&queued.sweep, folder, &|format, width, out| client.report(&id, format, 0, width, out));
        if state != State::Done {
            bail!("the sweep was not finished (`{resume}` carries on): it was {}", word(state));
        }
        Ok(self.fail_on.judge(&client.tally(&id)?))
    }
}
