//! The gate's flags, and the sweeps and files that they name.

use std::io::Read;
use std::path::Path;

use anyhow::Result;
use hipsweep_kernels::input::document::text;
use hipsweep_kernels::model::error::{InputError, Place};
use hipsweep_proto::v1;
use prost::Message;

use crate::client::Client;
use crate::gate::files;
use crate::plan::OneCase;
use crate::record::{BaselineCase, Case, GateTerms, Report, Rules, State};
use crate::report::Format;
use crate::store::Store;

#[derive(clap::Args)]
pub struct GateArgs {
    /// A case is slower only if it takes this much longer, and beyond noise
    #[arg(long, value_name = "PERCENT", default_value_t = Rules::default().threshold_percent, help_heading = "Gate")]
    #[arg(value_parser = parse_percent, allow_negative_numbers = true)]
    threshold: f64,
    /// Also compare cases of different models, cache modes or timing methods
    #[arg(long, help_heading = "Gate")]
    allow_unlike: bool,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim().trim_end_matches('%').parse().ok();
    percent
        .filter(|percent: &f64| percent.is_finite() && *percent >= 0.0)
        .ok_or("expected a percentage, such as 5 or 2.5")
}

impl GateArgs {
    pub fn rules(&self) -> Rules {
        Rules { threshold_percent: self.threshold, allows_unlike: self.allow_unlike }
    }
}

/// Where stored sweeps are looked up. A stored sweep takes precedence over a file of the same name.
#[derive(Clone, Copy)]
pub enum SweepSource<'a> {
    Local(&'a Path),
    Served(&'a Client),
}

impl<'a> SweepSource<'a> {
    pub fn of(client: Option<&'a Client>, state: &'a Path) -> Self {
        client.map_or(Self::Local(state), Self::Served)
    }

    /// Reads the report in the file `name`, or returns `None` if `name` is a stored sweep's id or label.
    fn file(self, name: &str) -> Result<Option<Report>> {
        let found = match self {
            Self::Local(state) => Store::open_existing(state)?.find(Some(name)).map(drop),
            Self::Served(client) => client.summary(Some(name)).map(drop),
        };
        match found {
            Err(why) if why.is::<InputError>() && Path::new(name).exists() => Ok(Some(files::read(Path::new(name))?)),
            Err(why) if why.is::<InputError>() => {
                let why =
                    "there is no such file, and no sweep has that id or label; `coordinator list` shows the sweeps";
                Err(Place::whole(name).error(why).into())
            }
            found => found.map(|()| None),
        }
    }

    pub fn report(self, name: &str) -> Result<Report> {
        match (self.file(name)?, self) {
            (Some(report), _) => Ok(report),
            (None, Self::Local(state)) => Ok(Store::open_existing(state)?.into_ungated_report(Some(name))?.0),
            (None, Self::Served(client)) => {
                let mut json = Vec::new();
                client.report(name, Format::Json, 0, 0, &mut json)?;
                Ok(files::json::read(&text(&json), &Place::whole(name))?)
            }
        }
    }

    pub fn report_or_latest(self, name: Option<&str>) -> Result<Report> {
        match (name, self) {
            (Some(name), _) => self.report(name),
            (None, Self::Local(state)) => Ok(Store::open_existing(state)?.into_ungated_report(None)?.0),
            (None, Self::Served(client)) => self.report(&client.summary(None)?.sweep.id.unwrap_or_default()),
        }
    }

    pub fn stored_case(self, report: &Report, case: &Case) -> Result<v1::StoredCase> {
        let no_sources = || Place::command_line().error("a file of results has no sources; name a stored sweep");
        let sweep = Some(report.sweep.id.as_deref().ok_or_else(no_sources)?);
        let named = OneCase {
            bench: case.name.bench.clone(),
            variant: case.variant.name.clone(),
            shape: case.shape.shape.canonical().to_string(),
        };
        let mut encoded = Vec::new();
        match self {
            Self::Local(state) => {
                Store::open_existing(state)?.stored_case(sweep, &named)?.read_to_end(&mut encoded)?;
            }
            Self::Served(client) => client.stored_case(sweep, named, &mut encoded)?,
        }
        Ok(v1::StoredCase::decode(&*encoded)?)
    }

    /// Reads the baseline here if it is a file, since the sweep may run elsewhere.
    pub fn load_baseline_file(self, terms: &mut GateTerms) -> Result<()> {
        let file = terms.baseline.as_ref().map(|name| self.file(name)).transpose()?.flatten();
        terms.is_unfinished = file.as_ref().is_some_and(|report| report.sweep.state != State::Done);
        terms.from_file = file.map(|report| BaselineCase::all_of(&report).collect()).transpose()?;
        Ok(())
    }
}
