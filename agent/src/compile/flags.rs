//! A manifest's flags are written for AMD's clang. Other compilers get those that change what the code means.

pub fn state_a_standard(flags: &[String]) -> bool {
    flags.iter().any(|flag| flag.starts_with("-std="))
}

/// A `-D` flag's name and value.
pub fn defined(flag: &str) -> Option<(&str, &str)> {
    flag.strip_prefix("-D").map(|define| define.split_once('=').unwrap_or((define, "1")))
}

/// A `-D` flag's name and value, if the macro must be defined after our prelude, which an ordinary name could break.
/// Names that start with `_`, `HIP` or `NDEBUG` configure headers, so they are defined before it.
pub fn late_macro(flag: &str) -> Option<(&str, &str)> {
    defined(flag).filter(|(name, _)| !starts_with_any(name, &["_", "HIP", "NDEBUG"]))
}

pub fn for_clang(flags: &[String]) -> impl Iterator<Item = &str> {
    flags.iter().map(String::as_str).filter(|flag| late_macro(flag).is_none())
}

/// Drops the flags that clang passes on to its own back end, and their values.
fn own_flags(flags: &[String]) -> impl Iterator<Item = &str> {
    let takes_value = |flag: &str| flag == "-mllvm" || flag.starts_with("-X");
    let pairs = std::iter::once("").chain(for_clang(flags)).zip(for_clang(flags));
    pairs.filter(move |(before, flag)| !takes_value(before) && !takes_value(flag)).map(|(_, flag)| flag)
}

fn starts_with_any(flag: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| flag.starts_with(start))
}

const LANGUAGE: [&str; 3] = ["-D", "-U", "-std="];

pub fn for_host(flags: &[String]) -> impl Iterator<Item = &str> {
    own_flags(flags).filter(|flag| {
        starts_with_any(flag, &LANGUAGE) || starts_with_any(flag, &["-O", "-ffast-math", "-ffp-contract="])
    })
}

/// The libraries to link with, and their folders.
pub fn for_linker(flags: &[String]) -> impl Iterator<Item = &str> {
    own_flags(flags).filter(|flag| starts_with_any(flag, &["-l", "-L"]))
}

pub fn for_nvrtc(flags: &[String]) -> impl Iterator<Item = &str> {
    own_flags(flags).filter_map(|flag| match flag {
        "-ffast-math" | "-Ofast" => Some("--use_fast_math"),
        "-ffp-contract=off" => Some("--fmad=false"),
        "-fgpu-flush-denormals-to-zero" => Some("--ftz=true"),
        _ => starts_with_any(flag, &LANGUAGE).then_some(flag),
    })
}
