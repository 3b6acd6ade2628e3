//! A bench's params with all their values, and variants as the numbers that a model reads.

use hipsweep_kernels::model::value::{Row, Value};
use indexmap::{IndexMap, IndexSet};

/// A variant, as the position of each param's value.
pub type Coordinates = Box<[u32]>;

/// The position of a param that a variant's table does not have.
pub const ABSENT: u32 = u32::MAX;

/// Words have no order, so each gets a feature of its own, unless there are more than this.
const MOST_WORDS_APART: usize = 16;

pub struct Params {
    /// Numbers are in rising order, and other values in the order in which they came.
    values: IndexMap<String, IndexSet<Value>>,
    /// Each feature's param, and its figure for each of that param's values.
    features: Vec<(usize, Vec<f32>)>,
}

fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Int(whole) => Some(*whole as f64),
        Value::Float(real) => Some(*real),
        Value::Tuple(sizes) => Some(sizes.iter().map(|size| *size as f64).product()),
        Value::Bool(_) | Value::Word(_) => None,
    }
}

fn features_of(values: &IndexSet<Value>) -> Vec<Vec<f32>> {
    let positions = || 0..values.len();
    if (3..=MOST_WORDS_APART).contains(&values.len()) && values.iter().any(|value| number(value).is_none()) {
        return positions().map(|one| positions().map(|other| f32::from(one == other)).collect()).collect();
    }
    // Hardware favours multiples of powers of two, which the order of the values does not show.
    let twos = values.iter().map(|value| if let Value::Int(whole @ 1..) = value { whole.trailing_zeros() } else { 0 });
    let twos: Vec<f32> = twos.map(|twos| twos as f32).collect();
    let says_more = !twos.is_sorted() && values.len() > 2;
    [positions().map(|position| position as f32).collect()].into_iter().chain(says_more.then_some(twos)).collect()
}

impl Params {
    pub fn new<'a>(given: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Self {
        let mut values: IndexMap<String, IndexSet<Value>> = IndexMap::new();
        for (key, value) in given {
            let param = values.get_index_of(key).unwrap_or_else(|| values.insert_full(key.into(), IndexSet::new()).0);
            values[param].insert(value.canonical());
        }
        let place = |value: &Value| number(value).unwrap_or(f64::INFINITY);
        values.values_mut().for_each(|own| own.sort_by(|a, b| place(a).total_cmp(&place(b))));
        let each = values.values().enumerate();
        let features = each.flat_map(|(param, own)| features_of(own).into_iter().map(move |figures| (param, figures)));
        Self { features: features.collect(), values }
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    pub fn value_count(&self, param: usize) -> usize {
        self.values[param].len()
    }

    /// Returns the param's index and the value's position.
    pub fn find(&self, key: &str, value: &Value) -> Option<(usize, u32)> {
        let (param, _, values) = self.values.get_full(key)?;
        Some((param, values.get_index_of(&value.canonical())? as u32))
    }

    /// Params and values that the bench does not have are left out.
    pub fn coordinates(&self, row: &Row) -> Coordinates {
        let mut coordinates = vec![ABSENT; self.values.len()];
        row.iter().filter_map(|(key, value)| self.find(key, value)).for_each(|(param, at)| coordinates[param] = at);
        coordinates.into()
    }

    /// The param that each feature comes from.
    pub fn sources(&self) -> impl ExactSizeIterator<Item = usize> {
        self.features.iter().map(|(param, _)| *param)
    }

    /// How widely each feature ranges over its param's values.
    pub fn variances(&self) -> impl Iterator<Item = f32> {
        self.features.iter().map(|(_, figures)| super::process::mean_and_variance(figures.iter().copied()).1)
    }

    pub fn features<'a>(&'a self, coordinates: &'a [u32]) -> impl Iterator<Item = f32> + 'a {
        self.features.iter().map(|(param, figures)| figures.get(coordinates[*param] as usize).copied().unwrap_or(-1.0))
    }
}
