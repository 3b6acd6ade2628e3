//! The error of a failed compilation.

use serde::{Deserialize, Serialize};

use crate::os::throttle::Killable;
use crate::runtime::Unavailable;

#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{log}{}", advice.as_ref().map(|advice| format!("; {advice}")).unwrap_or_default())]
pub struct CompilerFailure {
    pub log: String,
    /// What to install, if the compiler itself is at fault.
    pub(super) advice: Option<String>,
    pub(super) was_killed: bool,
}

impl CompilerFailure {
    /// Adds advice on what to install, unless the compiler was killed, which shows that it is installed.
    pub(super) fn advising(self, advice: &str) -> Self {
        Self { advice: (!self.was_killed).then(|| advice.into()), ..self }
    }
}

impl From<String> for CompilerFailure {
    fn from(log: String) -> Self {
        Self { log, advice: None, was_killed: false }
    }
}

impl From<std::io::Error> for CompilerFailure {
    fn from(why: std::io::Error) -> Self {
        format!("error: cannot use the work folder: {why}").into()
    }
}

impl From<Unavailable> for CompilerFailure {
    fn from(Unavailable { cause, advice, .. }: Unavailable) -> Self {
        Self { log: cause, advice, was_killed: false }
    }
}

impl Killable for CompilerFailure {
    fn was_killed(&self) -> bool {
        self.was_killed
    }

    fn prefaced(self, preface: &str) -> Self {
        Self { log: format!("{preface}\n{}", self.log), ..self }
    }
}
