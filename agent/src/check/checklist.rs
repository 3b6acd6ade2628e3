//! Findings, and the plain text in which they are printed.

use std::io::Write;

use hipsweep_kernels::model::terminal::printable;

/// The most lines printed for one finding. A compiler's log can have thousands, and the cause is at the top.
const MAX_LINES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Ok,
    /// A fact that is neither good nor bad.
    Note,
    Warn,
    /// A problem that makes the machine unusable.
    Fail,
}

#[derive(Debug)]
pub struct CheckItem {
    pub level: Level,
    pub subject: String,
    pub text: String,
    pub fix: Option<String>,
}

impl Level {
    pub fn of(self, subject: impl Into<String>, text: impl Into<String>) -> CheckItem {
        CheckItem { level: self, subject: subject.into(), text: text.into(), fix: None }
    }
}

impl CheckItem {
    /// Attaches a fix to a warning or a failure. Findings of lower levels need none, so it is dropped.
    pub fn fixed_by(self, fix: impl Into<String>) -> Self {
        Self { fix: (self.level > Level::Note).then(|| fix.into()), ..self }
    }

    pub fn is_failure(&self) -> bool {
        self.level == Level::Fail
    }
}

#[derive(Default)]
pub struct Checklist {
    pub failures: usize,
}

impl Checklist {
    /// Prints a titled group of findings, unless it is empty.
    pub fn section(&mut self, title: &str, findings: impl IntoIterator<Item = CheckItem>) {
        let mut lines = Vec::new();
        for finding in findings {
            self.failures += usize::from(finding.is_failure());
            let CheckItem { level, subject, text, fix } = finding;
            let mark = match level {
                Level::Ok => "ok",
                Level::Note => "",
                Level::Warn => "WARN",
                Level::Fail => "FAIL",
            };
            let mut text_lines = text.lines().take(MAX_LINES);
            lines.push(format!("  {mark:4}  {subject:13} {}", text_lines.next().unwrap_or_default()));
            let rest = text_lines.map(str::to_owned).chain(fix.map(|fix| format!("fix: {fix}")));
            lines.extend(rest.map(|line| format!("{:22}{line}", "")));
        }
        if !lines.is_empty() {
            print(&format!("{title}\n{}\n", lines.join("\n")));
        }
    }
}

pub fn print(text: &str) {
    // If stdout is closed, the exit status still gives the result.
    writeln!(std::io::stdout(), "{}", printable(text)).ok();
}
