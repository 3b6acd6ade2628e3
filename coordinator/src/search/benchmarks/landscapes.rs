//! How near to the optimum a search comes, on recorded spaces and on smooth bowls.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use hipsweep_kernels::input::blob::Blob;
use hipsweep_kernels::input::files::Folder;
use hipsweep_kernels::manifest::Kernel;
use hipsweep_kernels::model::error::Place;
use hipsweep_kernels::model::value::{Row, Value};
use hipsweep_kernels::prune::{Pruner, WalkLimits};
use hipsweep_kernels::space::{Axis, Grid, Space};
use itertools::Itertools;

use crate::record::{DeviceId, Strategy};
use crate::search::explorer::Explorer;
use crate::search::space::SearchSpace;
use crate::search::standings::Showing;

const IN_FLIGHT: usize = 16;

/// Gives a variant's time on a shape, or `None` if it fails.
type TimeOfVariant = dyn Fn(&Row, usize) -> Option<f64>;

pub struct Landscape {
    space: Arc<SearchSpace>,
    times: Box<TimeOfVariant>,
    shapes: usize,
    pub optimum: f64,
}

fn table(axes: impl IntoIterator<Item = (String, Vec<Value>)>) -> Grid {
    let axes = axes.into_iter().map(|(key, values)| Axis::new(&key, values, Place::command_line()).unwrap());
    Grid { axes: axes.collect(), ..Grid::empty(Place::command_line()) }
}

impl Landscape {
    /// Reads a CSV of params, `time_us` and `compile_ms`, as a space of explicit rows.
    pub fn recorded(path: &std::path::Path) -> Self {
        let mut reader = csv::Reader::from_path(path).unwrap();
        let keys =
            reader.headers().unwrap().iter().take_while(|key| *key != "time_us").map(str::to_owned).collect_vec();
        let rows = reader.records().map(Result::unwrap).map(|record| {
            let row = Row(keys.iter().cloned().zip(record.iter().map(|cell| cell.parse().unwrap())).collect());
            (row, record[keys.len()].parse::<f64>().ok())
        });
        let rows = rows.collect_vec();
        let grids =
            rows.iter().map(|(row, _)| table(row.0.iter().map(|(key, value)| (key.clone(), vec![value.clone()]))));
        let space = Arc::new(SearchSpace::new(Arc::new(Space { grids: grids.collect() })));
        let times: HashMap<_, _> = rows.into_iter().collect();
        let optimum = times.values().flatten().copied().fold(f64::INFINITY, f64::min);
        Self { space, times: Box::new(move |row, _| times[row]), shapes: 1, optimum }
    }

    /// One plus a weighted sum of squared distances from a random centre, which moves a little from shape to shape.
    pub fn bowl(params: usize, values: i64, steepness: f64, shapes: usize, random: &mut Rng) -> Self {
        let grid = table((0..params).map(|param| (format!("p{param}"), (0..values).map(Value::Int).collect())));
        let terms = (0..params).map(|_| (random.i64(0..values), steepness * (0.5 + random.f64()))).collect_vec();
        let times = move |row: &Row, shape: usize| {
            let each = row.iter().zip(&terms).enumerate().map(|(param, ((_, value), (centre, weight)))| {
                let Value::Int(value) = value else { unreachable!() };
                weight * (value - (centre + i64::from(shape > 0 && param == shape)) % values).pow(2) as f64
            });
            Some(1.0 + each.sum::<f64>())
        };
        let space = Arc::new(SearchSpace::new(Arc::new(Space { grids: vec![grid] })));
        Self { space, times: Box::new(times), shapes, optimum: 1.0 }
    }

    /// Returns the first shape's best time after each variant, and how long the choosing took.
    pub fn search(&self, strategy: Strategy, seed: u64, budget: usize) -> (Vec<f64>, Duration) {
        let manifest = "name = 'k'\nsource = 'k.toml'\nentry = 'k'\ngrid = 1\nblock = 1\nargs = []";
        let files = [("k.toml".to_owned(), Blob::new(manifest.as_bytes().to_vec()))].into_iter().collect();
        let kernel = Kernel::load(&Folder::Shipped(files), "k.toml", &Place::command_line()).unwrap();
        let pruner = Pruner { space: &self.space.space, kernel: &kernel, shapes: &[&Row::default()], device: None };
        let pruned = Arc::new(pruner.walk(WalkLimits::SAMPLING, &mut Rng::with_seed(seed)));
        let mut explorer = Explorer::new(self.space.clone(), pruned, self.shapes, strategy, seed);
        let (mut in_flight, mut bests, mut choosing) = (VecDeque::new(), Vec::new(), Duration::ZERO);
        while bests.len() < budget {
            let started = Instant::now();
            while in_flight.len() < IN_FLIGHT && explorer.visited.len() < budget {
                let chosen = explorer.propose(&|_| 0.0).unwrap();
                in_flight.push_back(explorer.visit(chosen));
            }
            choosing += started.elapsed();
            let visit = in_flight.pop_front().unwrap();
            let params = self.space.variant(&explorer.visited[visit]).unwrap().params;
            for shape in 0..self.shapes {
                let showing =
                    (self.times)(&params, shape).map_or(Showing::Failed, |time| Showing::Checked(time.ln() as f32));
                explorer.on_result(visit, shape, showing, DeviceId(0));
            }
            let time = (self.times)(&params, 0).unwrap_or(f64::INFINITY);
            bests.push(time.min(bests.last().copied().unwrap_or(f64::INFINITY)));
        }
        (bests, choosing)
    }
}
