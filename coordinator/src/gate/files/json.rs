//! Reads a JSON report back. Only a case's identity, status and time are needed, so a team may trim the rest.

use std::collections::{HashMap, HashSet};

use hipsweep_kernels::model::device::Runtime;
use hipsweep_kernels::model::error::{InputError, Place, Result};
use hipsweep_kernels::model::value::Variant;
use hipsweep_kernels::space::refuse_too_many;
use indexmap::IndexSet;
use serde::Deserialize;

use crate::record::json::{CaseJson, DeviceJson, FORMAT};
use crate::record::{BenchName, Case, Progress, Report, SearchSummary, State, Status, Sweep, TaggedShape, interned};

#[derive(Deserialize)]
#[serde(expecting = "a report with `format` and `cases`")]
struct File {
    format: u32,
    #[serde(default)]
    sweep: SweepEntry,
    #[serde(default)]
    devices: Vec<DeviceJson>,
    cases: Vec<CaseJson>,
}

#[derive(Default, Deserialize)]
struct SweepEntry {
    id: Option<String>,
    name: Option<String>,
    label: Option<String>,
    state: Option<State>,
    search: Option<SearchSummary>,
}

fn newer(format: u32, place: &Place) -> InputError {
    place.error(format!("it has format {format}, and this hipsweep reads format {FORMAT}; upgrade it"))
}

pub fn read(text: &str, place: &Place) -> Result<Report> {
    #[derive(Deserialize)]
    struct Stamp {
        format: u32,
    }
    let file: File = serde_json::from_str(text).map_err(|why| match serde_json::from_str(text) {
        Ok(Stamp { format }) if format > FORMAT => newer(format, place),
        _ => place.at(why.line()).error(format!("not a hipsweep report: {why}")),
    })?;
    if file.format > FORMAT {
        return Err(newer(file.format, place));
    }
    refuse_too_many(file.cases.len() as u64, place)?;
    let cpus = file.devices.iter().filter(|device| device.runtime == Some(Runtime::Cpu));
    let cpus: HashSet<&str> = cpus.map(|device| device.id.as_str()).collect();
    let (mut names, mut variants, mut shapes, mut words) = Default::default();
    let (mut contests, mut copies, mut cases) = (IndexSet::new(), HashMap::new(), Vec::new());
    for mut entry in file.cases {
        let is_on_cpu = entry.device.as_deref().is_some_and(|device| cpus.contains(device));
        let latest = entry.take_result(is_on_cpu, place)?;
        let CaseJson { bench, group, kernel, variant, params, shape, tags, model, device, status, yardstick, .. } =
            entry;
        let [group, kernel] = [group, kernel].map(|name| name.unwrap_or_else(|| bench.clone()));
        let [model, device] = [model, device].map(|name| name.map(|name| interned::<str>(&mut words, name)));
        let progress = match latest {
            Some(latest) => Progress::Decided { device, latest: Box::new(latest) },
            None if status == Status::Planned => Progress::Planned,
            None => Progress::Pending,
        };
        let name = interned(&mut names, BenchName { bench, group, kernel });
        let variant = interned(&mut variants, Variant { name: variant, params, is_yardstick: yardstick == Some(true) });
        let shape = interned(&mut shapes, TaggedShape { shape, tags });
        // Under --each-device a case comes once for each device, and each device has a contest of its own.
        let copy = copies.entry((name.clone(), variant.clone(), shape.clone(), model.clone())).or_insert(0_usize);
        *copy += 1;
        let contest = contests.insert_full((name.group.clone(), shape.shape.identity(), model.clone(), *copy)).0;
        cases.push(Case {
            is_tied: entry.tied == Some(true),
            ..Case::new(contest, name, variant, shape, model, progress)
        });
    }
    let is_each_device = copies.values().any(|copies| *copies > 1);
    if is_each_device {
        cases
            .iter_mut()
            .for_each(|case| case.only_on = case.device().map(|device| interned::<str>(&mut words, device)));
    }
    cases.sort_by_key(|case| case.contest);
    let SweepEntry { id, name, label, state, search } = file.sweep;
    let named = Sweep::unstored(name.unwrap_or_else(|| place.origin.to_string()));
    let sweep = Sweep { id, label, search, state: state.unwrap_or(State::Done), ..named };
    let mut report = Report::new(sweep, cases);
    (report.is_each_device, report.devices) = (is_each_device, file.devices.into_iter().map(Into::into).collect());
    Ok(report)
}
