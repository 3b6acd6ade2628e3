//! The shell command that runs one case again: the sweep's own, without its outputs, and with `--case`.

use std::borrow::Cow;

use itertools::Itertools;

use crate::record::{Case, Report};

/// Flags that would overwrite the sweep's files, take its label or wait for its fleet, with how many values each has.
const DROPPED: &[(&str, usize)] = &[
    ("--out", 1),
    ("--format", 1),
    ("--top", 1),
    ("--label", 1),
    ("--baseline", 1),
    ("--threshold", 1),
    ("--fail-on", 1),
    ("--wait-for", 1),
    ("--on", 1),
    ("--budget", 1),
    ("--search", 1),
    ("--seed", 1),
    ("--from", 1),
    ("--case", 3),
    ("--detach", 0),
    ("--allow-unlike", 0),
];

/// Quotes a word for a shell. Only a NUL cannot be quoted, and no argument can hold one.
fn quoted(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or(Cow::Borrowed("''"))
}

/// The whole sweep's command.
pub fn original(report: &Report) -> Option<String> {
    line(&report.provenance.as_ref()?.origin.arguments)
}

fn line(arguments: &[String]) -> Option<String> {
    (!arguments.is_empty()).then(|| format!("coordinator {}", arguments.iter().map(|word| quoted(word)).join(" ")))
}

/// The command up to `--case`. `variant_words` and `shape_words` complete it, so that a page need not hold the whole
/// command for every case.
pub fn start(report: &Report) -> Option<String> {
    let origin = &report.provenance.as_ref()?.origin;
    let (mut given, mut kept) = (origin.arguments.iter(), Vec::new());
    while let Some(argument) = given.next() {
        let flag = argument.split('=').next().unwrap_or_default();
        match DROPPED.iter().find(|(name, _)| *name == flag) {
            Some((_, values)) => {
                given.by_ref().take(values.saturating_sub(usize::from(flag != argument))).for_each(drop)
            }
            // `--` is dropped, since after it `--case` would be read as a file's name.
            None if argument == "--" => kept.extend(
                given.by_ref().map(|path| if path.starts_with('-') { format!("./{path}") } else { path.clone() }),
            ),
            None if argument == "--slurm" => kept.extend([argument].into_iter().chain(given.next()).cloned()),
            None => kept.push(argument.clone()),
        }
    }
    let enter = origin.folder.as_ref().map(|folder| format!("cd {} && ", quoted(folder))).unwrap_or_default();
    Some(format!("{enter}{} --case", line(&kept)?))
}

pub fn variant_words(case: &Case) -> String {
    format!("{} {}", quoted(&case.name.bench), quoted(&case.variant.name))
}

/// The case's shape, quoted for a shell, and `--on` with its model if the sweep had a choice of models.
pub fn shape_words(report: &Report, case: &Case) -> String {
    let was_chosen = report
        .provenance
        .iter()
        .flat_map(|given| &given.origin.arguments)
        .any(|flag| flag.starts_with("--on=") || flag == "--on");
    let has_choice = was_chosen || !report.devices.iter().map(|joined| joined.device.model()).all_equal();
    let model = case.model.as_ref().filter(|_| has_choice).map(|model| format!(" --on {}", quoted(model)));
    format!("{}{}", quoted(&case.shape.shape.canonical().to_string()), model.unwrap_or_default())
}

pub fn command(report: &Report, case: &Case) -> Option<String> {
    Some(format!("{} {} {}", start(report)?, variant_words(case), shape_words(report, case)))
}
