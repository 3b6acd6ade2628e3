//! The three reports that an AgentKernelArena task's runner leaves in `build/`.

use std::collections::HashSet;
use std::io::{self, Write};

use hipsweep_kernels::model::value::Value;
use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::folder::TarFolder;
use super::full_name;
use crate::record::rows::row;
use crate::record::{Case, Report, Status, word};

/// The failures of one stage: the first few cases, and how many there are.
#[derive(Default)]
struct Faults {
    first: Vec<String>,
    count: usize,
}

impl Faults {
    const LISTED: usize = 10;

    fn add(&mut self, case: &Case, what: &str) {
        self.count += 1;
        if self.count <= Self::LISTED {
            self.first.push(format!("{} on {}: {what}", full_name(case), case.shape.shape.canonical()));
        }
    }

    /// Builds the stage's report. A stage that no case got through fails, with `otherwise` as its error.
    fn report(&self, passed: usize, otherwise: &str) -> Json {
        let more = (self.count > Self::LISTED).then(|| format!("and {} more", self.count - Self::LISTED));
        let error = match (self.count, passed) {
            (0, 0) => Some(otherwise.to_owned()),
            (0, _) => None,
            _ => Some(self.first.iter().chain(&more).join("\n")),
        };
        json!({ "status": if error.is_some() { "fail" } else { "ok" }, "error": error })
    }
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (mut compiling, mut checking) = (Faults::default(), Faults::default());
    let (mut compiled, mut shapes, mut winners) = (0, HashSet::new(), Vec::new());
    for case in report.cases().filter_ok(|case| !case.variant.is_yardstick && case.status() != Status::Skipped) {
        let case = case?;
        let status = case.status();
        let reason = case.failure().map(|failure| failure.reason.as_str());
        match (status, case.unchecked_reason()) {
            (Status::Pass, None) => {}
            (Status::Pass, Some(why)) => checking.add(&case, &format!("not checked: {why}")),
            _ => checking.add(&case, &format!("{}: {}", word(status), reason.unwrap_or("it has not run"))),
        }
        match status {
            Status::CompileError => compiling.add(&case, reason.unwrap_or_default()),
            Status::Planned | Status::Pending => {}
            _ => compiled += 1,
        }
        shapes.insert(case.shape.shape.identity());
        winners.extend(case.is_best().then_some(case));
    }
    let mut correctness = checking.report(shapes.len(), "no case ran");
    correctness["num_shapes"] = shapes.len().into();
    let mut folder = TarFolder::new(out);
    for (name, content) in [
        ("compile_report.json", compiling.report(compiled, "no case was compiled")),
        ("correctness_report.json", correctness),
        ("performance_report.json", json!({ "test_cases": test_cases(&winners) })),
    ] {
        folder.add(name, format!("{content:#}\n").as_bytes())?;
    }
    folder.finish()
}

/// Lists the winners as test cases. The arena pairs two runs' cases by `params`, so `params` holds the shape, and not
/// the variant that happened to win.
fn test_cases(winners: &[Case]) -> Vec<Json> {
    let is_ambiguous = !winners.iter().map(|case| case.shape.shape.identity()).all_unique();
    let (has_groups, has_models) =
        (!winners.iter().map(|case| &case.name.group).all_equal(), !winners.iter().map(|case| &case.model).all_equal());
    let test_case = |case: &Case| {
        let mut params = case.shape.shape.canonical();
        for (key, is_needed, text) in
            [("group", has_groups, Some(&*case.name.group)), ("model", has_models, case.model.as_deref())]
        {
            if is_ambiguous && is_needed {
                params.0.push((key.into(), Value::Word(text.unwrap_or_default().into())));
            }
        }
        json!({
            "test_case_id": if params.0.is_empty() { case.name.group.clone() } else { params.to_string() },
            "execution_time_ms": case.estimate().map(|time| time.median / 1e3),
            "params": row(&params),
            "variant": case.variant.name,
            "model": case.model,
            "checked": case.is_checked(),
        })
    };
    winners.iter().map(test_case).collect()
}
