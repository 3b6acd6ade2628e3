//! One launch of a kernel, or call of a launcher, with its arguments.

use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{ArgType, Entry};
use crate::model::outcome::{Failure, FailureKind};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// An index into the build's entries.
    pub entry: usize,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub args: Vec<Arg>,
}

/// An argument's bytes, with gaps for the addresses of buffers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arg {
    pub name: String,
    pub passed_as: ArgType,
    pub bytes: Vec<u8>,
    pub pointers: Vec<Pointer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pointer {
    pub offset: usize,
    /// An index into the candidate's buffers.
    pub buffer: usize,
}

impl Arg {
    pub fn of_bytes(name: &str, bytes: Vec<u8>, pointers: Vec<Pointer>) -> Self {
        Self { name: name.into(), passed_as: ArgType::Bytes(bytes.len()), bytes, pointers }
    }
}

impl Launch {
    /// A use of an entry that has no grid of its own.
    pub fn call(entry: usize, args: Vec<Arg>) -> Self {
        Self { entry, grid: [1; 3], block: [1; 3], shared_bytes: 0, args }
    }

    /// Checks the arguments against `sizes`, the sizes of the parameters of the kernel `name`. No runtime checks this,
    /// and a mismatch would make the kernel read stray bytes.
    pub fn match_parameters(&self, name: &str, sizes: &[u32]) -> Result<(), Failure> {
        let misfit = sizes.iter().zip(&self.args).zip(1..).find(|((size, arg), _)| **size as usize != arg.bytes.len());
        let reason = if sizes.len() != self.args.len() {
            let names = self.args.iter().map(|arg| &arg.name).join(", ");
            format!("`{name}` takes {} arguments, and the manifest gives {}: {names}", sizes.len(), self.args.len())
        } else if let Some(((size, arg), position)) = misfit {
            let given = format!("the manifest's `{}` is {} bytes", arg.name, arg.bytes.len());
            format!("argument {position} of `{name}` is {size} bytes, and {given}")
        } else {
            return Ok(());
        };
        Err(FailureKind::Failed.because(reason))
    }

    /// Takes a lone struct for the whole block of arguments, as an assembly kernel's callers do, and cuts it into the
    /// parameters that the code object lists. Anything that does not fit is left for `match_parameters` to refuse.
    pub fn spread_over(&mut self, entry: &Entry) {
        let ([block], Some(sizes @ [_, _, ..])) = (&self.args[..], entry.parameter_bytes.as_deref()) else { return };
        let ranges = entry.parameter_offsets.iter().zip(sizes);
        let ranges = ranges.map(|(&offset, &size)| offset as usize..offset as usize + size as usize).collect_vec();
        let end = ranges.iter().map(|range| range.end).max().unwrap_or(0);
        let holds =
            |range: &Range<usize>, pointer: &Pointer| range.start <= pointer.offset && pointer.offset + 8 <= range.end;
        let is_whole = |pointer: &Pointer| ranges.iter().any(|range| holds(range, pointer));
        // The last field's padding may be left out, or may lie past the last parameter.
        let fits = block.bytes.len().next_multiple_of(16) == end.next_multiple_of(16);
        if !matches!(block.passed_as, ArgType::Bytes(_)) || !fits || !block.pointers.iter().all(is_whole) {
            return;
        }
        let parts = ranges.into_iter().map(|range| {
            let inside = block.pointers.iter().filter(|pointer| holds(&range, pointer));
            let pointers = inside.map(|pointer| Pointer { offset: pointer.offset - range.start, ..*pointer }).collect();
            Arg::of_bytes(&block.name, range.map(|at| block.bytes.get(at).copied().unwrap_or(0)).collect(), pointers)
        });
        self.args = parts.collect();
    }
}
