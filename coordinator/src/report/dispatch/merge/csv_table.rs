//! A CSV table, in which every byte outside the changed rows stays as it was.

use std::ops::Range;

use hipsweep_kernels::model::error::{Place, Result};
use itertools::Itertools;

use super::{TableFile, TableRow};

pub struct CsvTable {
    text: String,
    columns: Vec<String>,
    records: Vec<CsvRecord>,
}

struct CsvRecord {
    cells: Vec<String>,
    /// Where the record stands in the text, without its line end. A new record has no place.
    bytes: Option<Range<usize>>,
    is_changed: bool,
}

impl CsvTable {
    pub fn parse(text: &str, place: &Place) -> Result<Self> {
        let mut reader = csv::ReaderBuilder::new().flexible(true).from_reader(text.as_bytes());
        let columns =
            reader.headers().map_err(|why| place.error(why))?.iter().map(|name| name.trim().to_owned()).collect_vec();
        if columns.is_empty() {
            return Err(place.error("it has no header; use --out to write a new table"));
        }
        let (mut records, mut record, mut start) =
            (Vec::new(), csv::StringRecord::new(), reader.position().byte() as usize);
        while reader.read_record(&mut record).map_err(|why| place.error(why))? {
            let end = reader.position().byte() as usize;
            let written = text.get(start..end).unwrap_or_default().trim_start_matches(['\r', '\n']);
            let bytes = end - written.len()..end - written.len() + written.trim_end_matches(['\r', '\n']).len();
            if written.matches('"').count() % 2 == 1 && record.iter().any(|cell| cell.contains('\n')) {
                return Err(place
                    .at(1 + text[..bytes.start].matches('\n').count())
                    .error("a quote opens here, and is not closed"));
            }
            records.push(CsvRecord {
                cells: record.iter().map(String::from).collect(),
                bytes: Some(bytes),
                is_changed: false,
            });
            start = end;
        }
        Ok(Self { text: text.into(), columns, records })
    }
}

impl CsvRecord {
    fn line(&self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let bytes = writer.write_record(&self.cells).ok().and_then(|()| writer.into_inner().ok());
        String::from_utf8_lossy(&bytes.unwrap_or_default()).trim_end_matches('\n').into()
    }
}

impl TableFile for CsvTable {
    fn columns(&self) -> &[String] {
        &self.columns
    }

    fn rows(&self) -> Vec<TableRow> {
        let cells = |record: &CsvRecord| {
            self.columns.iter().cloned().zip(record.cells.iter().map(|cell| cell.as_str().into())).collect()
        };
        self.records.iter().map(|record| TableRow { label: None, cells: cells(record) }).collect()
    }

    fn put(&mut self, index: Option<usize>, row: TableRow) {
        let index = index.unwrap_or_else(|| {
            self.records.push(CsvRecord { cells: Vec::new(), bytes: None, is_changed: true });
            self.records.len() - 1
        });
        let record = &mut self.records[index];
        record.cells.resize(self.columns.len().max(record.cells.len()), String::new());
        for (cell, column) in record.cells.iter_mut().zip(&self.columns) {
            row.cells.get(column).and_then(|value| value.as_str()).into_iter().for_each(|text| *cell = text.into());
        }
        record.is_changed = true;
    }

    fn text(&self) -> String {
        let line_end = ["\r\n", "\n", "\r"].into_iter().find(|end| self.text.contains(end)).unwrap_or("\n");
        let (mut text, mut copied) = (String::new(), 0);
        for record in self.records.iter().filter(|record| record.is_changed) {
            let bytes = record.bytes.clone().unwrap_or(self.text.len()..self.text.len());
            text += &self.text[copied..bytes.start];
            copied = bytes.end;
            if record.bytes.is_some() {
                text += &record.line();
            } else {
                text +=
                    &format!("{}{}{line_end}", if text.ends_with(['\r', '\n']) { "" } else { line_end }, record.line());
            }
        }
        text + &self.text[copied..]
    }
}
