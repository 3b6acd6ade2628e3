//! The text of one cell as a number, a flag or a type.

use hipsweep_kernels::model::dtype::DType;
use hipsweep_kernels::model::value::Value;
use itertools::Itertools;

/// Whether `text` and `name` differ only in letter case, spaces and punctuation.
pub fn is_named(text: &str, name: &str) -> bool {
    let [ours, theirs] =
        [text, name].map(|one| one.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase()));
    // BLAS's `d_type` is the type of the output D, and not a spelling of `dtype`.
    let is_of_d = |one: &str| ["d_type", "d-type", "d type"].iter().any(|of_d| one.trim().eq_ignore_ascii_case(of_d));
    ours.eq(theirs) && is_of_d(text) == is_of_d(name)
}

/// The bare digits of text that may have thousands separators, such as `5,120` or `5.120`.
fn ungrouped(text: &str) -> Option<String> {
    let groups = text.split([',', '.', ' ', '\'', '\u{a0}', '\u{202f}']).collect_vec();
    let has_digits =
        |group: &str, least| (least..=3).contains(&group.len()) && group.bytes().all(|b| b.is_ascii_digit());
    let (first, rest) = groups.split_first()?;
    let is_grouped =
        has_digits(first, 1) && *first != "0" && !rest.is_empty() && rest.iter().all(|group| has_digits(group, 3));
    is_grouped.then(|| groups.concat())
}

/// Whether `text` is a size, even one that is written ambiguously. `007` and `2024_01` are more likely names.
pub fn is_like_a_size(text: &str) -> bool {
    let is_code = text.contains('_') || (text.starts_with('0') && !["0", "0.0"].contains(&text));
    !is_code && (ungrouped(text).is_some() || numbers(text).is_ok_and(|sizes| sizes.iter().all(|size| *size >= 0)))
}

/// Parses `4096`, `4096.0` or `4.096e3`. The error continues a sentence that begins with `text`.
pub fn whole(text: &str) -> Result<i64, String> {
    if let Ok(number) = text.parse() {
        return Ok(number);
    }
    if let Some(digits) = ungrouped(text) {
        return Err(format!("could have a decimal mark or a thousands separator; write {digits} if that is meant"));
    }
    match text.parse() {
        Ok(Value::Int(number)) => Ok(number),
        Ok(Value::Float(number)) if number.fract() == 0.0 && number.abs() < 2f64.powi(53) => Ok(number as i64),
        Err(_) if !text.is_empty() => Err(format!("is too large; the limit is {}", i64::MAX)),
        _ => Err("is not a whole number".into()),
    }
}

/// Parses a list of sizes, such as `32x7x7`, `[32, 7, 7]` or `(32, 7, 7)`.
pub fn numbers(text: &str) -> Result<Vec<i64>, String> {
    let parts = match text.strip_prefix(['[', '(']).and_then(|inner| inner.strip_suffix([']', ')'])) {
        Some(inner) => inner.trim_end_matches(',').split(',').collect_vec(),
        None => text.split(['x', 'X', '×']).collect(),
    };
    parts.into_iter().map(|part| whole(part.trim())).try_collect()
}

/// Parses a count or a share of the calls, such as `120`, `0.25` or `25%`. The error is as `whole`'s.
pub fn weight(text: &str) -> Result<f64, String> {
    if ungrouped(text).is_some() {
        return whole(text).map(|count| count as f64);
    }
    let (number, scale) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent.trim(), 0.01));
    let weight = number.parse().ok().filter(|weight| (0.0..=1e18).contains(weight));
    weight.map(|weight: f64| weight * scale).ok_or_else(|| "is not a number from 0 to 1e18".into())
}

pub fn flag(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" | "1.0" => Some(true),
        "false" | "no" | "off" | "0" | "0.0" => Some(false),
        _ => None,
    }
}

/// Normalizes a word, so that `torch.bfloat16`, `bf16_r` and `BFloat16` all become `bf16`.
pub fn word(text: &str) -> String {
    let lower = text.to_lowercase();
    let bare = ["torch.", "dtypes.", "np.", "numpy."].iter().find_map(|module| lower.strip_prefix(module));
    let bare = bare.unwrap_or(&lower);
    DType::canonical_spelling(bare.strip_suffix("_r").unwrap_or(bare)).into()
}

pub fn dtype(text: &str) -> Option<DType> {
    let word = word(text);
    DType::named(if word == "single" { "fp32" } else { &word })
}

/// Whether two spellings are one value.
pub fn is_same(a: &str, b: &str) -> bool {
    const SYNONYMS: [(&str, &str); 6] = [
        ("inplace", "in"),
        ("ip", "in"),
        ("outofplace", "out"),
        ("notinplace", "out"),
        ("op", "out"),
        ("backward", "inverse"),
    ];
    fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
        a.is_some() && a == b
    }
    a.eq_ignore_ascii_case(b)
        || agree(dtype(a), dtype(b))
        || agree(flag(a), flag(b))
        || agree(a.parse::<f64>().ok(), b.parse().ok())
        || SYNONYMS.iter().any(|(other, own)| *own == b && is_named(a, other))
}
