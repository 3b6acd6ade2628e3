//! Picks the few shapes that stand for all of a bench's.

use std::sync::Arc;

use hipsweep_kernels::model::value::{Shape, Value};
use itertools::Itertools;

use crate::record::TaggedShape;

const MOST_PROBES: usize = 16;

/// Two words, such as two types, are as far apart as sizes that differ by this many doublings.
const BETWEEN_WORDS: f64 = 8.0;

fn distance(a: &Shape, b: &Shape) -> f64 {
    let doublings = |a: i64, b: i64| ((a.unsigned_abs().max(1) as f64) / (b.unsigned_abs().max(1) as f64)).log2().abs();
    let gaps = a.iter().map(|(key, own)| match (own, b.get(key)) {
        (Value::Int(a), Some(Value::Int(b))) => doublings(*a, *b),
        (Value::Tuple(a), Some(Value::Tuple(b))) if a.len() == b.len() => {
            a.iter().zip(b).map(|(a, b)| doublings(*a, *b)).sum()
        }
        (own, other) => f64::from(Some(own) != other) * BETWEEN_WORDS,
    });
    gaps.sum()
}

/// A shape's weight times its size, which stands for its share of the application's time until that is measured.
fn load(tagged: &TaggedShape) -> Option<f64> {
    Some(tagged.weight()? * tagged.workload().size(&tagged.shape))
}

/// The shapes' indices, the heaviest first. Shapes with no weights keep their order.
pub fn by_load(shapes: &[Arc<TaggedShape>]) -> Vec<usize> {
    let loads = shapes.iter().map(|tagged| load(tagged).unwrap_or(0.0)).collect_vec();
    (0..shapes.len()).sorted_by(|a, b| loads[*b].total_cmp(&loads[*a])).collect()
}

/// How many calls of each probe would do the work of the shapes nearest to it. `None` if the shapes have no weights.
pub fn weights(shapes: &[Arc<TaggedShape>], probes: &[usize]) -> Option<Vec<f64>> {
    let mut weights = vec![0.0; probes.len()];
    for (shape, tagged) in shapes.iter().enumerate() {
        let (load, nearest) = (load(tagged)?, by_nearness(shapes, probes, shape).next()?);
        let probe = &shapes[probes[nearest]];
        weights[nearest] += load / probe.workload().size(&probe.shape);
    }
    Some(weights)
}

/// With weights, half of the probes are the heaviest shapes. Each other probe is the shape that is furthest from those
/// before it, so that every shape has one nearby.
pub fn choose(shapes: &[Arc<TaggedShape>]) -> Vec<usize> {
    if shapes.len() <= MOST_PROBES {
        return (0..shapes.len()).collect();
    }
    let heaviest =
        if shapes[0].weight().is_some() { by_load(shapes)[..MOST_PROBES / 2].to_vec() } else { vec![shapes.len() / 2] };
    let (mut probes, mut gaps) = (vec![heaviest[0]], vec![f64::INFINITY; shapes.len()]);
    while let Some(&last) = probes.last().filter(|_| probes.len() < MOST_PROBES) {
        gaps.iter_mut().zip(shapes).for_each(|(gap, one)| *gap = gap.min(distance(&one.shape, &shapes[last].shape)));
        gaps[last] = -1.0;
        probes.extend(
            heaviest.get(probes.len()).copied().or_else(|| gaps.iter().copied().position_max_by(f64::total_cmp)),
        );
    }
    probes
}

/// The positions in `probes`, the nearest to `shape` first.
pub fn by_nearness(shapes: &[Arc<TaggedShape>], probes: &[usize], shape: usize) -> impl Iterator<Item = usize> {
    let gaps = probes.iter().map(|&probe| distance(&shapes[shape].shape, &shapes[probe].shape));
    gaps.enumerate().sorted_by(|a, b| a.1.total_cmp(&b.1)).map(|(probe, _)| probe)
}
