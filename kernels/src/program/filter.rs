//! Filters output of any length down to its two ends and the matches of some patterns.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use serde::{Deserialize, Serialize};

use super::MAX_SAMPLES;

const HEAD_BYTES: usize = 2 << 10;
const TAIL_BYTES: usize = 6 << 10;

/// A longer line is searched in pieces, which overlap so that no match of ordinary length is cut.
const LINE_BYTES: usize = 1 << 20;
const OVERLAP_BYTES: usize = 4 << 10;

/// How much of its line is kept on each side of a match.
const CONTEXT_BYTES: usize = 120;
const KEPT_BYTES_A_PATTERN: usize = 4 << 20;

/// Matches ANSI colour codes, which are removed because one would join the word that follows it.
static COLOUR: LazyLock<Option<Regex>> = LazyLock::new(|| compile(r"\x1b\[[0-9;]*[A-Za-z]").ok());

/// Compiles a pattern over bytes, in which `^` and `$` match at the ends of each line.
pub fn compile(pattern: &str) -> Result<Regex, String> {
    let syntax = syntax::Config::new().unicode(false).utf8(false).multi_line(true).crlf(true);
    let built = Regex::builder().syntax(syntax).configure(Regex::config().utf8_empty(false)).build(pattern);
    built.map_err(|why| why.syntax_error().map_or_else(|| why.to_string(), ToString::to_string))
}

/// One match, with some of its line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Found {
    pub(super) text: Vec<u8>,
    pub(super) groups: Vec<Option<Range<usize>>>,
    pub(super) is_stderr: bool,
}

impl Found {
    pub fn line(&self) -> String {
        String::from_utf8_lossy(&self.text).trim().chars().take(3 * CONTEXT_BYTES).collect()
    }

    /// The text of a capture group, which is empty if the group took no part in the match.
    pub fn group(&self, index: usize) -> Cow<'_, str> {
        let range = self.groups.get(index).cloned().flatten().unwrap_or_default();
        String::from_utf8_lossy(self.text.get(range).unwrap_or_default().trim_ascii())
    }
}

/// What the output filter kept of a program's output.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FilteredOutput {
    pub text: String,
    matches: Vec<(String, Vec<Found>)>,
    /// The patterns that matched more than is kept.
    overflowed: Vec<String>,
}

impl FilteredOutput {
    pub fn matches(&self, pattern: &str) -> &[Found] {
        self.matches.iter().find(|(known, _)| known == pattern).map_or(&[], |(_, found)| found)
    }

    /// Fails if some matches of `pattern` were not kept. Call it where a dropped match could change the result.
    pub fn require_all(&self, pattern: &str, what: &str) -> Result<(), String> {
        if self.overflowed.iter().any(|known| known == pattern) {
            return Err(format!("it printed more {what} than the {} that can be read", self.matches(pattern).len()));
        }
        Ok(())
    }

    /// Appends the output's last lines to `what`, since that is where a program usually gives its reason.
    pub fn explain(&self, what: &str) -> String {
        let lines = self.text.lines().filter(|line| !line.trim().is_empty()).tail(6);
        std::iter::once(what.to_owned()).chain(lines.map(|line| line.chars().take(300).collect())).join("\n")
    }
}

#[derive(Clone)]
struct PatternMatches {
    pattern: String,
    regex: Regex,
    found: Vec<Found>,
    bytes: usize,
    has_overflowed: bool,
}

impl PatternMatches {
    fn is_full(&self) -> bool {
        self.found.len() >= MAX_SAMPLES || self.bytes >= KEPT_BYTES_A_PATTERN
    }

