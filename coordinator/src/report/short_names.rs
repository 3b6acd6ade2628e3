//! Shortens names that are lists of `key=value`, by saying once what all of them share.

use std::collections::HashSet;

use hipsweep_kernels::model::terminal::on_one_line;
use hipsweep_kernels::model::value::is_identifier;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::words::clipped;

#[derive(Default)]
pub struct ShortNames {
    /// The first name's items, each with whether all the others have it too.
    first: Option<IndexMap<String, bool>>,
    /// The keys of the items that some name lacks. A word with no key, such as a row's own name, has the empty one.
    differing: IndexSet<String>,
}

fn key_and_value(item: &str) -> (&str, &str) {
    item.split_once('=').filter(|(key, _)| is_identifier(&key.replace('-', "_"))).unwrap_or(("", item))
}

/// Splits a name at the commas that begin a `key=value`, since a value may have commas of its own.
fn items(name: &str) -> Vec<String> {
    let name = on_one_line(name);
    let pieces = name.split(',').collect_vec();
    pieces.chunk_by(|_, next| key_and_value(next).0.is_empty()).map(|item| item.join(",")).collect()
}

impl ShortNames {
    pub fn of<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Self {
        let mut short = Self::default();
        names.into_iter().for_each(|name| short.add(name.as_ref()));
        short
    }

    pub fn add(&mut self, name: &str) {
        let own: IndexSet<String> = items(name).into_iter().collect();
        let first = self.first.get_or_insert_with(|| own.iter().map(|item| (item.clone(), true)).collect());
        first.iter_mut().for_each(|(item, is_shared)| *is_shared &= own.contains(item));
        let lacked = first.keys().chain(&own).filter(|item| first.get(*item) != Some(&true));
        self.differing.extend(lacked.map(|item| key_and_value(item).0.to_owned()));
    }

    /// A lone name shares nothing, since nothing would be left of it.
    fn is_shared(&self, item: &str) -> bool {
        !self.differing.is_empty() && self.first.as_ref().is_some_and(|first| first.get(item) == Some(&true))
    }

    fn first_items(&self) -> impl Iterator<Item = &str> {
        self.first.iter().flat_map(IndexMap::keys).map(String::as_str)
    }

    pub fn shared(&self) -> Option<String> {
        Some(self.first_items().filter(|item| self.is_shared(item)).join(",")).filter(|shared| !shared.is_empty())
    }

    /// The keys that differ, in the order in which the names have them.
    fn keys(&self) -> IndexSet<&str> {
        let of_first = self.first_items().filter(|item| !self.is_shared(item)).map(|item| key_and_value(item).0);
        of_first.chain(self.differing.iter().map(String::as_str)).sorted_by_key(|key| !key.is_empty()).collect()
    }

    /// The name without what all share. It need not be one of the names that were given.
    pub fn short(&self, name: &str) -> String {
        let all = items(name);
        let own = all.iter().filter(|item| !self.is_shared(item)).join(",");
        if own.is_empty() { all.join(",") } else { own }
    }

    /// A column's title for each key that differs. `keyless` is the title of the words that have no key.
    pub fn titles<'a>(&'a self, keyless: &'a str) -> impl Iterator<Item = String> {
        self.keys().into_iter().map(move |key| if key.is_empty() { keyless } else { key }.into())
    }

    /// The name's cell under each title. One that fits no column, such as a yardstick's, goes whole into the first.
    pub fn cells(&self, name: &str) -> Vec<String> {
        let keys = self.keys();
        let mut cells = vec![String::new(); keys.len()];
        for item in items(name).iter().filter(|item| !self.is_shared(item)) {
            let (key, value) = key_and_value(item);
            let (column, text) = keys.get_index_of(key).map_or((0, &**item), |column| (column, value));
            if let Some(cell) = cells.get_mut(column) {
                *cell = if cell.is_empty() { text.into() } else { format!("{cell},{item}") };
            }
        }
        cells
    }

    /// Labels of at most `max_chars` that tell the names apart, and the keys of their values if they have only values.
    pub fn labels(&self, names: &[String], max_chars: usize) -> (Vec<String>, Option<String>) {
        let fit = |labels: &[String]| labels.iter().all(|label| label.chars().count() <= max_chars);
        let short = names.iter().map(|name| self.short(name)).collect_vec();
        if fit(&short) {
            return (short, None);
        }
        let mut rows = names.iter().map(|name| self.cells(name)).collect_vec();
        let joined = |rows: &[Vec<String>]| rows.iter().map(|cells| cells.join(",")).collect_vec();
        if !fit(&joined(&rows)) {
            (0..self.keys().len())
                .for_each(|column| cut_shared_ends(rows.iter_mut().map(|cells| &mut cells[column]).collect()));
        }
        let mut labels = joined(&rows).iter().map(|label| clipped(label, max_chars)).collect_vec();
        let repeated: HashSet<String> = labels.iter().duplicates().cloned().collect();
        for (label, number) in labels.iter_mut().zip(1..).filter(|(label, _)| repeated.contains(*label)) {
            *label = format!("{} #{number}", clipped(label, max_chars.saturating_sub(4)));
        }
        (labels, self.keys().iter().any(|key| !key.is_empty()).then(|| self.titles("name").join(",")))
    }
}

/// Cuts long words down to the part in which they differ, with a few characters on each side of it.
fn cut_shared_ends(words: Vec<&mut String>) {
    const CONTEXT: usize = 4;
    let chars = words.iter().map(|word| word.chars().collect_vec()).collect_vec();
    let shortest = chars.iter().map(Vec::len).min().unwrap_or(0);
    let head = (0..shortest).take_while(|at| chars.iter().map(|word| word[*at]).all_equal()).count();
    let tail =
        (1..=shortest - head).take_while(|at| chars.iter().map(|word| word[word.len() - at]).all_equal()).count();
    let [head, tail] = [head, tail].map(|count| count.saturating_sub(CONTEXT));
    for (word, chars) in words.into_iter().zip(&chars) {
        let [before, after] = [head, tail].map(|cut| (cut > 0).then_some(&'…'));
        *word = before.into_iter().chain(&chars[head..chars.len() - tail]).chain(after).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn different_names_keep_different_cells_and_labels() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (keys, stem) = (random.usize(1..12), "w".repeat(random.usize(..80)));
            let mut name = || {
                let own = random.bool().then(|| format!("{stem}{}{stem}", random.u8(..3)));
                own.into_iter().chain((0..keys).map(|key| format!("key_{key}={}", random.usize(..=key % 3)))).join(",")
            };
            let names = (0..8).map(|_| name()).unique().collect_vec();
            let (short, max_chars) = (ShortNames::of(&names), random.usize(12..70));
            let (labels, _) = short.labels(&names, max_chars);
            assert!(names.iter().map(|name| short.cells(name)).all_unique(), "{names:?}");
            assert!(
                labels.iter().all_unique() && labels.iter().all(|label| label.chars().count() <= max_chars),
                "{labels:?}"
            );
        }
    }

    #[test]
    fn words_that_differ_only_in_the_middle_keep_their_middles() {
        let names = ["alpha", "beta"].map(|middle| format!("{0}_{middle}_{0},K=32", "x".repeat(60)));
        let short = ShortNames::of(&names);
        assert_eq!(short.shared().as_deref(), Some("K=32"));
        assert_eq!(short.labels(&names, 40).0, ["…xxx_alpha_xx…", "…xxx_beta_xx…"]);
    }
}
