//! A line for each instance that would be built, as Composable Kernel lists its own.

use std::io::{self, Write};

use hipsweep_kernels::model::terminal::on_one_line;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use crate::record::{Case, Report, Status};
use crate::spec::ck_reduce::{TILE_KEYS, tile_name};

/// Names a case as CK names a reduce instance: its family, variant and shape. `None` for any other kind of case.
fn reduce_instance(case: &Case) -> Option<[String; 3]> {
    let params = &case.variant.params;
    let tile: Vec<_> = TILE_KEYS.iter().map(|key| params.get(key)).collect::<Option<_>>()?;
    Some([
        format!("multiops_{}", params.get("algorithm")?),
        tile_name(&tile),
        case.shape.shape.get("dims")?.to_string(),
    ])
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    // The cases are regrouped, since a report goes shape by shape and CK's list has the shapes innermost.
    let mut families: IndexMap<String, IndexMap<String, IndexSet<String>>> = IndexMap::new();
    for case in report.cases().filter_ok(|case| !case.variant.is_yardstick) {
        let case = case?;
        let own = || [case.name.bench.clone(), case.variant.name.clone(), case.shape.shape.canonical().to_string()];
        let [family, variant, shape] = reduce_instance(&case).unwrap_or_else(own);
        let shapes = families.entry(family).or_default().entry(variant).or_default();
        shapes.extend((case.status() != Status::Skipped).then_some(shape));
    }
    for (family, variants) in &families {
        for (variant, shape) in
            variants.iter().flat_map(|(variant, shapes)| shapes.iter().map(move |shape| (variant, shape)))
        {
            let name = [family, variant, shape].into_iter().filter(|part| !part.is_empty()).join("_");
            writeln!(out, "{}", on_one_line(&name))?;
        }
    }
    Ok(())
}
