//! Reads throttling from amdgpu's binary `gpu_metrics`. The layouts are in the kernel's `kgd_pp_interface.h`.

use std::ops::RangeInclusive;

/// The bit of `Throttling::Reasons` for the hot spot's temperature.
pub const HOT_SPOT: u64 = 1 << 36;

/// The five `*_residency_acc` fields, by their ids in a table that describes itself.
const RESIDENCIES: RangeInclusive<u64> = 10..=14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Throttling {
    /// A bit for each limit of power, current or heat that holds the clocks down now.
    Reasons(u64),
    /// A counter that advances whenever any such limit holds the clocks down.
    Ticks(u64),
}

/// Returns `None` for a layout that is unknown or does not report throttling. MI300's 1.4 and 1.5 have a status that is
/// always zero.
pub fn throttling(table: &[u8]) -> Option<Throttling> {
    let counts_at =
        |start: usize, count: usize| ticks((0..count).map(|index| table.get(start + 4 * index..)?.get(..4)));
    match (table.get(2)?, table.get(3)?) {
        (1, 3) => filled(table.get(112..120)?).map(Throttling::Reasons),
        (2, 2..=4) => filled(table.get(120..128)?).map(Throttling::Reasons),
        // This status has the firmware's own bits, all of which lie below `HOT_SPOT`.
        (2, 1) => filled(table.get(108..112)?).map(Throttling::Reasons),
        (3, 0) => counts_at(228, 7),
        (1, 6) => counts_at(36, 5),
        (1, 7 | 8) => counts_at(44, 5),
        (1, 9) => ticks(fields(table.get(8..)?).filter(|(id, _)| RESIDENCIES.contains(id)).map(|field| Some(field.1))),
        _ => None,
    }
}

/// Reads a little-endian field, or returns `None` if it is all ones, as the driver leaves one that the firmware lacks.
fn filled(bytes: &[u8]) -> Option<u64> {
    let number = bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
    bytes.iter().any(|&byte| byte != u8::MAX).then_some(number)
}

fn ticks<'a>(counts: impl Iterator<Item = Option<&'a [u8]>>) -> Option<Throttling> {
    counts.flatten().filter_map(filled).reduce(u64::wrapping_add).map(Throttling::Ticks)
}

/// Yields the id and values of each field in a self-describing table. A field is a word that gives its type, its id and
/// a count, and then that many values, with no padding.
fn fields(mut rest: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    std::iter::from_fn(move || {
        let (word, after) = rest.split_first_chunk()?;
        let word = u64::from_le_bytes(*word);
        let (kind, id, count) = (word >> 20 & 0xf, word >> 10 & 0x3ff, word & 0x3ff);
        let values;
        // Kinds go in pairs of unsigned and signed, from one byte up.
        (values, rest) = after.split_at_checked((count << (kind / 2)) as usize)?;
        Some((id, values))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(version: [u8; 2], offset: usize, content: &[u8]) -> Vec<u8> {
        [&[0, 0], &version, &vec![0xff; offset - 4][..], content, &[0xff; 16]].concat()
    }

    #[test]
    fn each_layout_is_read_at_its_own_place() {
        let reasons = Some(Throttling::Reasons(HOT_SPOT | 1));
        assert_eq!(throttling(&table([1, 3], 112, &(HOT_SPOT | 1).to_le_bytes())), reasons);
        assert_eq!(throttling(&table([2, 2], 120, &(HOT_SPOT | 1).to_le_bytes())), reasons);
        assert_eq!(throttling(&table([2, 1], 108, &4u32.to_le_bytes())), Some(Throttling::Reasons(4)));
        let seven = [1u32, 2, 4, 8, 16, 32, 64, 9000].map(u32::to_le_bytes).concat();
        assert_eq!(throttling(&table([3, 0], 228, &seven)), Some(Throttling::Ticks(127)));
        // The count of all ticks comes before the five, and the clocks' lock status after them.
        let counts = [9000u32, 1, 20, u32::MAX, 300, 4000, 7].map(u32::to_le_bytes).concat();
        for (minor, offset) in [(6, 32), (7, 40), (8, 40)] {
            assert_eq!(throttling(&table([1, minor], offset, &counts)), Some(Throttling::Ticks(4321)));
        }
        let field = |kind: u64, id: u64, count: u64, values: &[u8]| {
            [&(3 << 24 | kind << 20 | id << 10 | count).to_le_bytes(), values].concat()
        };
        let fields = [
            field(2, 0, 3, &[1; 6]),
            field(4, 9, 1, &9000u32.to_le_bytes()),
            field(4, 11, 1, &20u32.to_le_bytes()),
            field(6, 14, 1, &(1u64 << 40).to_le_bytes()),
            field(4, 15, 1, &7u32.to_le_bytes()),
        ];
        assert_eq!(throttling(&table([1, 9], 8, &fields.concat())), Some(Throttling::Ticks((1 << 40) + 20)));
    }

    #[test]
    fn a_table_that_is_unfilled_unknown_or_cut_short_says_nothing() {
        for version in [[1, 3], [1, 6], [1, 9]] {
            assert_eq!(throttling(&table(version, 200, &[])), None);
            assert_eq!(throttling(&table(version, 4, &[0; 30])[..30]), None);
        }
        for version in [[1, 5], [1, 10], [3, 1]] {
            assert_eq!(throttling(&table(version, 4, &[0; 200])), None);
        }
    }
}
