//! A manifest's flags are written for AMD's clang. Other compilers get those that change what the code means.

/// Without the flags that clang passes on to its own back end, or their values.
fn own_flags(flags: &[String]) -> impl Iterator<Item = &str> {
    let takes_value = |flag: &str| flag == "-mllvm" || flag.starts_with("-X");
    let before = std::iter::once("").chain(flags.iter().map(String::as_str));
    before
        .zip(flags)
        .filter(move |(before, flag)| !takes_value(before) && !takes_value(flag))
        .map(|(_, flag)| flag.as_str())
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

pub fn for_nvrtc(flags: &[String]) -> impl Iterator<Item = &str> {
    own_flags(flags).filter_map(|flag| match flag {
        "-ffast-math" | "-Ofast" => Some("--use_fast_math"),
        "-ffp-contract=off" => Some("--fmad=false"),
        "-fgpu-flush-denormals-to-zero" => Some("--ftz=true"),
        _ => starts_with_any(flag, &LANGUAGE).then_some(flag),
    })
}
