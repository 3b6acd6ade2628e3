//! A text table with aligned columns. Empty columns are left out.

use comfy_table::{CellAlignment, Table, presets};
use hipsweep_kernels::model::terminal::on_one_line;
use itertools::Itertools;

pub struct TextTable {
    /// A title that starts with `>` marks a column of numbers.
    titles: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl TextTable {
    pub fn of_width(titles: Vec<String>, rows: Vec<Vec<String>>) -> Self {
        Self { titles, rows }
    }
    pub fn new<const N: usize>(titles: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Self {
        Self { titles: titles.map(str::to_owned).into(), rows: rows.into_iter().map(Vec::from).collect() }
    }
}

impl std::fmt::Display for TextTable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let used =
            (0..self.titles.len()).filter(|&column| self.rows.iter().any(|row| !row[column].is_empty())).collect_vec();
        let mut table = Table::new();
        table
            .load_preset(presets::NOTHING)
            .set_header(used.iter().map(|&column| self.titles[column].trim_start_matches('>')));
        table.add_rows(self.rows.iter().map(|row| used.iter().map(|&column| on_one_line(&row[column]))));
        for (column, &index) in table.column_iter_mut().zip(&used) {
            column.set_padding((2, 0));
            if self.titles[index].starts_with('>') {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        f.write_str(&table.trim_fmt())
    }
}
