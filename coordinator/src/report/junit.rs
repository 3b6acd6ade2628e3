//! JUnit XML for CI: a suite for each shape, and a test for each case.

use std::io::{self, Write};

use itertools::Itertools;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::digest::{Marks, NOTHING_PAIRED, unfinished};
use super::table::heading;
use super::words::{legible, time};
use super::{full_name, rerun};
use crate::record::{Basis, Case, Report, Status, word};

type Xml<'a> = Writer<&'a mut dyn Write>;

enum TestOutcome {
    Passed,
    Skipped(String),
    Failed { kind: String, reason: String },
}

fn outcome(report: &Report, case: &Case) -> TestOutcome {
    let regression = case.change.as_ref().filter(|change| change.judgement.is_regression());
    match (case.status(), case.failure(), regression) {
        (Status::Skipped, Some(skip), _) => TestOutcome::Skipped(skip.reason.clone()),
        (status, Some(failure), _) => TestOutcome::Failed { kind: word(status), reason: failure.reason.clone() },
        (Status::Pending | Status::Planned, ..) => {
            TestOutcome::Skipped(format!("not run: the sweep {}", unfinished(report).unwrap_or("is only a plan")))
        }
        (.., Some(change)) => {
            let rival = if change.basis == Basis::Base { "its base" } else { "the baseline" };
            let slower = change.speedup.map(|speedup| format!("slower than {rival}: {:.3}× its speed", speedup.median));
            let reason = slower.or(change.note.clone()).unwrap_or_default()
                + if change.is_unconfirmed() { ", unconfirmed" } else { "" };
            TestOutcome::Failed { kind: word(change.judgement), reason }
        }
        (.., None) => TestOutcome::Passed,
    }
}

impl TestOutcome {
    fn write(&self, xml: &mut Xml<'_>, rerun: impl FnOnce() -> Option<String>) -> io::Result<()> {
        let headline = |reason: &str| legible(reason.lines().next().unwrap_or_default());
        match self {
            Self::Passed => Ok(()),
            Self::Skipped(reason) => {
                xml.create_element("skipped").with_attribute(("message", &*headline(reason))).write_empty().map(drop)
            }
            Self::Failed { kind, reason } => {
                let again = rerun().map(|command| format!("\n\nTo run it again: {command}"));
                let text = legible(&format!("{}{}", reason.trim_end(), again.unwrap_or_default()));
                let failure = xml.create_element("failure").with_attribute(("type", kind.as_str()));
                failure
                    .with_attribute(("message", &*headline(reason)))
                    .write_text_content(BytesText::new(&text))
                    .map(drop)
            }
        }
    }
}

#[derive(Default)]
struct Counts {
    tests: usize,
    failures: usize,
    skipped: usize,
}

impl Counts {
    fn with(mut self, outcome: &TestOutcome) -> Self {
        self.tests += 1;
        self.skipped += usize::from(matches!(outcome, TestOutcome::Skipped(_)));
        self.failures += usize::from(matches!(outcome, TestOutcome::Failed { .. }));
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

/// The gate's own tests: a failure if nothing was paired, and a skip for each case that only the baseline has.
fn gate_tests(report: &Report, paired: usize) -> impl Iterator<Item = io::Result<(String, TestOutcome)>> {
    let failure = || ("gate".into(), TestOutcome::Failed { kind: "unpaired".into(), reason: NOTHING_PAIRED.into() });
    let missing = report.missing().map_ok(|case| {
        (format!("{}  {}", full_name(&case), heading(&case)), TestOutcome::Skipped("only the baseline has it".into()))
    });
    (report.baseline.is_some() && paired == 0).then(failure).map(Ok).into_iter().chain(missing)
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let count = |counts: Counts, case: &Case| counts.with(&outcome(report, case));
    let totals = report.cases().fold_ok(Counts::default(), |counts, case| count(counts, &case))?;
    let paired = report.tally()?.changes.paired;
    let with_gate =
        |counts: Counts| gate_tests(report, paired).fold_ok(counts, |counts, (_, outcome)| counts.with(&outcome));

    let state = unfinished(report).map(|state| format!(" (the sweep {state})")).unwrap_or_default();
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    with_gate(totals)?.enclose(&mut xml, "testsuites", &format!("{}{state}", report.sweep.name), |xml| {
        for contest in report.contests() {
            let contest = contest?;
            let name = contest.first().map(heading).unwrap_or_default();
            contest.iter().fold(Counts::default(), count).enclose(xml, "testsuite", &name, |xml| {
                contest.iter().try_for_each(|case| test(xml, report, &name, case))
            })?;
        }
        if gate_tests(report, paired).next().is_none() {
            return Ok(());
        }
        with_gate(Counts::default())?.enclose(xml, "testsuite", "baseline", |xml| {
            gate_tests(report, paired).try_for_each(|test| {
                let (name, outcome) = test?;
                let element = xml.create_element("testcase").with_attribute(("classname", "baseline"));
                let element = element.with_attribute(("name", &*legible(&name)));
                element.write_inner_content(|xml| outcome.write(xml, || None)).map(drop)
            })
        })
    })?;
    writeln!(xml.get_mut())
}

/// Writes one case as a test. CI servers tell tests apart by class and name, so those two identify the case.
fn test(xml: &mut Xml<'_>, report: &Report, class: &str, case: &Case) -> io::Result<()> {
    let seconds = case.estimate().map(|estimate| format!("{:.9}", estimate.median / 1e6));
    let names = [("classname", legible(class)), ("name", legible(&full_name(case)))];
    let element = xml.create_element("testcase").with_attributes(names.iter().map(|(key, name)| (*key, &**name)));
    let element = element.with_attributes(seconds.as_deref().map(|seconds| ("time", seconds)));
    let written = element.write_inner_content(|xml| {
        outcome(report, case).write(xml, || rerun::command(report, case))?;
        let Some(estimate) = case.estimate() else { return Ok(()) };
        let notes = [Some(time(estimate.median)), case.is_best().then(|| "winner".into()), case.judgement().map(word)];
        let text = notes
            .into_iter()
            .flatten()
            .chain(Marks::of(case).words().map(str::to_owned))
            .chain(case.warnings().iter().cloned())
            .join(", ");
        xml.create_element("system-out").write_text_content(BytesText::new(&legible(&text))).map(drop)
    });
    written.map(drop)
}
