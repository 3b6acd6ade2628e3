//! Cuts a compiler's log down to the errors, in the user's own files and lines.

use hipsweep_kernels::job::Compiler;
use hipsweep_kernels::model::device::Runtime;
use itertools::Itertools;
use regex_lite::Regex;

use super::{BuildOrder, unit};

pub const REDEFINED: &str = "the source redefines the param ";

const MAX_LINES: usize = 16;
const MAX_LINE_CHARS: usize = 300;

const HOST_CODE: &str =
    r"\bmain\s*\(|<<<|(hip|cuda)(Malloc|Memcpy|LaunchKernelGGL|Error_t|Stream_t)|\bthrow\b|<iostream>";
const ERROR: &str = r"^\S.*: ((fatal |catastrophic |internal compiler )?error|undefined reference)|^error|^\S*ld\S*: cannot |^ptxas (error|fatal)";

/// Shortens a log so that its first line is the first error, which is the same for every variant that the error hits.
pub fn explain(log: &str, order: &BuildOrder) -> String {
    try_explain(log, order).unwrap_or_else(|_| log.into())
}

/// The first error of a log, in the user's own file and line.
pub fn headline(log: &str, order: &BuildOrder) -> String {
    explain(log, order).lines().next().unwrap_or_default().into()
}

fn try_explain(log: &str, order: &BuildOrder) -> Result<String, regex_lite::Error> {
    let log = order.sources.as_written(log).replace(&format!("{}/", order.headers.display()), "");
    let log = log.replace(&format!("{}/", std::env::temp_dir().display()), "").replace("./hipsweep/", "hipsweep/");
    // NVRTC writes `file(12):` where the others write `file:12:`.
    let log = Regex::new(r"(?m)^(\S.*?)\((\d+)\): ")?.replace_all(&log, "$1:$2: ");
    let error = Regex::new(ERROR)?;
    let first = log.lines().position(|line| error.is_match(line)).unwrap_or(0);
    let lines = log.lines().map(shortened).collect_vec();
    let Some(headline) = lines.get(first) else { return Ok("the compiler failed, and said nothing".into()) };

    let source = &order.build.source;
    if let Some((_, rest)) = headline.split_once(REDEFINED) {
        let name: String = rest.chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
        return Ok(format!("{source}: error: {REDEFINED}{name}; remove its #define, or put it inside #ifndef {name}"));
    }
    let message = headline.split_once("error: ").map_or(&**headline, |(_, message)| message);
    if headline.starts_with(unit::NAME) || headline.contains("name_map") {
        let names = order.build.entries.iter().join("`, `");
        if !order.build.has_launcher() {
            return Ok(format!("{source}: error: cannot use `{names}` as an entry: {message}"));
        }
        // The candidates say which argument does not fit.
        let notes = lines[first + 1..].iter().filter(|line| line.contains("note") || line.contains("argument types"));
        let notes = notes.filter(|line| !is_ours(line) && !line.contains("in instantiation")).take(MAX_LINES / 2);
        return Ok(format!(
            "{source}: error: cannot call `{names}` with the manifest's `args`: {message}\n{}",
            notes.format("\n")
        ));
    }
    let mut text = lines[first..].iter().take(MAX_LINES).filter(|line| !line.is_empty()).join("\n");
    // An error inside one of our templates is the user's, at the line that called it.
    let caller = Regex::new(r"^(\S+?:\d+)(:\d+)?: +(required from|note: in instantiation)|at line (\d+) of (\S+)")?;
    let mut callers = lines.iter().filter_map(|line| caller.captures(line)).filter_map(|found| match found.get(1) {
        Some(place) => Some(place.as_str().to_owned()),
        None => Some(format!("{}:{}", found.get(5)?.as_str(), found.get(4)?.as_str())),
    });
    if let Some(place) = callers.find(|place| is_ours(headline) && !is_ours(place)) {
        text = format!("{place}: error: {message}\n{text}");
    }
    Ok(text + &hint(headline, &log, order)?.map(|hint| format!("\nhint: {hint}")).unwrap_or_default())
}

/// Cuts a long line short. A deep path or a long template may come before the word `error`, so it is cut apart.
fn shortened(line: &str) -> String {
    let start = |text: &str| text.trim_end().chars().take(MAX_LINE_CHARS).collect::<String>();
    match line.split_once(" error: ") {
        Some((place, message)) => {
            format!("{} error: {}", place.chars().tail(MAX_LINE_CHARS).collect::<String>(), start(message))
        }
        None => start(line),
    }
}

fn source_of(order: &BuildOrder) -> String {
    std::fs::read_to_string(order.sources.locate(&order.build.source)).unwrap_or_default()
}

pub fn source_matches(order: &BuildOrder, pattern: &str) -> bool {
    Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(&source_of(order)))
}

pub fn has_host_code(order: &BuildOrder) -> bool {
    source_matches(order, HOST_CODE)
}

fn is_ours(place: &str) -> bool {
    ["hipsweep/", "hip/", "rtc/", "comgr-", unit::NAME].iter().any(|start| place.starts_with(start))
}

fn hint(headline: &str, log: &str, order: &BuildOrder) -> Result<Option<String>, regex_lite::Error> {
    let source = source_of(order);
    let is_missing = Regex::new("file not found|No such file|(cannot|could not) open source file")?.is_match(headline);
    if is_missing && !Regex::new(r"#\s*include\s*<")?.is_match(log) {
        return Ok(Some("a header travels with the sweep if its folder is listed in `include`".into()));
    }
    let declaration =
        Regex::new(r"\b(?:int|unsigned|long|size_t|\w+_t|bool|float|double|auto|typename|class)\s+(\w+)\s*[,>=]")?;
    let is_define = |name: &&str| order.build.defines.iter().any(|(define, _)| define == name);
    if let Some(name) =
        declaration.captures_iter(&source).filter_map(|found| Some(found.get(1)?.as_str())).find(is_define)
    {
        let hint = "rename one of them, or give a `defines` table, even an empty one";
        return Ok(Some(format!("the source declares `{name}`, but the param of that name is a macro; {hint}")));
    }
    let names_the_host = Regex::new(r#"['"]hip[A-Z]\w+['"]|['"]std['"]|^/usr/"#)?.is_match(headline);
    let compiler = match (order.build.compiler, order.runtime) {
        (Compiler::Default, Runtime::Hip) => "hiprtc",
        (Compiler::Default, Runtime::Cuda) => "NVRTC",
        _ => return Ok(None),
    };
    let hint =
        format!("{compiler} takes no host code and few standard headers; for a whole file, set `compiler = \"hipcc\"`");
    Ok((is_missing || names_the_host || has_host_code(order)).then_some(hint))
}
