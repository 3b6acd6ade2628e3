//! The tools that add up what they find. Any number of them cost one wait for the device.

use std::ops::Range;

use bytemuck::{bytes_of, cast_slice_mut};
use itertools::Itertools;

use super::sources::Tool;
use super::{ComparisonRule, Copies, DeviceElements, DeviceTally, TALLIES, Tools, WORD_BYTES};
use crate::runtime::Result;

/// A launch of a tool whose last argument is a tally.
pub struct Reduction {
    tool: Tool,
    words: u64,
    copies: u32,
    args: Vec<Vec<u8>>,
}

impl Reduction {
    fn new(tool: Tool, words: u64, copies: u32, args: &[&[u8]]) -> Self {
        Self { tool, words, copies, args: args.iter().map(|arg| arg.to_vec()).collect() }
    }

    /// The number of words inspected, over all the copies.
    pub fn words(&self) -> u64 {
        self.words * u64::from(self.copies)
    }

    pub fn checksum(address: u64, bytes: u64) -> Self {
        let words = bytes / WORD_BYTES;
        Self::new(Tool::Checksum, words, 1, &[bytes_of(&address), bytes_of(&words)])
    }

    pub fn differences(copies: Copies, image: u64, skip: Range<u64>) -> Self {
        let (target, words) = (copies.argument(), copies.stride / WORD_BYTES - (skip.end - skip.start) / WORD_BYTES);
        let args = [bytes_of(&target), bytes_of(&image), bytes_of(&skip.start), bytes_of(&skip.end)];
        Self::new(Tool::Differences, words, copies.count, &args)
    }

    pub fn summary(data: DeviceElements, cutoff: f64, unit: f64) -> Self {
        let (format, unit) = (data.format(), unit.max(f64::MIN_POSITIVE));
        let args =
            [bytes_of(&data.address), bytes_of(&data.len), bytes_of(&format), bytes_of(&cutoff), bytes_of(&unit)];
        Self::new(Tool::Summarize, data.words(), 1, &args)
    }

    pub fn range(data: DeviceElements) -> Self {
        Self::new(
            Tool::Range,
            data.words(),
            1,
            &[bytes_of(&data.address), bytes_of(&data.len), bytes_of(&data.format())],
        )
    }

    pub fn comparison(copies: Copies, expected: DeviceElements, image: u64, rule: ComparisonRule) -> Self {
        let (target, format) = (copies.argument(), expected.format());
        let places = [bytes_of(&target), bytes_of(&expected.address), bytes_of(&image), bytes_of(&expected.len)];
        let rule = [bytes_of(&format), bytes_of(&rule)];
        Self::new(Tool::Compare, expected.words(), copies.count, &[&places[..], &rule].concat())
    }
}

impl Tools {
    pub(super) fn tally_address(&self, index: usize) -> u64 {
        self.tallies.address() + (index * size_of::<DeviceTally>()) as u64
    }

    /// Reserves `count` zeroed tallies, and returns the first one's index. Earlier tallies not yet read may be lost.
    pub fn fresh_tallies(&self, count: usize) -> Result<usize> {
        if self.next_tally.get() + count > TALLIES {
            self.tallies.upload(0, bytes_of(&[DeviceTally::default(); TALLIES]))?;
            self.next_tally.set(0);
        }
        Ok(self.next_tally.replace(self.next_tally.get() + count))
    }

    pub fn read_tallies(&self, first: usize, tallies: &mut [DeviceTally]) -> Result<()> {
        self.tallies.download((first * size_of::<DeviceTally>()) as u64, cast_slice_mut(tallies))
    }

    /// Runs the reductions, and returns a tally for each, in order.
    pub fn reduce_all(&self, reductions: &[Reduction]) -> Result<Vec<DeviceTally>> {
        let mut tallies = vec![DeviceTally::default(); reductions.len()];
        for (reductions, tallies) in reductions.chunks(TALLIES).zip(tallies.chunks_mut(TALLIES)) {
            let first = self.fresh_tallies(reductions.len())?;
            for (Reduction { tool, words, copies, args }, index) in reductions.iter().zip(first..) {
                let total = self.tally_address(index);
                let args = args.iter().map(Vec::as_slice).chain([bytes_of(&total)]).collect_vec();
                self.launch(*tool, *words, *copies, &args)?;
            }
            self.read_tallies(first, tallies)?;
        }
        Ok(tallies)
    }

    pub fn reduce(&self, reduction: Reduction) -> Result<DeviceTally> {
        Ok(self.reduce_all(&[reduction])?.pop().unwrap_or_default())
    }
}
