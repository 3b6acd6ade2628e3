//! The filters that keep a user's text as text, in each language that a template may write.

use itertools::Itertools;
use minijinja::value::{Value, ValueKind};

use crate::report::csv::text_cell;

/// C++'s keywords, and the names that its headers or compilers take.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t \
    char32_t class compl concept const consteval constexpr constinit const_cast continue co_await co_return co_yield \
    decltype default delete do double dynamic_cast else enum explicit export extern false float for friend goto if \
    inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public \
    register reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch \
    template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void \
    volatile wchar_t while xor xor_eq std linux unix errno NULL EOF";

/// A value as reports write it, so that a list of sizes is `32x7x7`.
pub fn text(value: &Value) -> String {
    match value.kind() {
        ValueKind::None | ValueKind::Undefined => String::new(),
        ValueKind::Bool => value.is_true().to_string(),
        ValueKind::Seq => value.try_iter().into_iter().flatten().join("x"),
        _ => value.to_string(),
    }
}

pub fn csv(value: &Value) -> String {
    let Some(words) = value.as_str() else { return text(value) };
    let cell = text_cell(words);
    if cell.contains([',', '"', '\n']) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell }
}

/// A C++ literal. Octal escapes end after three digits, so no later character can join one.
pub fn cpp(value: &Value) -> String {
    let escaped = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    match (value.as_str(), value.kind()) {
        (Some(words), _) => format!("\"{}\"", words.bytes().map(escaped).join("")),
        (_, ValueKind::None | ValueKind::Undefined) => "{}".into(),
        (_, ValueKind::Seq) => {
            format!("{{{}}}", value.try_iter().into_iter().flatten().map(|item| cpp(&item)).join(", "))
        }
        _ => text(value),
    }
}

pub fn identifier(value: &Value) -> String {
    let name = text(value).replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let prefix = if name.starts_with(|c: char| !c.is_ascii_digit()) { "" } else { "_" };
    format!("{prefix}{name}{}", if RESERVED.split(' ').contains(&name.as_str()) { "_" } else { "" })
}
