//! CSV, TSV and the like. The header is the first line that names the kernel's sizes, and its separator is the file's.

use hipsweep_kernels::model::error::{InputError, Result};
use itertools::Itertools;

use super::cells::{self, is_named};
use super::lines::{is_comment, is_decoration, uncommented};
use super::reader::ShapeReader;
use super::target::Target;

/// A space stands for any run of white space, and comes last because a title has spaces too.
const SEPARATORS: [u8; 5] = *b",\t;| ";

/// How far down a header may be, in lines that are not blank.
const MAX_PREAMBLE: usize = 200;
const MAX_HEADER_BYTES: usize = 16 << 10;

const TOTALS: [&str; 4] = ["total", "totals", "subtotal", "grand total"];

pub struct Header<'a> {
    pub line: usize,
    text: &'a str,
    separator: u8,
}

impl<'a> Header<'a> {
    fn cells(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let separator = char::from(self.separator);
        let cells = self.text.split(move |c: char| c == separator || (separator == ' ' && c.is_whitespace()));
        cells.map(name).filter(|cell| !cell.is_empty())
    }

    /// The required keys that this header does not name, or `None` if it names no key at all.
    fn lacks<'t>(&self, target: &'t Target<'_>) -> Option<Vec<&'t str>> {
        let columns = self.cells().filter_map(|cell| target.column(cell));
        let keys = columns.filter_map(|column| match column.concept.map(|concept| concept.name()) {
            Some("lengthx") if column.key.is_none() => target.key("length"),
            _ => column.key,
        });
        let named = keys.map(|key| &key.name).collect_vec();
        let missing = target.keys.iter().filter(|key| key.is_required && !named.contains(&&key.name));
        (!named.is_empty()).then(|| missing.map(|key| key.name.as_str()).collect())
    }
}

/// Strips the markup from a header's cell: rocFFT's header is a comment, and Markdown's is often bold.
fn name(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || ['"', '#', '*', '`'].contains(&c))
}

fn candidates(text: &str) -> impl Iterator<Item = Header<'_>> {
    let lines = (1..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty()).take(MAX_PREAMBLE);
    let lines = lines.filter(|(_, text)| text.len() <= MAX_HEADER_BYTES);
    SEPARATORS
        .into_iter()
        .flat_map(move |separator| lines.clone().map(move |(line, text)| Header { line, text, separator }))
}

pub fn find_header<'a>(text: &'a str, target: &Target<'_>) -> Option<Header<'a>> {
    let fitting = candidates(text).filter(|header| header.lacks(target).is_some_and(|missing| missing.is_empty()));
    let lines = text.lines().take(16 * MAX_PREAMBLE).collect_vec();
    // A title can name the sizes too, as in `Shapes by M, N, K`, but no numbers come straight after it.
    let next_row = |header: &Header<'a>| {
        let next = lines.iter().skip(header.line).find(|line| !is_decoration(line) && !is_comment(line));
        next.map(|text| Header { text, ..*header })
    };
    let heads_numbers = |header: &Header<'a>| next_row(header).is_none_or(|row| numbers_in(&row) > 0);
    // Prose has spaces too, so a line split at spaces is a header only if the row below it fits.
    let fits_below =
        |header: &Header<'a>| next_row(header).is_some_and(|row| row.cells().count() == header.cells().count());
    let fitting = fitting.filter(|header| header.separator != b' ' || (heads_numbers(header) && fits_below(header)));
    fitting.min_by_key(|header| (!heads_numbers(header), header.separator == b' ', is_comment(header.text)))
}

fn numbers_in(line: &Header<'_>) -> usize {
    line.cells().filter(|cell| cells::numbers(cell).is_ok()).count()
}

/// The error for a list with no header. It names the line that comes nearest to being one.
pub fn missing_header(text: &str, reader: &ShapeReader<'_>) -> InputError {
    let target = reader.target;
    let sizes = target.what_it_takes();
    let near = candidates(text).filter_map(|header| Some((header.lacks(target)?, header.line)));
    match near.filter(|(missing, _)| !missing.is_empty()).min_by_key(|(missing, _)| missing.len()) {
        Some((missing, line)) => {
            reader.place(line).error(format!("the header has no `{}`; {sizes}", missing.join("` or `")))
        }
        None if text.trim().is_empty() => reader.place(1).error("the file is empty"),
        None if text.contains('\0') => reader.place(1).error("this is not text; save it as CSV, in UTF-8"),
        None => reader.place(1).error(format!("no line is a header that names the sizes; {sizes}")),
    }
}

