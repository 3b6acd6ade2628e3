//! The properties of the building machine that a library for the `cpu` runtime may depend on.

use std::fs::File;
use std::io::{BufRead, BufReader};

/// Reads the CPU's features, which matter because `$CXX` may hide a `-march=native`.
fn instruction_sets() -> Option<String> {
    let mut lines = BufReader::new(File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
    lines.find(|line| ["flags", "Features", "isa"].iter().any(|name| line.starts_with(name)))
}

/// Hashes the C library, since a build needs the symbol versions that it was linked against. Workers load the same C
/// library as this process.
fn c_library() -> Option<blake3::Hash> {
    let file = crate::runtime::mapped::file_named(&["libc.so", "libc-", "ld-musl-"])?;
    Some(blake3::hash(&std::fs::read(file).ok()?))
}

pub fn describe() -> String {
    format!("{} {:?} {:?}", std::env::consts::ARCH, instruction_sets(), c_library())
}

#[cfg(test)]
mod tests {
    #[test]
    fn this_machines_instruction_sets_and_c_library_are_found() {
        assert!(super::instruction_sets().is_some() && super::c_library().is_some());
    }
}
