//! What a library for the `cpu` runtime may take for granted of the machine that built it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

fn lines_of(path: &str) -> impl Iterator<Item = String> {
    File::open(path).into_iter().flat_map(|file| BufReader::new(file).lines().map_while(Result::ok))
}

/// `$CXX` may hide a `-march=native`.
fn instruction_sets() -> Option<String> {
    lines_of("/proc/cpuinfo").find(|line| ["flags", "Features", "isa"].iter().any(|name| line.starts_with(name)))
}

/// A library needs the symbol versions that it was linked against. Workers load the C library that this process has.
fn c_library() -> Option<blake3::Hash> {
    lines_of("/proc/self/maps").find_map(|line| {
        let path = Path::new(&line[line.find('/')?..]);
        let name = path.file_name()?.to_str()?;
        let is_libc = ["libc.so", "libc-", "ld-musl-"].iter().any(|start| name.starts_with(start));
        Some(blake3::hash(&is_libc.then(|| std::fs::read(path).ok())??))
    })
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
