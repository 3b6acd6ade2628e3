//! Which devices a sweep runs on.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::record::JoinedDevice;

/// The devices that the user asked for. This type is stored, so fields are only ever added.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Placement {
    /// Substrings of the wanted models' names. An empty list means every model.
    pub on: Vec<String>,
    pub each_device: bool,
    pub wait_for: usize,
}

/// Devices that share one copy of the cases. Results are never pooled across lanes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct Lane {
    pub model: String,
    /// The lane's only device, under `--each-device`.
    pub device: Option<String>,
}

impl std::fmt::Display for Lane {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.device.as_ref().unwrap_or(&self.model))
    }
}

fn matches(wanted: &str, model: &str) -> bool {
    model.to_lowercase().contains(wanted.trim().to_lowercase().as_str())
}

impl Placement {
    pub fn allows(&self, model: &str) -> bool {
        self.on.is_empty() || self.on.iter().any(|wanted| matches(wanted, model))
    }

    /// Forms the lanes from the devices that are present. The error says what the sweep waits for.
    pub fn lanes<'a>(&self, present: impl Iterator<Item = &'a JoinedDevice>) -> Result<Vec<Lane>, String> {
        let present = present.map(|joined| (joined.device.model(), &joined.id)).collect_vec();
        let missing = self.on.iter().filter(|wanted| !present.iter().any(|(model, _)| matches(wanted, model)));
        let missing = missing.map(|wanted| format!("`{wanted}`")).join(" and ");
        if !missing.is_empty() {
            let models = present.iter().map(|(model, _)| model).unique().join("; ");
            return Err(format!(
                "a device of the model {missing} (connected: {})",
                if models.is_empty() { "none" } else { &models }
            ));
        }
        let chosen = present.into_iter().filter(|(model, _)| self.allows(model)).collect_vec();
        match (chosen.len(), self.wait_for) {
            (0, 0 | 1) => Err("a device: none is connected".into()),
            (count, wanted) if count < wanted => Err(format!("{wanted} devices: {count} connected")),
            _ => Ok(chosen
                .into_iter()
                .map(|(model, id)| Lane { model, device: self.each_device.then(|| id.clone()) })
                .unique()
                .collect()),
        }
    }
}
