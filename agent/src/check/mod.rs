//! `agent --check`: what this machine has, whether kernels run on it, and how to mend what is wrong.
//!
//! Whatever could reach a driver is asked of a child process, under a time limit.

mod access;
mod checklist;
mod device_files;
mod hardware;
mod host;
mod libraries;
mod masks;
pub mod probe;
mod rocm_release;
mod self_test;
mod survey;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use hipsweep_kernels::model::device::Runtime;
use hipsweep_proto::access::{AGENT_ACCESS, Route};
use hipsweep_proto::options::DeviceOptions;
use itertools::Itertools;

use crate::executor::node::NodeResources;
use checklist::{CheckItem, Checklist, Level};
use survey::NodeSurvey;

pub struct NodeCheck {
    pub devices: DeviceOptions,
    pub access: Option<PathBuf>,
    pub coordinator: Option<String>,
    pub state: Result<PathBuf, &'static str>,
    /// The time limit of each step.
    pub limit: Duration,
}

/// The results of the devices' self-tests.
#[derive(Default)]
struct Tested {
    /// `None` if none of the runtimes that were asked for has a device.
    runtime: Option<Runtime>,
    passed: Vec<u32>,
    /// The CPU is tested only where `auto` found no GPU.
    has_cpu_passed: Option<bool>,
}

impl NodeCheck {
    /// Prints each section as it is checked, and returns whether the machine is usable.
    pub async fn run(&self) -> bool {
        let mut checklist = Checklist::default();
        checklist.section("System", host::system());
        checklist.section("Variables", host::variables());
        checklist
            .section("Folders", host::folders(self.state.as_deref().map(|state| self.devices.cache_folder(state))));
        let are_folders_sound = checklist.failures == 0;
        let tested = match self.node() {
            Ok((_cache, node)) => self.test_devices(&node, &mut checklist).await,
            Err(why) => {
                checklist.section("Self-test", [Level::Fail.of("not run", format!("{why:#}")).fixed_by("set TMPDIR")]);
                Tested::default()
            }
        };
        let access_file = self.access.clone().or(self.state.as_ref().ok().map(|state| state.join(AGENT_ACCESS)));
        if let Some(access_file) = access_file {
            // An access file that the user did not ask for may be stale, and local sweeps do not need it.
            let level = if self.access.is_some() || self.coordinator.is_some() { Level::Fail } else { Level::Warn };
            let route = Route { access_file, address: self.coordinator.clone() };
            checklist.section("Coordinator", access::examine(&route, level, self.limit).await);
        }
        let is_usable = !tested.passed.is_empty() && checklist.failures == 0;
        checklist::print(&tested.verdict(is_usable, are_folders_sound));
        is_usable
    }

    /// Creates a node with an empty cache, since a cached build would hide a compiler that no longer works.
    fn node(&self) -> anyhow::Result<(tempfile::TempDir, Arc<NodeResources>)> {
        let cache = tempfile::Builder::new().prefix("hipsweep-").tempdir()?;
        let node = NodeResources::new(&DeviceOptions { cache_dir: None, ..self.devices.clone() }, cache.path())?;
        Ok((cache, node))
    }

    async fn test_devices(&self, node: &Arc<NodeResources>, checklist: &mut Checklist) -> Tested {
        let runtimes = self.devices.runtimes();
        let surveys = join_all(runtimes.iter().map(|&runtime| NodeSurvey::take(node, runtime, self.limit))).await;
        let chosen = surveys.iter().position(|survey| !survey.default_devices().is_empty());
        let has_any_card = surveys.iter().any(NodeSurvey::has_cards);
        for (place, survey) in surveys.iter().enumerate() {
            // An agent tries each runtime up to the first that has devices, and stops at one that crashes or hangs.
            let level = match chosen {
                Some(chosen) if place == chosen || (place < chosen && survey.has_broken_down()) => Level::Fail,
                None if survey.has_cards() || !has_any_card => Level::Fail,
                _ if survey.has_cards() => Level::Warn,
                _ => Level::Note,
            };
            checklist.section(&format!("Runtime {}", survey.runtime), survey.findings(level));
        }
        let mut tested = Tested { runtime: chosen.map(|place| runtimes[place]), ..Tested::default() };
        if let Some(survey) = chosen.map(|place| &surveys[place]) {
            let all = || survey.default_devices();
            let indices: Vec<u32> = self.devices.indices().listed().map_or_else(all, <[u32]>::to_vec);
            tested.passed = self.self_test(node, survey.runtime, &indices, checklist).await;
        } else if runtimes.len() > 1 {
            checklist
                .section("Runtime cpu", NodeSurvey::take(node, Runtime::Cpu, self.limit).await.findings(Level::Fail));
            tested.has_cpu_passed = Some(!self.self_test(node, Runtime::Cpu, &[0], checklist).await.is_empty());
        }
        tested
    }

    /// Returns the devices that passed. The tests run at once, so that many hung GPUs take no longer than one.
    async fn self_test(
        &self,
        node: &Arc<NodeResources>,
        runtime: Runtime,
        indices: &[u32],
        checklist: &mut Checklist,
    ) -> Vec<u32> {
        let tests = indices.iter().map(|&index| self_test::run(node, runtime, index, self.limit));
        let mut passed = Vec::new();
        for (&index, findings) in indices.iter().zip(join_all(tests).await) {
            passed.extend((!findings.iter().any(CheckItem::is_failure)).then_some(index));
            checklist.section(&format!("Self-test of {runtime} device {index}"), findings);
        }
        passed
    }
}

impl Tested {
    fn verdict(&self, is_usable: bool, are_folders_sound: bool) -> String {
        let flags = |runtime| format!("--runtime {runtime} --device {}", self.passed.iter().join(","));
        let why = match (self.runtime, self.has_cpu_passed) {
            (Some(runtime), _) if is_usable => {
                return format!("Usable. Next: coordinator sweep quick {}", flags(runtime));
            }
            (Some(runtime), _) if !self.passed.is_empty() => {
                format!("see each FAIL above. The self-test passed with {}", flags(runtime))
            }
            (_, Some(true)) => {
                let proviso = if are_folders_sound { "" } else { " once the folders are mended" };
                format!("no GPU was found. `--runtime cpu` works{proviso}, but its times say nothing of a GPU")
            }
            (_, Some(false)) => "no GPU was found, and the CPU failed the self-test".into(),
            (_, None) => "no device passed the self-test. Mend the first FAIL above, and check again".into(),
        };
        format!("Not usable: {why}.")
    }
}

/// Runs `step` under a time limit. The error is a message that the time ran out.
async fn within<T>(limit: Duration, step: impl Future<Output = T>) -> Result<T, String> {
    tokio::time::timeout(limit, step).await.map_err(|_| format!("no answer within {} s", limit.as_secs_f64()))
}
