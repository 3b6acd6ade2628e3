//! Launch geometry, within the device's limits.

use super::{ResolvedCase, Result, Unresolved};
use crate::expr::{Expr, Template};
use crate::job::{Arg, EntryKind, EntryName, Launch};
use crate::manifest::LaunchSpec;
use crate::model::device::{Device, Runtime};

impl ResolvedCase<'_> {
    pub(super) fn launch(&self, spec: &LaunchSpec, args: &[Arg], entries: &mut Vec<EntryName>) -> Result<Launch> {
        let args: Vec<Arg> = spec.args.iter().filter_map(|&index| args.get(index).cloned()).collect();
        if spec.is_launcher {
            let kind = EntryKind::Launcher(args.iter().map(|arg| arg.passed_as).collect());
            return Ok(Launch::call(self.entry(&spec.entry, "launcher", kind, entries)?, args));
        }
        let entry = self.entry(&spec.entry, "entry", EntryKind::Kernel, entries)?;
        let shared_bytes =
            spec.shared_bytes.as_ref().map_or(Ok(0), |expr| self.within_32_bits("shared_bytes", expr))?;
        let launch = Launch {
            entry,
            grid: self.dimensions("the grid", &spec.grid)?,
            block: self.dimensions("the block", &spec.block)?,
            shared_bytes,
            args,
        };
        match self.device.and_then(|device| broken_limit(&launch, device)) {
            Some(reason) => Err(Unresolved::Skipped(reason)),
            None => Ok(launch),
        }
    }

    /// Returns an entry's index, and adds it to `entries` unless it is there already.
    pub(super) fn entry(
        &self,
        name: &Template,
        key: &str,
        kind: EntryKind,
        entries: &mut Vec<EntryName>,
    ) -> Result<usize> {
        let entry = EntryName { name: self.one_line(name)?, kind };
        if entry.name.is_empty() {
            return Err(name.place.error(format!("`{key}` is empty")).into());
        }
        let known = entries.iter().position(|known| *known == entry);
        entries.extend(known.is_none().then_some(entry));
        Ok(known.unwrap_or(entries.len() - 1))
    }

    fn within_32_bits(&self, what: &str, expr: &Expr) -> Result<u32> {
        let count = self.count(expr)?;
        count.try_into().map_err(|_| Unresolved::Skipped(format!("{what} is {count}, which does not fit 32 bits")))
    }

    fn dimensions(&self, what: &str, exprs: &[Expr]) -> Result<[u32; 3]> {
        let mut sizes = [1; 3];
        for (size, expr) in sizes.iter_mut().zip(exprs) {
            *size = self.within_32_bits(what, expr)?;
            if *size == 0 {
                return Err(Unresolved::Skipped(format!("{what} is empty: `{}` is 0", expr.source)));
            }
        }
        Ok(sizes)
    }
}

fn broken_limit(launch: &Launch, device: &Device) -> Option<String> {
    let over = |what: &str, needed: u128, limit: u64| {
        (needed > limit.into()).then(|| format!("needs {needed} {what}, and the device allows {limit}"))
    };
    let threads = launch.block.iter().map(|&size| u128::from(size)).product();
    let grid_limit = |axis: usize| {
        let (blocks, threads) = (u128::from(launch.grid[axis]), u128::from(launch.block[axis]));
        let name = ["x", "y", "z"][axis];
        match device.runtime {
            Runtime::Hip => over(&format!("threads along {name}"), blocks * threads, u32::MAX.into()),
            Runtime::Cuda => {
                over(&format!("blocks along {name}"), blocks, if axis == 0 { (1 << 31) - 1 } else { 65535 })
                    .or_else(|| over("threads a block along z", launch.block[2].into(), 64))
            }
            Runtime::Cpu => None,
        }
    };
    over("threads a block", threads, device.max_block_threads.into())
        .or_else(|| over("bytes of shared memory", launch.shared_bytes.into(), device.shared_memory_bytes))
        .or_else(|| (0..3).find_map(grid_limit))
}
