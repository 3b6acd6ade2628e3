//! The Python interpreter, and the `hipsweep` module that the binaries bring for it.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};

use crate::model::device::{Device, Runtime};
use crate::model::outcome::Failure;

static MODULE: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/python/hipsweep");

pub const INTERPRETER_VARIABLE: &str = "HIPSWEEP_PYTHON";

/// Puts our module first on the path, in place of the current folder, and calls the `main` of one of its parts.
const BOOTSTRAP: &str = "import importlib, sys
sys.version_info < (3, 10) and sys.exit('hipsweep needs Python 3.10 or later, and this is ' + sys.version.split()[0])
sys.path[:int(sys.path[:1] == [''])] = sys.argv[1:2]
importlib.import_module('hipsweep.' + sys.argv[2]).main(*sys.argv[3:])";

/// The GPU that Triton is told of, in place of this machine's own.
#[derive(Clone, Serialize, Deserialize)]
pub struct NamedGpu {
    runtime: String,
    arch: String,
    warp_size: u32,
}

impl NamedGpu {
    pub fn of(device: &Device) -> Option<Self> {
        let (runtime, arch) = (device.runtime.to_string(), device.arch().into());
        (device.runtime != Runtime::Cpu).then_some(Self { runtime, arch, warp_size: device.warp_size })
    }
}

/// The arguments of the module's `describe`, which imports a file and writes its benches' manifests.
#[derive(Serialize, Deserialize)]
pub struct PythonImport {
    pub path: String,
    /// The one bench that is wanted.
    pub bench: Option<String>,
    pub gpu: Option<NamedGpu>,
}

#[derive(Serialize, Deserialize)]
pub struct ImportedFile {
    pub manifests: Result<Vec<String>, Failure>,
    /// The paths of the file and its local modules, from its own folder.
    pub modules: Vec<String>,
    /// Whether the file has asked Triton about this machine's GPU, and so may have other configs on a node.
    pub asks_about_gpu: bool,
}

pub struct Python {
    pub interpreter: PathBuf,
    /// The folder that `unpack_module` has written to.
    pub folder: PathBuf,
}

impl Python {
    pub fn new(interpreter: Option<&Path>, folder: PathBuf) -> Self {
        Self { interpreter: interpreter.unwrap_or(Path::new("python3")).into(), folder }
    }

    pub fn unpack_module(folder: &Path) -> io::Result<()> {
        std::fs::create_dir_all(folder.join("hipsweep"))?;
        MODULE.extract(folder.join("hipsweep"))
    }

    /// The interpreter's arguments that run the module's `part`. That part's own arguments follow them.
    pub fn arguments(&self, part: &str) -> [OsString; 4] {
        ["-c".into(), BOOTSTRAP.into(), self.folder.clone().into(), part.into()]
    }

    pub fn command(&self, part: &str) -> Command {
        let mut command = Command::new(&self.interpreter);
        command.args(self.arguments(part)).stdin(Stdio::null());
        command
    }

    pub fn cannot_run(&self, why: impl std::fmt::Display) -> String {
        let interpreter = self.interpreter.display();
        format!("cannot run `{interpreter}`: {why}; --python or {INTERPRETER_VARIABLE} names another interpreter")
    }
}
