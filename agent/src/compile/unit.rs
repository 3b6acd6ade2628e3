//! The translation unit that wraps a user's source.

use hipsweep_kernels::job::{Build, EntryName};
use itertools::Itertools;

use super::BuildOrder;

/// Errors in the wrapper are shown under this name, since what it holds comes from the manifest.
pub const NAME: &str = "manifest";

/// Under a user's `-Werror`, the lines that we and hiprtc add must not be what fails.
const QUIET: &str = "#ifdef __clang__\n#pragma clang diagnostic ignored \"-Weverything\"\n#endif\n";

const SAME_TEXT: &str = "\
#define HIPSWEEP_TEXT_OF(...) #__VA_ARGS__
#define HIPSWEEP_TEXT(...) HIPSWEEP_TEXT_OF(__VA_ARGS__)
constexpr bool hipsweep_same(const char* __a, const char* __b) {
  return *__a == *__b && (!*__a || hipsweep_same(__a + 1, __b + 1));
}
";

/// The names and values that are defined between the prelude and the source.
pub fn macros(build: &Build) -> impl Iterator<Item = (&str, &str)> {
    let defines = build.defines.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    defines.chain(build.flags.iter().filter_map(|flag| super::flags::late_macro(flag)))
}

/// `prelude` comes before the defines, so that a param may have any name. `entry` wraps each entry's name.
pub fn text(order: &BuildOrder, prelude: &str, entry: impl Fn(usize, &EntryName) -> String) -> String {
    let build = &order.build;
    let source = order.sources.locate(&build.source);
    let given = build.defines.iter().map(|(name, value)| format!("#define HIPSWEEP_GIVEN_{name} {value}\n"));
    let defines = macros(build).map(|(name, value)| format!("#define {name} {value}\n")).chain(given);
    // Compilers only warn of a redefinition, and then every variant would time the same code under its own name.
    let guards = build.defines.iter().map(|(name, _)| {
        let is_same = format!("hipsweep_same(HIPSWEEP_TEXT({name}), HIPSWEEP_TEXT(HIPSWEEP_GIVEN_{name}))");
        format!("static_assert({is_same}, \"{}{name}\");\n", super::diagnosis::REDEFINED)
    });
    let entries = build.entries.iter().enumerate().map(|(index, name)| entry(index, name) + "\n");
    format!(
        "#include <{prelude}>\n{SAME_TEXT}{}#include \"{}\"\n{QUIET}#line 1 \"{NAME}\"\n{}{}",
        defines.format(""),
        source.display(),
        guards.format(""),
        entries.format("")
    )
}
