//! Errors in what a user wrote, each with its place.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// A file and line, or a command-line flag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub origin: Arc<str>,
    pub line: Option<usize>,
}

impl Place {
    pub fn whole(origin: impl Into<Arc<str>>) -> Self {
        Self { origin: origin.into(), line: None }
    }

    /// The command line as a whole. An error at this place has no prefix.
    pub fn command_line() -> Self {
        Self::whole("")
    }

    pub fn file(path: &Path) -> Self {
        Self::whole(path.display().to_string())
    }

    pub fn at(&self, line: usize) -> Self {
        Self { line: Some(line), ..self.clone() }
    }

    pub fn error(&self, message: impl fmt::Display) -> InputError {
        InputError { place: self.clone(), message: message.to_string() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.origin),
            None => write!(f, "{}", self.origin),
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{place}{}{message}", if place.origin.is_empty() { "" } else { ": " })]
pub struct InputError {
    pub place: Place,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, InputError>;

/// The choice that `given` is most likely a typo of.
pub fn nearest<'a>(given: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given: String = given.chars().take(80).collect();
    let distance = |name: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &given.to_lowercase());
    choices.into_iter().min_by_key(|name| distance(name)).filter(|name| distance(name) <= given.len().div_ceil(3))
}

/// Says that `given` is not a known `what`, with the nearest choice or else the list of them.
pub fn unknown<S: AsRef<str>>(what: &str, given: &str, choices: impl IntoIterator<Item = S>) -> String {
    const LISTED: usize = 40;
    let given: String = given.chars().take(80).collect();
    let choices: Vec<S> = choices.into_iter().collect();
    let names = || choices.iter().map(AsRef::as_ref);
    match nearest(&given, names()) {
        Some(name) => format!("unknown {what} `{given}`; did you mean `{name}`?"),
        None if choices.is_empty() => format!("unknown {what} `{given}`; there are none"),
        None => {
            let listed: Vec<&str> = names().take(LISTED).chain((choices.len() > LISTED).then_some("…")).collect();
            format!("unknown {what} `{given}`; expected one of {}", listed.join(", "))
        }
    }
}
