//! A text table with aligned columns. Empty columns are left out.

use comfy_table::{CellAlignment, Table, presets};
use hipsweep_kernels::model::terminal::on_one_line;
use itertools::Itertools;
use textwrap::core::display_width;

use crate::report::words::wrapped;

const GAP: usize = 2;

/// A column of text is not wrapped to less than this.
const NARROWEST_TEXT: usize = 20;

#[derive(Clone)]
pub struct TextTable {
    columns: Vec<TextColumn>,
    /// The titles of the columns that may be left out for want of room, the first to go first.
    minor: Vec<&'static str>,
}

#[derive(Clone)]
struct TextColumn {
    title: String,
    is_numeric: bool,
    cells: Vec<String>,
    width: usize,
}

impl TextColumn {
    fn new(title: &str, cells: Vec<String>) -> Self {
        let (is_numeric, title) = (title.starts_with('>'), on_one_line(title.trim_start_matches('>')));
        let width = cells.iter().chain([&title]).map(|text| display_width(text)).max().unwrap_or(0);
        Self { title, is_numeric, cells, width }
    }

    /// Narrows the column as far as its cells allow, by giving its title more lines.
    fn fold_title(&mut self) {
        let words = self.title.split_inclusive([' ', '_']).map(str::trim_end);
        let least = self.cells.iter().map(String::as_str).chain(words).map(display_width).max().unwrap_or(0);
        if least + GAP < self.width {
            (self.width, self.title) = (least, wrapped(&self.title, least, &[' ', '_'], ""));
        }
    }
}

fn width_of<'a>(columns: impl IntoIterator<Item = &'a TextColumn>) -> usize {
    columns.into_iter().map(|column| GAP + column.width).sum()
}

impl TextTable {
    /// A title that starts with `>` marks a column of numbers.
    pub fn from_rows(titles: impl IntoIterator<Item = String>, rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let rows = rows.into_iter().collect_vec();
        let columns = titles
            .into_iter()
            .enumerate()
            .map(|(index, title)| TextColumn::new(&title, rows.iter().map(|row| on_one_line(&row[index])).collect()));
        Self {
            columns: columns.filter(|column| column.cells.iter().any(|cell| !cell.is_empty())).collect(),
            minor: Vec::new(),
        }
    }

    pub fn new<const N: usize>(titles: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Self {
        Self::from_rows(titles.map(String::from), rows.into_iter().map(Vec::from))
    }

    pub fn with_minor(self, minor: Vec<&'static str>) -> Self {
        Self { minor, ..self }
    }

    /// Whether the table fits once its last column is wrapped.
    fn fits(&self, width: usize) -> bool {
        self.columns
            .split_last()
            .is_none_or(|(last, others)| width_of(others) + GAP + last.width.min(NARROWEST_TEXT) <= width)
    }

    /// Leaves out minor columns until the table fits, and failing that folds its titles too.
    fn squeezed(&self, width: usize) -> Option<Self> {
        [false, true].into_iter().cartesian_product(0..=self.minor.len()).find_map(|(is_folded, dropped)| {
            let is_kept =
                |column: &&TextColumn| !(column.is_numeric && self.minor[..dropped].contains(&&*column.title));
            let mut table = Self { columns: self.columns.iter().filter(is_kept).cloned().collect(), minor: Vec::new() };
            table.columns.iter_mut().filter(|_| is_folded).for_each(TextColumn::fold_title);
            table.fits(width).then_some(table)
        })
    }

    /// A table that cannot be squeezed goes on below, with its figures apart from its names.
    pub fn within(mut self, width: usize) -> String {
        if let Some(table) = self.squeezed(width) {
            return table.with_last_wrapped(width).to_string();
        }
        let key = self.take_key(width / 4);
        let first_figure = self.columns.iter().position(|column| column.is_numeric);
        let fresh = Self { columns: vec![key], minor: self.minor };
        let mut parts = Vec::<Self>::new();
        for (index, column) in self.columns.into_iter().enumerate() {
            let longer = |part: &Self| Self {
                columns: [&part.columns[..], std::slice::from_ref(&column)].concat(),
                minor: part.minor.clone(),
            };
            match parts.last_mut().filter(|part| Some(index) != first_figure && longer(part).squeezed(width).is_some())
            {
                Some(part) => part.columns.push(column),
                None => parts.push(longer(&fresh)),
            }
        }
        parts.into_iter().map(|part| part.squeezed(width).unwrap_or(part).with_last_wrapped(width)).join("\n")
    }

    /// The column that each part of a table repeats: the first if it is short and tells the rows apart, or else their numbers.
    fn take_key(&mut self, most_width: usize) -> TextColumn {
        let first = &self.columns[0];
        if self.columns.len() > 1
            && (first.title == "#" || (first.width <= most_width && first.cells.iter().all_unique()))
        {
            return self.columns.remove(0);
        }
        TextColumn::new(">#", (1..=first.cells.len()).map(|number| number.to_string()).collect())
    }

    fn with_last_wrapped(mut self, width: usize) -> Self {
        if let Some((last, others)) = self.columns.split_last_mut() {
            let room = width.saturating_sub(width_of(&*others) + GAP).max(1);
            last.cells
                .iter_mut()
                .chain([&mut last.title])
                .for_each(|text| *text = wrapped(text, room, &[' ', ','], ""));
        }
        self
    }
}

impl std::fmt::Display for TextTable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (mut table, rows) = (Table::new(), self.columns.first().map_or(0, |column| column.cells.len()));
        table.load_preset(presets::NOTHING).set_header(self.columns.iter().map(|column| &column.title));
        table.add_rows((0..rows).map(|row| self.columns.iter().map(move |column| &column.cells[row])));
        for (shown, column) in table.column_iter_mut().zip(&self.columns) {
            shown.set_padding((GAP as u16, 0));
            if column.is_numeric {
                shown.set_cell_alignment(CellAlignment::Right);
            }
        }
        f.write_str(&table.trim_fmt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_fits_any_width_and_loses_no_character() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (columns, width) = (random.usize(1..25), random.usize(40..160));
            let titles = (0..columns).map(|_| "t_".repeat(random.usize(1..9))).collect_vec();
            let mut cell =
                |column: usize| ["x", "x, ", "x界"][column % 3].repeat(random.usize(1..=1 + column.pow(3) % 70));
            let rows = (0..4).map(|_| (0..columns).map(&mut cell).collect_vec()).collect_vec();
            let (count, text) =
                (rows.concat().concat().matches('x').count(), TextTable::from_rows(titles, rows).within(width));
            assert!(text.lines().all(|line| display_width(line) <= width), "{width}\n{text}");
            assert!(text.matches('x').count() >= count, "{text}");
        }
    }
}
