//! `coordinator devices`.

use std::path::Path;

use anyhow::Result;
use hipsweep_kernels::model::error::Place;
use hipsweep_proto::options::DeviceOptions;
use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::CommandOutcome;
use super::output::{Listing, print};
use super::remote::Remote;
use crate::app::survey;
use crate::launch::{ACCESS_LOCK, AgentSource};
use crate::record::json::FORMAT;
use crate::report::figure;
use crate::report::table::TextTable;

const EXAMPLES: &str = "\
Examples:
  coordinator devices
  coordinator devices --runtime hip --format json
  coordinator devices --access client.access
  coordinator devices --drain node7
  coordinator devices --restore node7/3";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct DevicesArgs {
    /// The format of standard output
    #[arg(long, value_enum, default_value = "table")]
    format: Listing,
    /// Give this device, or all of this host's, no more work until it is restored
    #[arg(long, value_name = "DEVICE", conflicts_with_all = ["device", "runtime", "restore"])]
    drain: Option<String>,
    /// Put this device, or all of this host's, back to work after a drain or a quarantine
    #[arg(long, value_name = "DEVICE", conflicts_with_all = ["device", "runtime"])]
    restore: Option<String>,
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    devices: DeviceOptions,
}

impl DevicesArgs {
    pub fn run(self, state: &Path) -> Result<CommandOutcome> {
        let client = if self.devices.are_chosen() { None } else { self.remote.client_if_held(state, ACCESS_LOCK)? };
        if let Some(device) = self.drain {
            client.as_ref().ok_or_else(|| Place::whole("--drain").error("no coordinator is up"))?.drain(device)?;
        }
        if let Some(device) = self.restore {
            let no_coordinator =
                || Place::whole("--restore").error("no coordinator is up, so no device is in quarantine");
            client.as_ref().ok_or_else(no_coordinator)?.restore(device)?;
        }
        let devices = match client {
            Some(client) => client.devices()?,
            None => survey(&AgentSource::Local { devices: self.devices, build_for: None }, state)?,
        };
        let text = match self.format {
            Listing::Json => format!("{:#}", json!({ "format": FORMAT, "devices": devices })),
            Listing::Table if devices.is_empty() => "no agent is connected".into(),
            Listing::Table => {
                let titles =
                    ["device", "model", ">copy GB/s", ">fp32 TFLOP/s", ">launch gap (µs)", "state", "sweeps", "notes"];
                TextTable::new(titles, devices.iter().map(row)).to_string()
            }
        };
        print(|out| writeln!(out, "{text}")).map(|()| CommandOutcome::Good)
    }
}

fn row(device: &Json) -> [String; 8] {
    let text = |field: &str| device[field].as_str().unwrap_or_default().to_owned();
    let rate = |field: &str| device[field].as_f64().map(figure).unwrap_or_default();
    let sweeps = device["work"].as_array().into_iter().flatten().filter_map(|work| work["sweep"].as_str()).join(" ");
    let notes = ["set_aside", "note", "slow"].iter().filter_map(|field| device[field].as_str()).join("; ");
    [
        text("id"),
        text("model"),
        rate("copy_gbps"),
        rate("fp32_tflops"),
        rate("launch_gap_us"),
        text("state").replace("set_aside", "quarantined"),
        sweeps,
        notes,
    ]
}