    /// Keeps the matches in `line` that begin before `limit`.
    fn search(&mut self, line: &[u8], limit: usize, is_stderr: bool) {
        for captures in self.regex.captures_iter(line) {
            let Some(whole) = captures.get_match().filter(|whole| whole.start() < limit) else { return };
            if self.is_full() {
                self.has_overflowed = true;
                return;
            }
            let from = whole.start().saturating_sub(CONTEXT_BYTES);
            let text = line[from..line.len().min(whole.end() + CONTEXT_BYTES)].to_vec();
            let groups = captures.iter().map(|span| span.map(|span| span.start - from..span.end - from)).collect();
            self.bytes += text.len();
            self.found.push(Found { text, groups, is_stderr });
        }
    }
}

#[derive(Clone)]
pub struct OutputFilter {
    searches: Vec<PatternMatches>,
    /// The unfinished lines of standard output and standard error.
    open_lines: [Vec<u8>; 2],
    head: Vec<u8>,
    tail: VecDeque<u8>,
    bytes: u64,
}

fn ends_line(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

impl OutputFilter {
    pub fn new(patterns: &[String]) -> Result<Self, String> {
        let search = |pattern: &String| {
            let (pattern, regex) = (pattern.clone(), compile(pattern)?);
            Ok::<_, String>(PatternMatches { pattern, regex, found: Vec::new(), bytes: 0, has_overflowed: false })
        };
        let searches = patterns.iter().unique().map(search).try_collect()?;
        Ok(Self { searches, open_lines: Default::default(), head: Vec::new(), tail: VecDeque::new(), bytes: 0 })
    }

    pub fn feed(&mut self, is_stderr: bool, chunk: &[u8]) {
        let (head, rest) = chunk.split_at(chunk.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(&rest[rest.len().saturating_sub(TAIL_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        self.bytes += chunk.len() as u64;
        if self.searches.is_empty() {
            return;
        }

        let mut open = std::mem::take(&mut self.open_lines[usize::from(is_stderr)]);
        let has_end = chunk.contains(&b'\n') || chunk.contains(&b'\r');
        let whole = if has_end { chunk.iter().rposition(ends_line).map(|end| open.len() + end + 1) } else { None };
        open.extend_from_slice(chunk);
        if let Some(whole) = whole {
            self.search(&open[..whole], 0, is_stderr);
            open.drain(..whole);
        }
        if open.len() > LINE_BYTES {
            open = without_colours(&open).into_owned();
            self.search(&open, OVERLAP_BYTES, is_stderr);
            open.drain(..open.len().saturating_sub(OVERLAP_BYTES));
        }
        self.open_lines[usize::from(is_stderr)] = open;
    }

    /// Searches `lines` for every pattern. Matches that begin in the last `overlap` bytes are left for the next search.
    fn search(&mut self, lines: &[u8], overlap: usize, is_stderr: bool) {
        let lines = without_colours(lines);
        for search in self.searches.iter_mut().filter(|search| !search.has_overflowed && search.regex.is_match(&*lines))
        {
            lines.split(ends_line).for_each(|line| search.search(line, line.len().saturating_sub(overlap), is_stderr));
        }
    }

    pub fn finish(mut self) -> FilteredOutput {
        std::mem::take(&mut self.open_lines)
            .iter()
            .zip([false, true])
            .for_each(|(line, is_stderr)| self.search(line, 0, is_stderr));
        let left_out = self.bytes - (self.head.len() + self.tail.len()) as u64;
        let gap = if left_out > 0 { format!("\n[{left_out} bytes left out]\n") } else { String::new() };
        let kept = [self.head, gap.into(), self.tail.into()].concat();
        let overflowed = self.searches.iter().filter(|search| search.has_overflowed);
        let overflowed = overflowed.map(|search| search.pattern.clone()).collect();
        let matches = self.searches.into_iter().map(|search| (search.pattern, search.found)).collect();
        FilteredOutput { text: String::from_utf8_lossy(&without_colours(&kept)).into(), matches, overflowed }
    }
}

fn without_colours(text: &[u8]) -> Cow<'_, [u8]> {
    let Some(colour) = COLOUR.as_ref().filter(|_| text.contains(&0x1b)) else { return text.into() };
    colour.split(text).map(|span| &text[span.range()]).collect_vec().concat().into()
}
