//! Reads rocfft-perf's `.dat` files, and the tables of rocFFT's `measurePerformance.py`.

use std::path::Path;
use std::sync::Arc;

use hipsweep_kernels::model::error::{Place, Result};
use hipsweep_kernels::model::outcome::{CaseResult, Facts, FailureKind, Measurement, Outcome};
use hipsweep_kernels::model::samples::Samples;
use hipsweep_kernels::model::value::{Row, Shape, Value, Variant, is_identifier};
use hipsweep_kernels::workload::fft::Fft;
use indexmap::IndexMap;
use itertools::Itertools;

use super::KINDS;
use crate::record::{BenchName, Case, Progress, Round, StoredResult, TaggedShape};

/// The lowest usable rate, in units of its last digit. Rounding leaves a lower rate uncertain by more than 2.5%.
const LEAST_RATE: f64 = 20.0;

/// The transforms read so far, by token and device. Both tools append to their files, so the last row wins.
#[derive(Default)]
pub struct Transforms(IndexMap<(String, String), (Shape, Outcome, f64)>);

type Parsed<T> = std::result::Result<T, String>;

/// Splits a line into cells, and drops the empty ones at its end.
fn cells(line: &str) -> Vec<String> {
    let delimiter = [b';', b','].into_iter().find(|byte| line.as_bytes().contains(byte)).unwrap_or(b'\t');
    let mut reader = csv::ReaderBuilder::new().has_headers(false).delimiter(delimiter).from_reader(line.as_bytes());
    let record = reader.records().flatten().next().unwrap_or_default();
    let mut cells = record.iter().map(|cell| cell.trim().trim_matches('"').to_lowercase()).collect_vec();
    cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
    cells
}

fn number(what: &str, text: &str) -> Parsed<f64> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    number.ok_or_else(|| format!("{what} is `{text:.40}`; expected a number such as 0.25 or 1.2e+06"))
}

/// A table has at least three decimals, even where a spreadsheet has dropped their zeros.
fn has_enough_digits(gflops: f64, written: &str) -> bool {
    let digits = written.split('e').next().unwrap_or_default().replace('.', "");
    (gflops * 1e3).max(digits.parse().unwrap_or_default()) >= LEAST_RATE
}