pub fn read(header: &Header<'_>, text: &str, reader: &mut ShapeReader<'_>) -> Result<()> {
    let sizes = reader.target.sizes().count().max(1);
    let width = header.cells().count();
    let is_row = |text: &str| {
        let line = Header { text, ..*header };
        !is_comment(text) && numbers_in(&line) >= sizes && line.cells().count() + 1 >= width
    };
    let mut lines = (1..).zip(text.lines());
    let above = lines.by_ref().take(header.line - 1).filter(|(_, text)| is_row(text)).last();
    if let Some((line, _)) = above.filter(|(_, text)| Header { text, ..*header }.cells().count() == width) {
        return Err(reader.place(line).error(format!("this row is above the header, on line {}", header.line)));
    }
    let comments = lines.clone().filter(|(_, text)| is_comment(text) && is_row(uncommented(text)));
    reader.note_comments(comments.map(|(line, _)| line));
    // Every line keeps its place, and holds a cell, so that the parser's count of lines is the file's.
    let body = lines.map(|(line, text)| match text {
        _ if line != header.line && (is_comment(text) || is_decoration(text)) => " ".into(),
        _ if header.separator == b' ' => text.trim_start_matches('#').split_whitespace().join(" "),
        _ => text.to_owned(),
    });
    let body = unpadded(&body.collect_vec().join("\n"), header.separator.into());
    let mut format = csv::ReaderBuilder::new();
    let records = format.delimiter(header.separator).has_headers(false).flexible(true).from_reader(body.as_bytes());
    let mut names: Vec<String> = Vec::new();
    // The indices of the columns that give keys. A row that ends early has those cells empty.
    let mut keyed = Vec::new();
    for record in records.into_records() {
        let record = record.map_err(|why| reader.place(header.line).error(why))?;
        let line = header.line + record.position().map_or(0, |at| at.line() as usize - 1);
        let mut cells = record.iter().map(|cell| cell.trim().trim_matches('"')).collect_vec();
        while cells.pop_if(|last| last.is_empty()).is_some() {}
        let fault = if cells.iter().flat_map(|cell| cell.lines().skip(1)).any(is_row) {
            "a quote that opens here is not closed, and takes in the rows below".into()
        } else if names.is_empty() {
            names = cells.into_iter().map(|cell| name(cell).into()).collect();
            let keys =
                names.iter().enumerate().filter_map(|(at, name)| Some((at, &reader.target.column(name)?.key?.name)));
            keyed = keys.unique_by(|(_, key)| *key).map(|(at, _)| at).collect();
            continue;
        } else if cells.is_empty() || is_header_again(&cells, &names) {
            continue;
        } else if cells.len() > names.len() {
            let counts = format!("this row has {} cells, and the header has {}", cells.len(), names.len());
            format!("{counts}; a value with the separator in it needs quotes")
        } else if cells.iter().any(|cell| TOTALS.iter().any(|total| is_named(cell, total))) {
            "this row is a spreadsheet's total, and not a shape; remove it".into()
        } else {
            let empty = keyed.iter().filter(|at| **at >= cells.len()).map(|at| (names[*at].as_str(), ""));
            reader.add(line, names.iter().map(String::as_str).zip(cells.iter().copied()).chain(empty))?;
            continue;
        };
        return Err(reader.place(line).error(fault));
    }
    Ok(())
}

/// Drops the spaces before a quote that opens a cell, since the parser would take that quote for text.
fn unpadded(body: &str, separator: char) -> String {
    let (mut out, mut is_quoted, mut closed_at) = (String::with_capacity(body.len()), false, None);
    for c in body.chars() {
        if c == '"' && is_quoted {
            (is_quoted, closed_at) = (false, Some(out.len() + 1));
        } else if c == '"' {
            let bare = out.trim_end_matches(|c: char| c.is_whitespace() && c != separator && c != '\n');
            let opens = bare.is_empty() || bare.ends_with([separator, '\n']);
            is_quoted = opens || closed_at == Some(out.len());
            out.truncate(if opens { bare.len() } else { out.len() });
        }
        out.push(c);
    }
    out
}

/// Whether a row repeats the header, as happens in files that were joined end to end.
fn is_header_again(cells: &[&str], names: &[String]) -> bool {
    cells.len() == names.len() && cells.iter().zip(names).all(|(cell, name)| is_named(cell, name))
}
