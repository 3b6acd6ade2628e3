//! `sweep quick` is a new user's first command, so it ends by showing that there is more than the table.

use std::path::Path;

use hipsweep_kernels::terminal::complain;

use super::output::save;
use crate::record::Report;
use crate::report::{Format, html};

/// A failure changes nothing about the sweep, and so not its exit status.
pub fn offer(report: &Report, state: &Path) {
    let Some(id) = report.sweep.id.as_ref().filter(|_| report.sweep.name == "quick") else { return };
    let path = state.join(format!("quick-{id}.html"));
    let path = std::path::absolute(&path).unwrap_or(path);
    complain(&match save(&|_, out| html::write(report, out), Format::Html, &path) {
        Ok(()) => format!("HTML report: {}", path.display()),
        Err(why) => format!("cannot write {}: {why}", path.display()),
    });
}
