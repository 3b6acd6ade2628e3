//! Statistics over many comparisons at once.

/// Returns the largest p-value that counts as a discovery at the false discovery rate `rate` (Benjamini and Hochberg,
/// 1995). Where nothing has changed, `rate` also bounds the probability of any discovery at all.
pub fn discovery_cutoff(mut p_values: Vec<f64>, rate: f64) -> Option<f64> {
    p_values.sort_by(f64::total_cmp);
    let step = rate / p_values.len() as f64;
    let mut ranked = p_values.into_iter().enumerate();
    ranked.rfind(|(index, p_value)| *p_value <= step * (index + 1) as f64).map(|(_, p_value)| p_value)
}

/// Estimates a standard deviation from the shortest half of the values (Rousseeuw and Leroy, 1988), so that outliers in
/// the other half cannot affect it.
pub fn robust_deviation(mut values: Vec<f64>) -> f64 {
    const NORMAL_HALF: f64 = 1.349;
    values.sort_by(f64::total_cmp);
    let widths = values.iter().zip(&values[values.len().saturating_sub(1) / 2..]).map(|(low, high)| high - low);
    widths.min_by(f64::total_cmp).unwrap_or_default() / NORMAL_HALF
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{ContinuousCDF, Normal};

    use super::*;

    /// The p-values are the paper's own example, in which Bonferroni's rule finds three discoveries.
    #[test]
    fn four_of_benjamini_and_hochbergs_fifteen_are_discoveries() {
        let p_values = [1, 4, 19, 95, 201, 278, 298, 344, 459, 3240, 4262, 5719, 6528, 7590, 10000];
        let p_values = p_values.into_iter().rev().map(|p_value| f64::from(p_value) / 1e4).collect();
        assert_eq!(discovery_cutoff(p_values, 0.05), Some(0.0095));
        assert_eq!(discovery_cutoff(vec![0.04, 0.9], 0.05), None);
        assert_eq!(discovery_cutoff(Vec::new(), 0.05), None);
    }

    #[test]
    fn the_deviation_is_a_normals_own_and_ignores_a_second_cluster() {
        let normal = (1..2000).map(|rank| Normal::new(3.0, 0.5).unwrap().inverse_cdf(f64::from(rank) / 2000.0));
        assert!((robust_deviation(normal.collect()) - 0.5).abs() < 0.001);
        assert_eq!(robust_deviation([[0.0; 10], [9.0; 10]].concat()), 0.0);
        assert_eq!(robust_deviation(Vec::new()), 0.0);
    }
}
