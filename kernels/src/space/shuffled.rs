//! Goes through the combinations of several lists in a random order, without writing them out.

/// With more combinations than this, no caller sees them all, so they are drawn independently.
const MOST_IN_TURN: u64 = 1 << 32;

/// Gives a position in each list. Unless there are billions of combinations, each comes once in every `count` calls.
pub struct Shuffled {
    lengths: Vec<usize>,
    /// The number of combinations, or `u64::MAX` if there are more.
    pub count: u64,
    index: u64,
    /// This shares no factor with `count`, so that its multiples reach every index.
    stride: u64,
    random: fastrand::Rng,
}

impl Shuffled {
    /// The first combination is the first of each list. No list may be empty.
    pub fn new(lengths: Vec<usize>, random: &mut fastrand::Rng) -> Self {
        let count = lengths.iter().fold(1, |count: u64, length| count.saturating_mul(*length as u64));
        let is_coprime = |stride: &u64| lengths.iter().all(|length| gcd(*stride, *length as u64) == 1);
        let mut strides = std::iter::repeat_with(|| random.u64(1..=count.clamp(1, MOST_IN_TURN)));
        let stride = strides.find(is_coprime).unwrap_or(1);
        Self { lengths, count, index: 0, stride, random: random.fork() }
    }

    pub fn from_anywhere(mut self) -> Self {
        self.index = self.random.u64(..self.count.max(1));
        self
    }

    pub fn next_into(&mut self, positions: &mut Vec<usize>) {
        positions.clear();
        if self.count > MOST_IN_TURN && self.index > 0 {
            return positions.extend(self.lengths.iter().map(|length| self.random.usize(..*length)));
        }
        let mut rest = self.index as usize;
        for length in &self.lengths {
            positions.push(rest % length);
            rest /= length;
        }
        self.index = (self.index + self.stride) % self.count;
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
