//! Cuts a compiler's log down to the errors, in the user's own files and lines.

use std::sync::LazyLock;

use hipsweep_kernels::device::Runtime;
use hipsweep_kernels::job::Compiler;
use itertools::Itertools;
use regex_lite::Regex;

use super::{Order, unit};

pub const REDEFINED: &str = "the source redefines the param ";

const MAX_LINES: usize = 16;
const MAX_LINE_CHARS: usize = 300;

static PATTERNS: LazyLock<Option<[Regex; 3]>> = LazyLock::new(|| {
    let patterns = [
        // NVRTC's `file(12): error`, to be written as the others write it.
        r"^(\S.*?)\((\d+)\): ",
        r"^\S.*?(: |^)(fatal |catastrophic |internal compiler )?(error|undefined reference)|^error|^ptxas (error|fatal)",
        r#"/usr/include|\bmain\b|<<<|hip(Malloc|Memcpy|LaunchKernelGGL|Error_t)|['"]std['"]|file not found"#,
    ];
    patterns.map(|pattern| Regex::new(pattern).ok()).into_iter().collect::<Option<Vec<_>>>()?.try_into().ok()
});

/// The first line is the first error, and is the same for every variant that the error hits.
pub fn explain(log: &str, order: &Order) -> String {
    let Some([nvrtc_place, error, host_code]) = &*PATTERNS else { return log.into() };
    let log = order.sources.as_written(log).replace(&format!("{}/", order.headers.display()), "");
    let lines = log.lines().map(|line| nvrtc_place.replace(line.trim_end(), "$1:$2: ").into_owned()).collect_vec();
    let first = lines.iter().position(|line| error.is_match(line)).unwrap_or(0);
    let mut shown = lines[first..].iter().take(MAX_LINES).map(|line| line.chars().take(MAX_LINE_CHARS).collect());
    let headline: String = shown.next().unwrap_or_else(|| "the compiler failed, and said nothing".into());

    let source = &order.build.source;
    if let Some((_, rest)) = headline.split_once(REDEFINED) {
        let name: String = rest.chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
        return format!("{source}: error: {REDEFINED}{name}; remove its #define, or put it inside #ifndef {name}");
    }
    let mut text = std::iter::once(headline.clone()).chain(shown).join("\n");
    if headline.starts_with(unit::NAME) || headline.contains("name_map") {
        text =
            format!("{source}: error: cannot use `{}` as a kernel's entry\n{text}", order.build.entries.join("`, `"));
    }
    let has_host_code = || {
        let source = std::fs::read_to_string(order.sources.locate(source)).unwrap_or_default();
        host_code.is_match(&headline) || source.contains(" main(") || source.contains("<<<")
    };
    if order.runtime == Runtime::Hip && order.build.compiler == Compiler::Default && has_host_code() {
        text += "\nhint: hiprtc takes no host code or standard headers; for a whole file, set `compiler = \"hipcc\"`";
    }
    text
}
