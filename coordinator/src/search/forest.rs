//! Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), with several outputs.
//!
//! A search needs each tree's own prediction, and one tree for all shapes, which the crates for forests do not give.

use fastrand::Rng;

/// A split is the best of this many random ones, each on another feature.
const MOST_TRIED: usize = 16;

/// Rows of equal length, in one allocation.
pub struct Matrix {
    pub width: usize,
    cells: Vec<f32>,
}

impl Matrix {
    pub fn new(width: usize) -> Self {
        Self { width, cells: Vec::new() }
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = f32>) {
        self.cells.extend(row);
    }

    pub fn rows(&self) -> usize {
        self.cells.len() / self.width
    }

    pub fn row(&self, index: usize) -> &[f32] {
        &self.cells[index * self.width..][..self.width]
    }
}

#[derive(Clone, Copy)]
enum Branch {
    /// The lower child follows its parent, and `above` is the other.
    Split { feature: u32, threshold: f32, above: u32 },
    /// The row of `leaves` that holds the prediction.
    Leaf(u32),
}

pub struct Forest {
    branches: Vec<Branch>,
    roots: Vec<usize>,
    leaves: Matrix,
    /// How much of the outputs' squared error the splits on each feature removed.
    pub gains: Vec<f32>,
}

/// What a forest learns from. Both have a row for each example, and there is at least one.
pub struct Examples {
    pub features: Matrix,
    pub outputs: Matrix,
}

impl Forest {
    pub fn grow(examples: &Examples, trees: usize, random: &mut Rng) -> Self {
        let Examples { features, outputs } = examples;
        let (leaves, gains) = (Matrix::new(outputs.width), vec![0.0; features.width]);
        let mut forest = Self { branches: Vec::new(), roots: Vec::new(), leaves, gains };
        let mut rows: Vec<usize> = (0..outputs.rows()).collect();
        for _ in 0..trees {
            forest.roots.push(forest.branches.len());
            forest.branch(examples, &mut rows, random);
        }
        forest
    }

    fn branch(&mut self, examples: &Examples, rows: &mut [usize], random: &mut Rng) {
        let mut total = vec![0.0; examples.outputs.width];
        rows.iter().for_each(|&row| add(&mut total, examples.outputs.row(row)));
        let Some((gain, feature, threshold)) = best_split(examples, rows, &total, random) else {
            self.branches.push(Branch::Leaf(self.leaves.rows() as u32));
            return self.leaves.push(total.iter().map(|sum| sum / rows.len() as f32));
        };
        self.gains[feature] += gain;
        let lower = itertools::partition(&mut *rows, |&row| examples.features.row(row)[feature] <= threshold);
        let (at, (below, rest)) = (self.branches.len(), rows.split_at_mut(lower));
        self.branches.push(Branch::Leaf(0));
        self.branch(examples, below, random);
        self.branches[at] = Branch::Split { feature: feature as u32, threshold, above: self.branches.len() as u32 };
        self.branch(examples, rest, random);
    }

    /// The leaf that these features reach in each tree.
    pub fn leaves_of<'a>(&'a self, features: &'a [f32]) -> impl Iterator<Item = u32> + 'a {
        self.roots.iter().map(|&root| {
            let mut at = root;
            loop {
                match self.branches[at] {
                    Branch::Leaf(leaf) => return leaf,
                    Branch::Split { feature, threshold, .. } if features[feature as usize] <= threshold => at += 1,
                    Branch::Split { above, .. } => at = above as usize,
                }
            }
        })
    }

    pub fn prediction(&self, leaf: u32, output: usize) -> f32 {
        self.leaves.row(leaf as usize)[output]
    }
}

fn add(sums: &mut [f32], row: &[f32]) {
    sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
}

/// Returns the gain, the feature and the threshold, or `None` if nothing tells the rows apart.
fn best_split(examples: &Examples, rows: &[usize], total: &[f32], random: &mut Rng) -> Option<(f32, usize, f32)> {
    if rows.len() < 2 {
        return None;
    }
    let (mut order, mut below): (Vec<usize>, _) = ((0..examples.features.width).collect(), total.to_vec());
    random.shuffle(&mut order);
    let splits = order.into_iter().filter_map(|feature| {
        let value = |row: usize| examples.features.row(row)[feature];
        let (least, most) =
            rows.iter().fold((f32::MAX, f32::MIN), |(a, b), &row| (a.min(value(row)), b.max(value(row))));
        let threshold = Some(least + random.f32() * (most - least)).filter(|threshold| *threshold < most)?;
        below.fill(0.0);
        let lower = rows.iter().filter(|&&row| value(row) <= threshold);
        let lower = lower.inspect(|&&row| add(&mut below, examples.outputs.row(row))).count() as f32;
        let upper = rows.len() as f32 - lower;
        let gaps = below.iter().zip(total).map(|(below, total)| below / lower - (total - below) / upper);
        Some((gaps.map(|gap| gap * gap).sum::<f32>() * lower * upper / (lower + upper), feature, threshold))
    });
    splits.take(MOST_TRIED).max_by(|a, b| a.0.total_cmp(&b.0))
}