impl Transforms {
    pub fn add(&mut self, path: &Path, text: &str, place: &Place) -> Result<()> {
        let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim).zip(1..);
        let is_row = |(line, _): &(&str, usize)| {
            line.chars().find(|c| *c == '#' || c.is_alphanumeric()).is_some_and(|c| c != '#')
        };
        let at = |line: usize| move |why| place.at(line).error(why);
        let Some((header, start)) = lines.clone().find(|(line, _)| line.to_lowercase().contains("lengthx")) else {
            return lines.filter(is_row).try_for_each(|(line, number)| self.add_trials(line).map_err(at(number)));
        };
        let names = cells(&header.replacen('#', "", 1));
        // A table has no column for the direction, so hipsweep puts complex inverses in tables of their own.
        let is_inverse = path.file_stem().is_some_and(|stem| stem.as_encoded_bytes().ends_with(b"_inverse"));
        lines
            .skip(start)
            .filter(is_row)
            .try_for_each(|(line, number)| self.add_table_row(&names, &cells(line), is_inverse).map_err(at(number)))
    }

    /// Parses a `.dat` row: a token, a count, and that many times in milliseconds.
    fn add_trials(&mut self, line: &str) -> Parsed<()> {
        let mut cells = line.split_whitespace().map(|cell| cell.trim_matches('"'));
        let token = cells.next().filter(|token| is_identifier(token));
        let (token, (fft, options)) = token
            .and_then(|token| Some((token, Fft::from_token(token)?)))
            .ok_or_else(|| format!("it does not begin with a rocFFT token and a tab; expected {KINDS}"))?;
        let count = number("the count of times", cells.next().unwrap_or_default())?;
        let times: Vec<f64> = cells.map(|cell| number("a time", cell)).try_collect()?;
        if times.len() as f64 != count {
            return Err(format!("the row says that it has {count} times, but has {}", times.len()));
        }
        let outcome = match Samples::keeping_usable(times.iter().map(|milliseconds| milliseconds * 1e3)) {
            Some(samples) => Outcome::Pass(Measurement::from_file(samples)),
            None => Outcome::Failed(FailureKind::Failed.because("rocfft-perf recorded no time")),
        };
        let mut shape = Shape::default();
        fft.settle(&mut shape);
        let words = fft.words().into_iter().chain([("options", options.as_str())]).filter(|(_, word)| !word.is_empty());
        words.for_each(|(key, word)| shape.set(key, Value::Word(word.into())));
        let token = if options.is_empty() { fft.token() } else { token.into() };
        self.0.insert((token, "rocfft-perf".into()), (shape, outcome, fft.flops()));
        Ok(())
    }

    fn add_table_row(&mut self, names: &[String], cells: &[String], is_inverse: bool) -> Parsed<()> {
        if cells == names {
            return Ok(());
        } else if cells.len() != names.len() {
            return Err(format!("the row has {} values, and the header {}", cells.len(), names.len()));
        }
        let cell = |name: &str| {
            let column = names.iter().position(|known| known == name);
            column.map(|column| cells[column].as_str()).ok_or_else(|| format!("the header has no `{name}`"))
        };
        let size = |name| cell(name)?.parse().map_err(|_| format!("{name} is not a whole number"));
        let choice = |name, choices: &[&str]| {
            let given = cell(name)?;
            let position = choices.iter().position(|choice| *choice == given);
            position.ok_or_else(|| format!("{name} is `{given:.40}`; expected one of {}", choices.join(", ")))
        };
        let mut lengths: Vec<i64> = ["lengthx", "lengthy", "lengthz"].into_iter().map(size).try_collect()?;
        lengths.truncate(lengths.iter().rposition(|length| *length != 1).map_or(1, |last| last + 1));
        // rocFFT's array types are, in order: complex, complex planar, real, Hermitian, Hermitian planar.
        let types = ["0", "1", "2", "3", "4"];
        let sides = [choice("inlay", &types)?, choice("outlay", &types)?];
        choice("place", &["in", "out"]).and(choice("precision", &["half", "single", "double"]))?;
        let words = [
            ("direction", if is_inverse || sides[1] == 2 { "inverse" } else { "forward" }),
            ("kind", if sides.contains(&2) { "real" } else { "complex" }),
            ("place", cell("place")?),
            ("precision", cell("precision")?),
            ("layout", if sides.contains(&1) || sides.contains(&4) { "planar" } else { "interleaved" }),
        ];
        let mut shape =
            Row(vec![("length".into(), Value::Tuple(lengths)), ("batch".into(), Value::Int(size("batch")?))]);
        words.into_iter().for_each(|(key, word)| shape.set(key, Value::Word(word.into())));

        let (fft, written) = (Fft::from_shape(&shape)?, cell("gflops")?);
        let gflops = number("GFLOPS", written)?;
        let time = Samples::keeping_usable([fft.flops() / gflops / 1e3]).filter(|_| has_enough_digits(gflops, written));
        let too_coarse =
            || Outcome::Failed(FailureKind::Skipped.because("its GFLOPS have too few digits to give a time"));
        let outcome = time.map_or_else(too_coarse, |time| Outcome::Pass(Measurement::from_file(time)));
        self.0.insert((fft.token(), format!("device {}", cell("device")?)), (shape, outcome, fft.flops()));
        Ok(())
    }

    pub fn into_cases(self) -> Vec<Case> {
        let name = Arc::new(BenchName { bench: "fft".into(), group: "fft".into(), kernel: "fft".into() });
        let variant = Arc::new(Variant { name: "default".into(), params: Row::default(), is_yardstick: false });
        let cases = self.0.into_iter().enumerate().map(|(contest, ((token, device), (shape, outcome, flops)))| {
            let shape = Arc::new(TaggedShape { shape, tags: Row(vec![("token".into(), Value::Word(token))]) });
            let best = matches!(outcome, Outcome::Pass(_));
            let result = CaseResult { outcome, facts: Facts { flops: Some(flops), ..Facts::default() } };
            let latest = Box::new(StoredResult { best, ..StoredResult::of(result, Round::Final) });
            let progress = Progress::Decided { device: Some(device.into()), latest };
            Case::new(contest, name.clone(), variant.clone(), shape, None, progress)
        });
        cases.collect()
    }
}
