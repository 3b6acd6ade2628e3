//! Which params matter, as far as the variants that were tried can show.

use hipsweep_kernels::model::value::Row;
use itertools::Itertools;

use super::forest::{Examples, Forest, Matrix};
use super::params::Params;

const TREES: usize = 40;
const MOST_EXAMPLES: usize = 2048;

/// Gives each param that varies its share of the spread in `lags`, the largest first. A lag is the logarithm of a
/// variant's time over the winner's.
pub fn importance(variants: &[(&Row, f64)]) -> Vec<(String, f64)> {
    let (params, mut random) =
        (Params::new(variants.iter().flat_map(|(row, _)| row.iter())), fastrand::Rng::with_seed(0));
    let mut examples = Examples { features: Matrix::new(params.sources().len()), outputs: Matrix::new(1) };
    for (row, lag) in random.choose_multiple(variants, MOST_EXAMPLES) {
        examples.features.push(params.features(&params.coordinates(row)));
        examples.outputs.push([*lag as f32]);
    }
    let gains = Forest::grow(&examples, TREES, &mut random).gains;
    let (total, by_param) = (gains.iter().sum::<f32>(), params.sources().zip(gains).into_grouping_map().sum());
    let varied = params.keys().enumerate().filter(|(param, _)| params.value_count(*param) > 1 && total > 0.0);
    varied
        .map(|(param, key)| (key.to_owned(), f64::from(by_param[&param] / total)))
        .sorted_by(|a, b| b.1.total_cmp(&a.1))
        .collect()
}
