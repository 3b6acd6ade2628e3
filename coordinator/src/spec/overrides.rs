//! `--shape`, `--shapes`, `--set` and `--against`.

use hipsweep_kernels::manifest::Kernel;
use hipsweep_kernels::model::error::{Place, Result, unknown};
use hipsweep_kernels::model::terminal::print_stderr;
use hipsweep_kernels::model::value::Value;
use hipsweep_kernels::space::{Axis, Grid, Space};
use hipsweep_kernels::workload::Workload;
use itertools::Itertools;

use super::shape_list::{Notes, Shapes, is_like_a_size};
use super::{BenchSpec, Importer, Spec};

pub struct Overrides<'a> {
    pub shapes: &'a [String],
    pub lists: &'a [String],
    pub sets: &'a [String],
    pub against: Option<&'a str>,
    pub importer: Importer<'a>,
}

impl Overrides<'_> {
    pub fn apply(&self, spec: &mut Spec) -> Result<()> {
        let sets =
            self.sets.iter().filter_map(|text| text.split_once('=')).map(|(key, values)| (key.trim(), values.trim()));
        let sets = sets.collect_vec();
        if let Some(key) = sets.iter().map(|(key, _)| key).duplicates().next() {
            return Err(
                Place::whole("--set").error(format!("`{key}` is set twice; write {key}=V1,V2 for several values"))
            );
        }
        let lists =
            self.lists.iter().map(|name| Shapes::named(name, &super::current_folder(), &Place::whole("--shapes")));
        let (lists, mut notes): (Vec<Shapes>, _) = (lists.try_collect()?, Notes::default());
        if !lists.is_empty() {
            merge_tables(spec);
        }
        for bench in &mut spec.benches {
            if let Some(list) = bench.list.take() {
                bench.shapes = list.read_for(bench, &sets, &mut notes)?;
            }
            let mut grids: Vec<Grid> = self.shapes.iter().map(|text| shape(text, bench)).try_collect()?;
            for list in &lists {
                grids.extend(match list {
                    Shapes::Tables(space) => space.grids.clone(),
                    Shapes::List(list) => list.read_for(bench, &sets, &mut notes)?.grids,
                });
            }
            if !grids.is_empty() {
                replace_shapes(bench, Space { grids })?;
            }
        }
        notes.lines().for_each(|note| print_stderr(&note));
        self.sets.iter().try_for_each(|text| set(spec, text, &notes))?;
        self.against.map_or(Ok(()), |old| add_bases(spec, old, self.importer))
    }
}

fn value(text: &str, place: &Place) -> Result<Value> {
    text.parse().map_err(|why: String| place.error(why))
}

/// Parses a flag's value for `key`. A program gets the text as it was typed, unless the key is one of its sizes.
fn value_for(kernel: &Kernel, key: &str, text: &str, place: &Place) -> Result<Value> {
    let text = text.trim();
    let is_size = kernel.sizes.iter().any(|size| size == key) && is_like_a_size(text);
    if kernel.external().is_none() || is_size || text.is_empty() {
        value(text, place)
    } else {
        Ok(Value::verbatim(text))
    }
}

/// Merges an FFT suite's tables into one bench with no `table` tag, since `--shapes` replaces all that differs.
fn merge_tables(spec: &mut Spec) {
    let is_table = |bench: &BenchSpec| bench.kernel.workload == Workload::Fft && bench.tags.get("table").is_some();
    let runs = |bench: &BenchSpec| {
        let params = bench.params.axes().map(|axis| (axis.key.clone(), axis.values.clone())).collect_vec();
        (bench.kernel.name.clone(), bench.library.clone(), bench.is_base, params)
    };
    let tables = spec.benches.iter().filter(|bench| is_table(bench)).collect_vec();
    if tables.len() < 2 || !tables.into_iter().map(runs).all_equal() {
        return;
    }
    let mut is_first = true;
    spec.benches.retain(|bench| !is_table(bench) || std::mem::take(&mut is_first));
    if let Some(bench) = spec.benches.iter_mut().find(|bench| is_table(bench)) {
        (bench.name, bench.group) = (spec.name.clone(), spec.name.clone());
        bench.tags.0.retain(|(tag, _)| tag != "table");
    }
}

/// Replaces a bench's shapes. Keys other than the sizes, such as `dtype`, keep their values unless the flag names them.
fn replace_shapes(bench: &mut BenchSpec, mut shapes: Space) -> Result<()> {
    let sizes = &bench.kernel.sizes;
    bench.shapes.grids.iter_mut().for_each(|grid| grid.axes.retain(|axis| !sizes.contains(&axis.key)));
    shapes.complete_from(&bench.shapes)?;
    bench.shapes = shapes;
    Ok(())
}

