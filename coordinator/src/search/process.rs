//! A Gaussian process (Rasmussen and Williams, 2006, algorithm 2.1), with one covariance for all its outputs.
//!
//! Trees cannot predict beyond the values that they have seen, and a process follows a slope to its bottom.

use itertools::Itertools;

use super::forest::Examples;

/// Two variants drawn at random correlate by about e to the minus this.
const TYPICAL_DISTANCE: f32 = 1.5;

/// The part of a feature's distance that any change of it brings, however small, since kernels have cliffs.
const STEP_SHARE: f32 = 0.35;

const NOISE: f32 = 0.01;

pub struct GaussianProcess {
    /// For each feature, its value in every example, so that distances to many are summed at once.
    columns: Vec<Vec<f32>>,
    /// For each feature, the weight of its squared difference, and that of any difference.
    weights: Vec<(f32, f32)>,
    /// The rows of the covariance's Cholesky factor, each up to its diagonal.
    factor: Vec<Vec<f32>>,
    /// For each output, its mean, its standard deviation and its whitened values.
    outputs: Vec<(f32, f32, Vec<f32>)>,
}

/// Eight sums at once let the compiler use vector instructions.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let add =
        |sums: [f32; 8], (a, b): (&[f32; 8], &[f32; 8])| std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    let sums = a_chunks.iter().zip(b_chunks).fold([0.0; 8], add);
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

pub(super) fn mean_and_variance(values: impl Iterator<Item = f32>) -> (f32, f32) {
    let (count, sum, squares) =
        values.fold((0.0, 0.0, 0.0), |(count, sum, squares), one| (count + 1.0, sum + one, squares + one * one));
    (sum / count, f32::max(squares / count - (sum / count).powi(2), 0.0))
}

impl GaussianProcess {
    /// `gains` says how much each feature matters, and `variances` how widely it ranges over the space.
    pub fn fit(Examples { features, outputs }: Examples, gains: &[f32], variances: impl Iterator<Item = f32>) -> Self {
        // The root keeps a feature that has shown little so far from being ignored.
        let total = gains.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        let relevance = gains.iter().map(|gain| (gain / total + 1e-3).sqrt()).collect_vec();
        let scale = TYPICAL_DISTANCE / relevance.iter().sum::<f32>();
        let weights = relevance.iter().zip(variances).map(|(relevance, variance)| {
            (scale * relevance * (1.0 - STEP_SHARE) / (2.0 * variance).max(1e-6), scale * relevance * STEP_SHARE)
        });
        let column = |feature| (0..features.rows()).map(|example| features.row(example)[feature]).collect();
        let columns = (0..features.width).map(column).collect();
        let mut process = Self { columns, weights: weights.collect(), factor: Vec::new(), outputs: Vec::new() };
        for example in 0..outputs.rows() {
            let mut row = process.whitened_covariances(features.row(example));
            row.push((1.0 + NOISE - dot(&row, &row)).max(NOISE).sqrt());
            process.factor.push(row);
        }
        let fitted = (0..outputs.width).map(|output| {
            let values = (0..outputs.rows()).map(|example| outputs.row(example)[output]);
            let (mean, variance) = mean_and_variance(values.clone());
            (mean, variance.sqrt(), process.whitened(values.map(|value| value - mean)))
        });
        Self { outputs: fitted.collect(), ..process }
    }

    /// Solves for the vector that the factor turns into `values`.
    fn whitened(&self, values: impl Iterator<Item = f32>) -> Vec<f32> {
        let mut solved = Vec::with_capacity(self.factor.len() + 1);
        for (row, value) in self.factor.iter().zip(values) {
            solved.push((value - dot(&row[..solved.len()], &solved)) / row[solved.len()]);
        }
        solved
    }

    fn whitened_covariances(&self, features: &[f32]) -> Vec<f32> {
        let mut distances = vec![0.0_f32; self.factor.len()];
        for ((own, column), (smooth, step)) in features.iter().zip(&self.columns).zip(&self.weights) {
            for (distance, other) in distances.iter_mut().zip(column) {
                let gap = (own - other).powi(2);
                *distance += smooth * gap + step * gap.min(1.0);
            }
        }
        self.whitened(distances.into_iter().map(|distance| (-distance).exp()))
    }

    /// Each output's predicted mean less one standard deviation.
    pub fn lower_bounds(&self, features: &[f32]) -> Vec<f32> {
        let covariances = self.whitened_covariances(features);
        let doubt = (1.0 - dot(&covariances, &covariances)).max(0.0).sqrt();
        self.outputs
            .iter()
            .map(|(mean, deviation, values)| mean + dot(&covariances, values) - deviation * doubt)
            .collect()
    }
}
