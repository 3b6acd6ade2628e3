//! External programs and AgentKernelArena tasks: what is shipped, what is run, and how their output is read.

pub mod arena;
pub mod filter;
#[cfg(test)]
mod fuzz;
mod number;
pub mod output;
pub mod package;
mod pass_words;
pub(crate) mod rocfft;

use serde::{Deserialize, Serialize};

use arena::ArenaTask;
use output::{OutputFormat, Times};

/// The variables that choose a process's GPUs. Only the agent sets them.
pub const MASKS: [&str; 4] =
    ["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"];

/// The most samples that one case can have, and so the most runs too.
pub const MAX_SAMPLES: usize = crate::model::settings::MAX_SAMPLES as usize;

/// The arguments and environment of one process. No shell reads them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandLine {
    pub words: Vec<String>,
    pub env: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Invocation {
    Program(ProgramRun),
    Task(ArenaTask),
}

/// One case of a program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProgramRun {
    pub build: Vec<CommandLine>,
    /// The values of `build_params`. Cases share a build if these and the `build` commands are equal.
    pub build_values: Vec<String>,
    pub command: CommandLine,
    pub output: OutputFormat,
    /// Which of the series of times in a run is this case's.
    pub series: usize,
    pub repeats: Option<u32>,
    pub warmup: Option<u32>,
}

impl CommandLine {
    pub fn of<S: Into<String>>(words: impl IntoIterator<Item = S>) -> Self {
        Self { words: words.into_iter().map(Into::into).collect(), env: Vec::new() }
    }
}

impl ProgramRun {
    /// Whether the program repeats its work, so that one run is a whole measurement.
    pub fn takes_trials(&self) -> bool {
        matches!(self.output.times, Times::Rocfft { .. })
    }

    /// The command to run in a sweep that asks for this many samples.
    pub fn line(&self, samples: Option<u32>) -> CommandLine {
        let mut line = self.command.clone();
        if self.takes_trials() {
            rocfft::ask_for_trials(&mut line.words, samples);
        }
        line
    }
}
