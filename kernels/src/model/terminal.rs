//! Text that is bound for a terminal.

use std::io::Write;

/// Escapes the control characters in text from a user, a compiler or a peer, so that a terminal shows it as text.
pub fn printable(text: &str) -> String {
    let is_control =
        |c: char| c != '\n' && (c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'));
    let shown = |c: char| match c {
        '\t' => " ".into(),
        c if is_control(c) => c.escape_default().to_string(),
        c => c.to_string(),
    };
    if text.chars().any(is_control) { text.chars().map(shown).collect() } else { text.into() }
}

/// Makes text printable and puts it on one line, for a cell, a comment or a log entry.
pub fn on_one_line(text: &str) -> String {
    printable(text).replace('\n', " ")
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that has been closed.
pub fn print_stderr(text: &str) {
    writeln!(std::io::stderr(), "{}", printable(text)).ok();
}
