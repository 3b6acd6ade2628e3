//! The HTML report: one file with its data, script, styles and plots, that asks nothing of a network.

mod cases;
pub mod data;
pub mod history;
pub mod page;

use std::io::{self, Write};
use std::sync::LazyLock;

use super::digest::unfinished;
use crate::record::Report;
use page::Page;

pub static PAGE: LazyLock<Page> =
    LazyLock::new(|| Page::new(&[include_str!("web/standalone.js")], "form-action 'none'"));

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let state = unfinished(report).map(|state| format!(" ({state})")).unwrap_or_default();
    write!(out, "{}", PAGE.opening(&format!("{}{state} · hipsweep", report.sweep.name)))?;
    writeln!(out, "<noscript>This report needs JavaScript. --format markdown does not.</noscript>")?;
    write!(out, "<script type=\"application/json\" id=\"data\">")?;
    data::write(report, &mut ScriptSafeWriter(out))?;
    write!(out, "</script>\n{}", PAGE.closing())
}

/// Writes JSON with no `<`, so that none of its strings can end the element that holds it.
struct ScriptSafeWriter<'a>(&'a mut dyn Write);

impl Write for ScriptSafeWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let pieces = itertools::intersperse(bytes.split(|byte| *byte == b'<'), br"\u003c");
        pieces.into_iter().try_for_each(|piece| self.0.write_all(piece)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
