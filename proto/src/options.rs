//! The flags that `agent` and a local `coordinator sweep` share, and what a coordinator and the agents that it starts
//! tell each other.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use hipsweep_kernels::input::python::INTERPRETER_VARIABLE;
use hipsweep_kernels::model::device::Runtime;
use serde::{Deserialize, Serialize};

use crate::access::Access;

#[derive(Clone, Default, clap::Args, Serialize, Deserialize)]
#[command(next_help_heading = "This machine")]
pub struct DeviceOptions {
    /// Which devices to use: all, or indices such as 0,1,2 among those that are visible [default: all]
    #[arg(long, value_name = "LIST")]
    pub device: Option<Devices>,
    /// Which runtime to use; auto tries hip, then cuda [default: auto]
    #[arg(long, value_enum)]
    pub runtime: Option<RuntimeChoice>,
    /// How many compilers run at once [default: one a core]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Where builds are kept [default: cache in the state folder]
    #[arg(long, value_name = "DIR", env = "HIPSWEEP_CACHE_DIR")]
    pub cache_dir: Option<PathBuf>,
    /// The most that the kept builds may take; the least recently used go first [default: 4 GiB]
    #[arg(long, value_name = "SIZE", env = "HIPSWEEP_CACHE_LIMIT", value_parser = parse_size)]
    pub cache_limit: Option<u64>,
    #[command(flatten)]
    pub interpreter: InterpreterOption,

    /// The folder of `build --out`.
    #[arg(skip)]
    pub export: Option<PathBuf>,

    /// Whether `build` has only Python benches, which need none of the runtime's compilers.
    #[arg(skip)]
    pub builds_only_python: bool,
    /// Whether the sweep is of a Python file, whose packages the agent should import before any case arrives.
    #[arg(skip)]
    pub expects_python: bool,
}

#[derive(Clone, Default, clap::Args, Serialize, Deserialize)]
pub struct InterpreterOption {
    /// The interpreter of Python benches [default: python3]
    #[arg(long, value_name = "PATH", env = INTERPRETER_VARIABLE, value_hint = clap::ValueHint::CommandName)]
    pub python: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum, Serialize, Deserialize)]
pub enum RuntimeChoice {
    Auto,
    Hip,
    Cuda,
    Cpu,
}

impl DeviceOptions {
    /// The runtimes to try, in order.
    pub fn runtimes(&self) -> Vec<Runtime> {
        match self.runtime {
            None | Some(RuntimeChoice::Auto) => vec![Runtime::Hip, Runtime::Cuda],
            Some(RuntimeChoice::Hip) => vec![Runtime::Hip],
            Some(RuntimeChoice::Cuda) => vec![Runtime::Cuda],
            Some(RuntimeChoice::Cpu) => vec![Runtime::Cpu],
        }
    }

    /// Whether `--device` or `--runtime` was given, which asks for a run on this machine.
    pub fn are_chosen(&self) -> bool {
        self.device.is_some() || self.runtime.is_some()
    }

    pub fn cache_folder(&self, state: &Path) -> PathBuf {
        self.cache_dir.clone().unwrap_or_else(|| state.join("cache"))
    }

    pub fn indices(&self) -> Devices {
        self.device.clone().unwrap_or_default()
    }
}

fn parse_size(text: &str) -> Result<u64, String> {
    text.parse().map(|bytesize::ByteSize(bytes)| bytes).map_err(|_| "expected a size, such as 500MB or 20GiB".into())
}

/// Distinct indices, or all devices.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Devices(Option<Vec<u32>>);

impl Devices {
    pub const MAX: usize = 256;

    pub fn listed(&self) -> Option<&[u32]> {
        self.0.as_deref()
    }
}

impl FromStr for Devices {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim() == "all" {
            return Ok(Self(None));
        }
        let mut indices = Vec::new();
        for part in text.split(',') {
            let index =
                part.trim().parse().map_err(|_| format!("`{part}` is not a device's index; write 0, 0,1 or all"))?;
            if !indices.contains(&index) {
                indices.push(index);
            }
            if indices.len() > Self::MAX {
                return Err(format!("an agent takes at most {} devices", Self::MAX));
            }
        }
        Ok(Self(Some(indices)))
    }
}

pub fn parse_seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or_else(|| "expected a number of seconds, such as 30 or 0.5".into())
}

/// What a coordinator tells an agent that it starts itself.
#[derive(Serialize, Deserialize)]
pub struct LocalAgent {
    pub access: Access,
    pub devices: DeviceOptions,
    pub state: PathBuf,
    /// Compile for this architecture, with no device.
    pub build_for: Option<String>,
}

/// What each task of a Slurm job tells the coordinator that started it, before it dials.
#[derive(Serialize, Deserialize)]
pub struct SlurmTask {
    pub job: String,
    /// The number of nodes in the whole job.
    pub nodes: usize,
    pub tasks: usize,
    /// The number of devices that this task will serve.
    pub devices: usize,
}
