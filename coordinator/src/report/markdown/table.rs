//! Tables of bounded size. Users' text is written as code, which GitHub does not format, link or take for a mention.

use itertools::Itertools;

use crate::report::words::{clipped, legible};

pub const MAX_ROWS: usize = 30;

/// Six tables of this size fit in a comment on GitHub, which takes 65,536 characters.
const MAX_BYTES: usize = 8_500;
const MAX_CELL_CHARS: usize = 240;

pub fn code(text: &str) -> String {
    let text = clipped(&legible(text).replace('\n', " "), MAX_CELL_CHARS);
    // Renderers disagree on how these characters are escaped in a table's backticks, but all agree on entities.
    if text.contains(['`', '|', '\\', '<', '[']) {
        let entity = |c: char| match c.is_ascii_punctuation() && !"=,".contains(c) {
            true => format!("&#{};", u32::from(c)),
            false => c.to_string(),
        };
        return format!("<code>{}</code>", text.chars().map(entity).join(""));
    }
    if text.trim().is_empty() { String::new() } else { format!("`{text}`") }
}

/// Renders as many of `rows` as fit, out of `total`. A title that starts with `>` marks a column of numbers. Empty
/// columns are left out.
pub fn table<const N: usize>(titles: [&str; N], rows: impl IntoIterator<Item = [String; N]>, total: usize) -> String {
    let mut bytes = 0;
    let fits = |row: &[String; N]| {
        bytes += row.iter().map(|cell| cell.len() + 3).sum::<usize>();
        bytes <= MAX_BYTES
    };
    let rows = rows.into_iter().take(MAX_ROWS).take_while(fits).collect_vec();
    let used = (0..N).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect_vec();
    let line = |cells: [&str; N]| format!("| {} |", used.iter().map(|&column| cells[column]).join(" | "));
    let rule = titles.map(|title| if title.starts_with('>') { "--:" } else { "---" });
    let head = [line(titles.map(|title| title.trim_start_matches('>'))), line(rule)];
    let more = (total > rows.len()).then(|| format!("\n… and {} more; `--format html` has all.", total - rows.len()));
    head.into_iter().chain(rows.iter().map(|row| line(row.each_ref().map(String::as_str)))).chain(more).join("\n")
}
