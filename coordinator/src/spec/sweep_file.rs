//! Sweep files: a name and `[[bench]]` tables.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use hipsweep_kernels::document::Node;
use hipsweep_kernels::error::Result;
use hipsweep_kernels::files::Folder;
use hipsweep_kernels::manifest::Kernel;
use hipsweep_kernels::space::Space;
use hipsweep_kernels::value::{Row, Value};

use super::shape_list::Shapes;
use super::{BenchSpec, Spec};

pub fn read(root: &Node, folder: &Folder, path: &str) -> Result<Spec> {
    let table = root.table(&["name", "description", "bench"])?;
    let (folder, _) = folder.holding(path);
    let mut kernels = HashMap::new();
    let benches = table.list("bench", |node| bench(node, &folder, &mut kernels))?;
    if benches.is_empty() {
        return Err(root.place.error("a sweep file needs a `[[bench]]` table, and a kernel manifest needs a `source`"));
    }
    let stem = Path::new(path).file_stem().unwrap_or_default().to_string_lossy();
    Ok(Spec {
        name: table.optional("name", Node::name)?.unwrap_or(&stem).into(),
        description: table.optional("description", Node::text)?.unwrap_or_default().into(),
        benches,
    })
}

fn bench<'a>(node: &'a Node, folder: &Folder, kernels: &mut HashMap<&'a str, Arc<Kernel>>) -> Result<BenchSpec> {
    let table = node.table(&["kernel", "name", "group", "base", "shapes", "params", "tags", "library"])?;
    let named = table.required("kernel")?;
    let kernel = match kernels.get(named.text()?) {
        Some(kernel) => kernel.clone(),
        None => super::kernel(named.text()?, folder, &named.place)?,
    };
    kernels.insert(named.text()?, kernel.clone());
    if !kernel.is_fft && !kernel.has_yardstick {
        table.forbid(&["library"], "to a kernel that calls no vendor's library")?;
    }
    let defaults = BenchSpec::of(kernel);
    let name = table.optional("name", Node::name)?.unwrap_or(&defaults.name).to_owned();
    let (shapes, list) =
        table.optional("shapes", |node| Shapes::parse(node, folder))?.map_or((defaults.shapes, None), Shapes::split);
    Ok(BenchSpec {
        group: table.optional("group", Node::name)?.unwrap_or(&name).to_owned(),
        is_base: table.optional("base", Node::flag)?.unwrap_or(false),
        shapes,
        list,
        params: table.optional("params", Space::parse)?.unwrap_or(defaults.params),
        tags: Row(table.map("tags", |node| Ok(Value::Word(node.text()?.into())))?),
        library: table.optional("library", |node| library(node, folder))?,
        kernel: defaults.kernel,
        place: node.place.clone(),
        name,
    })
}

/// A bare file name is left for the node's loader to find. A relative path starts at the sweep file.
fn library(node: &Node, folder: &Folder) -> Result<String> {
    let path = node.text()?;
    if !path.contains('/') {
        return Ok(path.into());
    }
    Ok(std::path::absolute(folder.display(path)).map_err(|why| node.place.error(why))?.display().to_string())
}
