//! The configs of Composable Kernel's reduce tile engine, as a bench of our own reduce kernel.

use std::path::Path;

use hipsweep_kernels::input::document::{Node, Table};
use hipsweep_kernels::model::error::{Place, Result};
use hipsweep_kernels::model::terminal::print_stderr;
use hipsweep_kernels::model::value::Value;
use hipsweep_kernels::space::{Axis, Grid, Space, refuse_too_many};
use itertools::Itertools;

use super::shape_list::whole;
use super::{BenchSpec, Spec};

/// The keys of a tile, in the order in which CK crosses them and writes them in a name.
pub const TILE_KEYS: [&str; 8] = [
    "tile_m",
    "tile_n",
    "warp_per_block_m",
    "warp_per_block_n",
    "warp_tile_m",
    "warp_tile_n",
    "thread_tile_m",
    "thread_tile_n",
];

/// Both algorithms are run, since a config does not say which one it is for.
const ALGORITHMS: [&str; 2] = ["threadwise", "multiblock"];

/// A tile's name as CK writes it, such as `128x128_4x1_32x128_8x8`.
pub fn tile_name<T: std::fmt::Display>(values: &[T]) -> String {
    values.chunks(2).map(|pair| pair.iter().join("x")).join("_")
}

pub fn read(origin: &str, text: &str) -> Result<Spec> {
    let place = Place::whole(origin);
    let Ok(root) = super::json::parse(origin, text)?.into_iter().exactly_one() else {
        return Err(place.error("expected one JSON object"));
    };
    let has = |key| root.entries().is_ok_and(|entries| entries.iter().any(|(name, _)| name == key));
    if has("trait_config") || !(has("tile_config") || has("problem_size")) {
        let wanted = "a reduce config of Composable Kernel, with `problem_size` and `tile_config`";
        return Err(place.error(format!("a JSON sweep is {wanted}; give a list of shapes with --shapes")));
    }
    let config = root.table(&["problem", "problem_size", "tile_config"])?;
    let shapes = shapes(config.required("problem_size")?.table(&["input_shape"])?)?;
    let params = params(config.required("tile_config")?.table(&["fixed", "combination"])?)?;
    let defaults = BenchSpec::of(super::kernel("reduce", &super::builtins(), Default::default(), &place)?);
    Ok(Spec {
        name: Path::new(origin).file_stem().unwrap_or_default().to_string_lossy().into(),
        description: String::new(),
        budget: None,
        benches: vec![BenchSpec { shapes, params, place, ..defaults }],
    })
}

fn number(node: &Node) -> Result<i64> {
    let text = node.text().ok().filter(|text| !text.is_empty());
    let text = text.ok_or_else(|| node.place.error("expected a whole number"))?;
    whole(text).map_err(|why| node.place.error(format!("`{text}` {why}")))
}

fn shapes(sizes: Table<'_>) -> Result<Space> {
    let place = &sizes.required("input_shape")?.place;
    let dims = sizes.list("input_shape", |shape| match shape.items() {
        dims @ ([_, _, _] | [_, _, _, _]) => dims.iter().map(number).try_collect().map(Value::Tuple),
        _ => Err(shape.place.error("each `input_shape` is a list of 3 or 4 numbers")),
    })?;
    let axes = vec![Axis::new("dims", dims, place.clone())?];
    Ok(Space { grids: vec![Grid { axes, ..Grid::empty(place.clone()) }] })
}

fn params(config: Table<'_>) -> Result<Space> {
    let mut tiles: Vec<Vec<i64>> = config.list("fixed", |node| {
        let tile = node.table(&TILE_KEYS)?;
        TILE_KEYS.iter().map(|key| number(tile.required(key)?)).try_collect()
    })?;
    tiles.extend(config.optional("combination", combinations)?.into_iter().flatten());
    if tiles.is_empty() {
        return Err(config.place.error("neither `fixed` nor `combination` gives a tile"));
    }
    let axis = |key, values| Axis::new(key, values, config.place.clone());
    let algorithm = axis("algorithm", ALGORITHMS.map(|word| Value::Word(word.into())).into())?;
    let grids = tiles.into_iter().unique().map(|tile| {
        let axes = TILE_KEYS.iter().zip(&tile).map(|(key, size)| axis(key, vec![Value::Int(*size)]));
        let axes = axes.chain([Ok(algorithm.clone())]).try_collect()?;
        Ok(Grid { name: Some(tile_name(&tile)), axes, ..Grid::empty(config.place.clone()) })
    });
    Ok(Space { grids: grids.collect::<Result<_>>()? })
}

fn combinations(node: &Node) -> Result<Vec<Vec<i64>>> {
    if node.entries()?.is_empty() {
        return Ok(Vec::new());
    }
    let lists = node.table(&TILE_KEYS)?;
    let values = |key: &&str| -> Result<Vec<i64>> {
        Ok(lists.required(key)?.table(&["values"])?.list("values", number)?.into_iter().unique().collect())
    };
    let values: Vec<Vec<i64>> = TILE_KEYS.iter().map(values).try_collect()?;
    if let Some(empty) = values.iter().position(Vec::is_empty) {
        if values.iter().any(|list| !list.is_empty()) {
            print_stderr(&format!(
                "{}: `combination` gives no tile, since `{}` is empty",
                node.place, TILE_KEYS[empty]
            ));
        }
        return Ok(Vec::new());
    }
    let count = values.iter().fold(ALGORITHMS.len() as u64, |count, list| count.saturating_mul(list.len() as u64));
    refuse_too_many(count, &node.place)?;
    Ok(values.into_iter().multi_cartesian_product().collect())
}
