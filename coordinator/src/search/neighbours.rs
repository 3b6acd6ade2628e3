//! Untried variants that resemble a shape's leaders.

use std::collections::HashSet;

use fastrand::Rng;
use itertools::Itertools;

use super::params::{ABSENT, Coordinates};
use super::space::SearchSpace;

/// The first few leaders each have one param changed in every way, and all of them are crossed with each other.
const VARIED: usize = 3;
pub const PARENTS: usize = 8;

/// The number of crosses, and the most variants with one param changed. Several shapes share these out.
const OF_EACH_KIND: usize = 512;

/// A param with more values than this is changed only to some of them, the nearest among those.
const MOST_VALUES: u32 = 32;

pub fn neighbours(
    space: &SearchSpace,
    leaders: &[Coordinates],
    shapes: usize,
    seen: &HashSet<Coordinates>,
    random: &mut Rng,
) -> Vec<Coordinates> {
    let (mut changes, count) = (Vec::new(), OF_EACH_KIND / shapes.min(4));
    for leader in leaders.iter().take(VARIED) {
        for (param, &own) in leader.iter().enumerate().filter(|(_, own)| **own != ABSENT) {
            let values = space.params.value_count(param) as u32;
            let position = |index| if values <= MOST_VALUES { index } else { nudged(own, values, random) };
            changes.extend((0..values.min(MOST_VALUES)).map(position).map(|position| (leader, param, position)));
        }
    }
    random.shuffle(&mut changes);
    let changed = changes.into_iter().map(|(leader, param, position)| {
        let mut variant = leader.clone();
        variant[param] = position;
        variant
    });
    let is_new = |variant: &Coordinates| !seen.contains(variant) && space.contains(variant);
    let crosses = (0..count).map_while(|_| cross(space, leaders, random)).filter(is_new);
    changed.filter(is_new).take(count).chain(crosses).unique().collect()
}

/// The untried variants in which one param has the value before or after the leader's.
pub fn single_steps(space: &SearchSpace, leader: &Coordinates, seen: &HashSet<Coordinates>) -> Vec<Coordinates> {
    let present = leader.iter().enumerate().filter(|(_, own)| **own != ABSENT);
    let steps = present.flat_map(|(param, own)| [own.checked_sub(1), Some(own + 1)].map(|position| (param, position)));
    let variants = steps.filter_map(|(param, position)| {
        let mut variant = leader.clone();
        variant[param] = position.filter(|position| (*position as usize) < space.params.value_count(param))?;
        Some(variant)
    });
    variants.filter(|variant| !seen.contains(variant) && space.contains(variant)).collect()
}

/// Mostly a step up or down, and sometimes any value. A long list also takes longer steps, the shorter the likelier.
fn nudged(own: u32, values: u32, random: &mut Rng) -> u32 {
    let step = if values <= MOST_VALUES { 1 } else { (values as f32).powf(random.f32().powi(2)) as u32 };
    match random.u8(..10) {
        0..3 => random.u32(..values),
        _ if random.bool() => own.saturating_sub(step),
        _ => own.saturating_add(step).min(values - 1),
    }
}

/// Mixes two leaders, and nudges a param or two.
fn cross(space: &SearchSpace, leaders: &[Coordinates], random: &mut Rng) -> Option<Coordinates> {
    let other = random.choice(leaders)?;
    let mut variant = leaders[random.usize(..leaders.len()).min(random.usize(..leaders.len()))].clone();
    for (param, own) in variant.iter_mut().enumerate() {
        if random.f32() < 0.4 {
            *own = other[param];
        }
        if random.f32() * (other.len() as f32) < 1.5 && *own != ABSENT {
            *own = nudged(*own, space.params.value_count(param) as u32, random);
        }
    }
    Some(variant)
}
