//! What a library for the `cpu` runtime may take for granted of the machine that built it.

use std::fs::File;
use std::io::{BufRead, BufReader};

/// `$CXX` may hide a `-march=native`.
fn instruction_sets() -> Option<String> {
    let mut lines = BufReader::new(File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
    lines.find(|line| ["flags", "Features", "isa"].iter().any(|name| line.starts_with(name)))
}

/// A library needs the symbol versions that it was linked against. Workers load the C library that this process has.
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
