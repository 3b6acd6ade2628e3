//! Reads the numbers that a pattern has captured.

use std::sync::LazyLock;

use regex_automata::meta::Regex;

use super::filter::{Found, compile};

/// Two patterns for a printed number: the first allows commas between its digits, and the second does not.
static WHOLE_NUMBER: LazyLock<[Option<Regex>; 2]> =
    LazyLock::new(|| ["[.,]", r"\."].map(|mark| compile(&format!(r"(?:\B-)?\d+(?:{mark}\d+)*(?:[eE][-+]?\d+)?")).ok()));

impl Found {
    /// Reads the numbers in a group of `pattern`. Where the group holds only part of a number, as `([\d.]+)` does of
    /// `1.2e+06`, the whole number is read. A comma between digits belongs to the number, unless the pattern has one
    /// right beside the group.
    pub(super) fn numbers(&self, group: usize, pattern: &str) -> Result<Vec<f64>, String> {
        let Some(caught) = self.groups.get(group).cloned().flatten() else { return Ok(Vec::new()) };
        let is_matched_comma = |at: &usize| {
            self.text.get(*at) == Some(&b',') && self.groups.iter().flatten().any(|group| group.contains(at))
        };
        let commas_part =
            pattern.contains(',') && [caught.start.wrapping_sub(1), caught.end].iter().any(is_matched_comma);
        let numbers = WHOLE_NUMBER[usize::from(commas_part)].iter().flat_map(|it| it.find_iter(&self.text));
        let touched = numbers.filter(|number| number.start() < caught.end && caught.start < number.end());
        let whole =
            touched.fold(caught.clone(), |all, number| all.start.min(number.start())..all.end.max(number.end()));
        let text = String::from_utf8_lossy(self.text.get(whole).unwrap_or_default());
        text.split_whitespace().map(|word| word.trim_end_matches(',')).map(|word| self.parse(word)).collect()
    }

    fn parse(&self, word: &str) -> Result<f64, String> {
        word.parse().map_err(|_| {
            let is_ambiguous = word.contains(',') && word.replace([',', '.'], "").parse::<f64>().is_ok();
            let why = match is_ambiguous {
                true => "is ambiguous, as a comma may mark decimals or thousands; set LC_ALL to \"C\" in `env`",
                false => "is not a number",
            };
            format!("the time `{word:.40}` {why}\n{}", self.line())
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::program::filter::OutputFilter;

    fn read(pattern: &str, text: &str) -> Result<Vec<f64>, String> {
        let mut filter = OutputFilter::new(&[pattern.into()]).unwrap();
        filter.feed(false, text.as_bytes());
        filter.finish().matches(pattern)[0].numbers(1, pattern)
    }

    const CARELESS: [&str; 4] = [r"([\d.]+) ms", r"took -?([\d.]+)", r".*(\d) ms", r"took (\S+)"];

    #[test]
    fn a_number_is_read_whole_whatever_part_of_it_is_caught() {
        for (text, value) in [("1.2e+06", 1.2e6), ("3E-2", 0.03), ("-1.5", -1.5), ("25", 25.0), ("0.125", 0.125)] {
            for pattern in CARELESS {
                assert_eq!(read(pattern, &format!("run-7 took {text} ms.")), Ok(vec![value]), "{pattern} on {text}");
            }
        }
        assert_eq!(read(r"run-(\d+)", "run-7"), Ok(vec![7.0]));
    }

    #[test]
    fn a_comma_in_a_number_is_refused_and_one_between_numbers_is_not() {
        for text in ["1,5", "1,234.5", "1.234,5"] {
            for pattern in CARELESS.into_iter().chain([r"([\d.]+) ms,", r"([\d.]{1,9}) ms"]) {
                assert!(
                    read(pattern, &format!("took {text} ms, 3 GB/s")).unwrap_err().contains("ambiguous"),
                    "{pattern}"
                );
            }
        }
        assert_eq!(read(r"^\d+,([\d.]+)", "128,2.5e1,7"), Ok(vec![25.0]));
        assert_eq!(read(r"times: (.*) ms", "times: 1, 2.5, 3 ms"), Ok(vec![1.0, 2.5, 3.0]));
    }
}