fn shape(text: &str, bench: &BenchSpec) -> Result<Grid> {
    let (place, sizes) = (Place::whole(format!("--shape {text}")), &bench.kernel.sizes);
    let misfit = || {
        let by_name = sizes.iter().map(|size| format!("{size}=…")).join(",");
        place.error(format!("{} takes its sizes as {} or {by_name}", bench.kernel.name, sizes.join("x")))
    };
    let mut pairs: Vec<(&str, Value)> = Vec::new();
    for part in text.split(',') {
        match (part.split_once('='), &sizes[..]) {
            (Some((key, given)), _) => pairs.push((key.trim(), value_for(&bench.kernel, key.trim(), given, &place)?)),
            (None, _) if !pairs.is_empty() => return Err(misfit()),
            (None, [only]) => pairs.push((only, value_for(&bench.kernel, only, part, &place)?)),
            (None, _) => match value(part, &place)? {
                Value::Tuple(numbers) if numbers.len() == sizes.len() => {
                    pairs.extend(sizes.iter().map(String::as_str).zip(numbers.into_iter().map(Value::Int)));
                }
                _ => return Err(misfit()),
            },
        }
    }
    if let Some(key) = pairs.iter().map(|(key, _)| key).duplicates().next() {
        return Err(place.error(format!("`{key}` is given twice")));
    }
    let axes = pairs.into_iter().map(|(key, value)| Axis::new(key, vec![value], place.clone())).try_collect()?;
    Ok(Grid { axes, ..Grid::empty(place) })
}

/// Applies one `--set` to every bench that has its key.
fn set(spec: &mut Spec, text: &str, notes: &Notes) -> Result<()> {
    let place = Place::whole(format!("--set {text}"));
    let (key, values) = text.split_once('=').ok_or_else(|| place.error("expected KEY=VALUE or KEY=V1,V2"))?;
    let key = key.trim();
    let (mut is_used, mut known) = (notes.overridden.contains(key), Vec::new());
    for BenchSpec { kernel, shapes, params, .. } in &mut spec.benches {
        let values = values.split(',').map(|text| value_for(kernel, key, text, &place)).try_collect()?;
        let axis = Axis::new(key, values, place.clone())?;
        let shape_keys = kernel.shape_keys().into_iter().chain(shapes.keys()).map(str::to_owned).collect_vec();
        let param_keys = kernel.params.keys().chain(params.keys()).map(str::to_owned).collect_vec();
        if shape_keys.contains(&axis.key) {
            shapes.set(&axis);
            is_used = true;
        } else if param_keys.contains(&axis.key) || (!notes.overridden.contains(&axis.key) && kernel.reads(&axis.key)) {
            params.set(&axis);
            is_used = true;
        }
        known.extend(shape_keys.into_iter().chain(param_keys));
    }
    if is_used { Ok(()) } else { Err(place.error(unknown("param or shape key", key, known.iter().unique()))) }
}

/// Adds to each bench of the kernel a copy that runs the old manifest, as the base of its group.
fn add_bases(spec: &mut Spec, old: &str, importer: Importer<'_>) -> Result<()> {
    let place = Place::whole("--against");
    let old = super::kernel(old, &super::current_folder(), importer, &place)?;
    let is_only_kernel = spec.benches.iter().map(|bench| &bench.kernel.name).all_equal();
    let renewed = spec.benches.iter().filter(|bench| is_only_kernel || bench.kernel.name == old.name);
    let bases = renewed.map(|new| {
        let mut base =
            BenchSpec { name: format!("{}-base", new.name), is_base: true, kernel: old.clone(), ..new.clone() };
        // The old kernel does not read a new param, so all that param's values pair with one old variant.
        let keys = base.params.keys().filter(|key| old.params.keys().contains(key) || old.reads(key));
        let keys = keys.map(str::to_owned).collect_vec();
        base.params.grids.iter_mut().for_each(|grid| grid.axes.retain(|axis| keys.contains(&axis.key)));
        base
    });
    let bases = bases.collect_vec();
    if bases.is_empty() {
        return Err(place.error(format!("the sweep has several kernels, and none is named `{}`", old.name)));
    }
    if let Some(base) = spec.benches.iter().find(|bench| bench.is_base) {
        return Err(base.place.error("this bench is a base already, so --against cannot add another"));
    }
    spec.benches.extend(bases);
    Ok(())
}
