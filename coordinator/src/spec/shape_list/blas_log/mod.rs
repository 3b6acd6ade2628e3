//! The logs of hipBLASLt and rocBLAS, with an application's own output mixed in. Memory grows only with the number of
//! different GEMMs, so a log may be of any length.

mod call;

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};

use hipsweep_kernels::model::error::Result;
use hipsweep_kernels::space::MAX_CASES;
use indexmap::IndexMap;
use itertools::Itertools;
use memchr::memmem::Finder;

use super::reader::ShapeReader;
use crate::record::large_count;
use call::{LoggedCall, ROW_SEPARATOR};

/// Each begins a call. The first two are commands, and the others are entries of a profile.
const MARKERS: [&str; 4] = ["hipblaslt-bench", "rocblas-bench", "rocblas_function:", "function: matmul"];
/// A file with no call this far in is not a log, and may never end.
const MOST_BYTES_BEFORE_A_CALL: u64 = 256 << 20;
/// Only the end of a longer line is looked at, since a call ends its line.
const MAX_LINE_BYTES: usize = 16 << 10;
/// Most lines repeat an earlier one, and up to this many are remembered so that they are parsed only once.
const REMEMBERED_LINES: usize = 8192;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Omission {
    NoGemm,
    CutShort,
    Comment,
}

#[derive(Clone, Copy)]
struct Occurrences {
    first_line: usize,
    calls: f64,
}

#[derive(Default)]
pub struct BlasLog {
    /// Each GEMM's cells, as `call` writes them.
    gemms: IndexMap<String, Occurrences>,
    omitted: IndexMap<Omission, Occurrences>,
}

struct LogScanner {
    log: BlasLog,
    finders: [Finder<'static>; MARKERS.len()],
    /// By a call's text, its GEMM's index and its count.
    remembered: HashMap<Vec<u8>, (usize, f64)>,
}

impl BlasLog {
    pub fn scan(file: impl Read) -> io::Result<Self> {
        let mut file = BufReader::with_capacity(64 << 10, encoding_rs_io::DecodeReaderBytes::new(file));
        let mut scanner =
            LogScanner { log: Self::default(), finders: MARKERS.map(Finder::new), remembered: HashMap::new() };
        let (mut line, mut number, mut first_number, mut bytes_read, mut last_end) = (Vec::new(), 1, 1, 0, 0);
        while bytes_read < MOST_BYTES_BEFORE_A_CALL || scanner.log.first_line().is_some() {
            let chunk = file.fill_buf()?;
            if chunk.is_empty() {
                scanner.add_line(first_number, &line, false)?;
                break;
            }
            let end = memchr::memchr2(b'\n', b'\r', chunk);
            line.extend_from_slice(&chunk[..end.unwrap_or(chunk.len())]);
            line.drain(..line.len().saturating_sub(MAX_LINE_BYTES));
            let (ending, used) = end.map_or((0, chunk.len()), |end| (chunk[end], end + 1));
            file.consume(used);
            bytes_read += used as u64;
            let is_second_half = (std::mem::replace(&mut last_end, ending), ending, used) == (b'\r', b'\n', 1);
            number += usize::from(ending == b'\n');
            if ending == 0 || is_second_half {
                first_number = if line.is_empty() { number } else { first_number };
            } else if line.trim_ascii_end().ends_with(b" \\") {
                line.truncate(line.trim_ascii_end().len() - 1);
            } else {
                scanner.add_line(first_number, &line, true)?;
                line.clear();
                first_number = number;
            }
        }
        Ok(scanner.log)
    }

    /// The line of the first call, or `None` if the file is no log.
    pub fn first_line(&self) -> Option<usize> {
        let omitted = self.omitted.iter().filter(|(why, _)| **why != Omission::Comment).map(|(_, seen)| seen);
        self.gemms.values().take(1).chain(omitted).map(|seen| seen.first_line).min()
    }

    pub fn read(&self, reader: &mut ShapeReader<'_>) -> Result<()> {
        let omitted = self.omitted.iter().map(|(why, Occurrences { first_line, calls })| {
            let which = match why {
                Omission::NoGemm => "that are no GEMM, or have a size of 0",
                Omission::CutShort => "that are cut short, or lack a size or a type",
                Omission::Comment => "in `#` comments",
            };
            format!("left out calls {which}: {}, from line {first_line}", large_count(*calls))
        });
        if let Some(line) = self.first_line().filter(|_| self.gemms.is_empty()) {
            return Err(reader.place(line).error(format!("the log has no whole GEMM; {}", omitted.format("; "))));
        }
        omitted.for_each(|note| reader.note(note));
        reader.note("BLAS's column-major calls are read as row-major, so its n is M and its m is N".into());
        self.gemms.iter().try_for_each(|(cells, seen)| {
            reader.add_weighted(seen.first_line, cells.split(ROW_SEPARATOR).tuples(), Some(seen.calls))
        })
    }
}

impl LogScanner {
    /// Processes that share a log can put several calls on one line.
    fn add_line(&mut self, number: usize, line: &[u8], is_ended: bool) -> io::Result<()> {
        let starts = self.finders.iter().flat_map(|finder| finder.find_iter(line)).sorted_unstable();
        for (start, end) in starts.chain([line.len()]).tuple_windows() {
            if line[..start].trim_ascii_start().strip_prefix(b"#").is_some_and(is_a_comment) {
                self.omit(Omission::Comment, number, 1.0);
            } else {
                self.add_call(number, &line[start..end], is_ended && end == line.len())?;
            }
        }
        Ok(())
    }

    fn add_call(&mut self, first_line: usize, text: &[u8], is_ended: bool) -> io::Result<()> {
        if let Some(&(index, calls)) = self.remembered.get(text).filter(|_| is_ended) {
            self.log.gemms[index].calls += calls;
            return Ok(());
        }
        let written = String::from_utf8_lossy(text);
        let Some(call) = LoggedCall::parse(&written) else { return Ok(()) };
        let calls = call.count();
        match call.as_row_major(is_ended) {
            Err(why) => self.omit(why, first_line, calls),
            Ok(_) if self.log.gemms.len() as u64 > MAX_CASES => {
                return Err(io::Error::other(
                    "it has over 1,000,000 different GEMMs, which is a sweep's limit of cases",
                ));
            }
            Ok(cells) => {
                let entry = self.log.gemms.entry(cells);
                if self.remembered.len() < REMEMBERED_LINES {
                    self.remembered.insert(text.into(), (entry.index(), calls));
                }
                entry.or_insert(Occurrences { first_line, calls: 0.0 }).calls += calls;
            }
        }
        Ok(())
    }

    fn omit(&mut self, why: Omission, first_line: usize, calls: f64) {
        self.log.omitted.entry(why).or_insert(Occurrences { first_line, calls: 0.0 }).calls += calls;
    }
}

/// Tells what follows the `#` of a call that was commented out from a prefix such as Docker's `#12 3.4`.
fn is_a_comment(before: &[u8]) -> bool {
    !before.first().is_some_and(u8::is_ascii_digit)
}
