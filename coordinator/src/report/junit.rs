//! JUnit XML for CI: a suite for each shape, and a test for each case.

use std::io::{self, Write};

use itertools::Itertools;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::digest::{Marks, unfinished};
use super::table::heading;
use super::words::{legible, time};
use super::{full_name, rerun};
use crate::record::{Case, Report, Status, word};

type Xml<'a> = Writer<&'a mut dyn Write>;

enum Ending {
    Passed,
    Skipped(String),
    Failed { kind: String, reason: String },
}

fn ending(report: &Report, case: &Case) -> Ending {
    let regression = case.change.as_ref().filter(|change| change.judgement.is_regression());
    match (case.status(), case.failure(), regression) {
        (Status::Skipped, Some(skip), _) => Ending::Skipped(skip.reason.clone()),
        (status, Some(failure), _) => Ending::Failed { kind: word(status), reason: failure.reason.clone() },
        (Status::Pending | Status::Planned, ..) => {
            Ending::Skipped(format!("not run: the sweep {}", unfinished(report).unwrap_or("is only a plan")))
        }
        (.., Some(change)) => {
            let slower =
                change.speedup.map(|speedup| format!("slower than the baseline: {:.3}× its speed", speedup.median));
            let reason = slower.or(change.note.clone()).unwrap_or_default();
            Ending::Failed { kind: word(change.judgement), reason }
        }
        (.., None) => Ending::Passed,
    }
}

#[derive(Default)]
struct Counts {
    tests: usize,
    failures: usize,
    skipped: usize,
}

impl Counts {
    fn with(mut self, report: &Report, contest: &[Case]) -> Self {
        self.tests += contest.len();
        contest.iter().for_each(|case| match ending(report, case) {
            Ending::Passed => {}
            Ending::Skipped(_) => self.skipped += 1,
            Ending::Failed { .. } => self.failures += 1,
        });
        self
    }

    fn enclose(
        self,
        xml: &mut Xml<'_>,
        tag: &str,
        name: &str,
        content: impl FnOnce(&mut Xml<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let counts = [("tests", self.tests), ("failures", self.failures), ("errors", 0), ("skipped", self.skipped)];
        let counts = counts.map(|(key, count)| (key, count.to_string()));
        let element = xml.create_element(tag).with_attribute(("name", &*legible(name)));
        element
            .with_attributes(counts.iter().map(|(key, count)| (*key, &**count)))
            .write_inner_content(content)
            .map(drop)
    }
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let totals = report.contests().fold_ok(Counts::default(), |counts, contest| counts.with(report, &contest))?;
    let state = unfinished(report).map(|state| format!(" (the sweep {state})")).unwrap_or_default();
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    totals.enclose(&mut xml, "testsuites", &format!("{}{state}", report.sweep.name), |xml| {
        report.contests().try_for_each(|contest| {
            let contest = contest?;
            let device = contest.iter().find_map(Case::device).filter(|_| report.is_each_device);
            let name = contest.first().map(heading).into_iter().chain(device.map(str::to_owned)).join("  ");
            let tests = |xml: &mut Xml<'_>| contest.iter().try_for_each(|case| test(xml, report, &name, case));
            Counts::default().with(report, &contest).enclose(xml, "testsuite", &name, tests)
        })
    })?;
    writeln!(xml.get_mut())
}

/// CI servers tell tests apart by class and name, so the two make up the case's identity.
fn test(xml: &mut Xml<'_>, report: &Report, class: &str, case: &Case) -> io::Result<()> {
    let seconds = case.estimate().map(|estimate| format!("{:.9}", estimate.median / 1e6));
    let names = [("classname", legible(class)), ("name", legible(&full_name(case)))];
    let element = xml.create_element("testcase").with_attributes(names.iter().map(|(key, name)| (*key, &**name)));
    let written =
        element.with_attributes(seconds.as_deref().map(|seconds| ("time", seconds))).write_inner_content(|xml| {
            let headline = |reason: &str| legible(reason.lines().next().unwrap_or_default());
            match ending(report, case) {
                Ending::Passed => {}
                Ending::Skipped(reason) => {
                    xml.create_element("skipped").with_attribute(("message", &*headline(&reason))).write_empty()?;
                }
                Ending::Failed { kind, reason } => {
                    let again = rerun::command(report, case).map(|command| format!("\n\nTo run it again: {command}"));
                    let text = legible(&format!("{}{}", reason.trim_end(), again.unwrap_or_default()));
                    let failure = xml
                        .create_element("failure")
                        .with_attributes([("type", &*kind), ("message", &*headline(&reason))]);
                    failure.write_text_content(BytesText::new(&text))?;
                }
            }
            let Some(estimate) = case.estimate() else { return Ok(()) };
            let notes = [case.is_best().then(|| "winner".into()), case.judgement().map(word)];
            let notes = notes.into_iter().flatten().chain(Marks::of(case).words().map(str::to_owned));
            let text = std::iter::once(time(estimate.median)).chain(notes).join(", ");
            xml.create_element("system-out").write_text_content(BytesText::new(&text)).map(drop)
        });
    written.map(drop)
}
