//! `sweep quick` is a new user's first command, so it ends by showing that there is more than the table.

use std::path::Path;

use hipsweep_kernels::model::terminal::print_stderr;

use super::output::{Render, save};
use crate::record::Sweep;
use crate::report::Format;
use crate::store::create_folder;

/// Writes the HTML report of a `quick` sweep. A failure to write it is reported, and does not change the exit status.
pub fn offer(sweep: &Sweep, state: &Path, render: Render<'_>) {
    let Some(id) = sweep.id.as_ref().filter(|_| sweep.name == "quick") else { return };
    // The id may have come from a server, so only its letters and digits go into the path.
    let path = state.join(format!("quick-{}.html", id.replace(|c: char| !c.is_ascii_alphanumeric(), "")));
    let path = std::path::absolute(&path).unwrap_or(path);
    print_stderr(&match create_folder(state).and_then(|()| Ok(save(render, Format::Html, &path)?)) {
        Ok(()) => format!("HTML report: {}", path.display()),
        Err(why) => format!("cannot write {}: {why:#}", path.display()),
    });
}
