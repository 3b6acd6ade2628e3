//! Sweep files: a name and `[[bench]]` tables.

use hipsweep_kernels::workload::Workload;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use hipsweep_kernels::input::document::{Node, Table};
use hipsweep_kernels::input::files::Folder;
use hipsweep_kernels::manifest::{Kernel, PROGRAM_KEYS};
use hipsweep_kernels::model::error::Result;
use hipsweep_kernels::model::value::{Row, Value};
use hipsweep_kernels::program::package::BlobCache;
use hipsweep_kernels::space::{Space, ValueReader};

use super::shape_list::Shapes;
use super::{BenchSpec, Importer, Spec};

pub fn read(root: &Node, folder: &Folder, path: &str, importer: Importer<'_>) -> Result<Spec> {
    let table = root.table(&["name", "description", "budget", "bench"])?;
    let (folder, _) = folder.holding(path);
    let (mut kernels, mut blob_cache) = (LoadedKernels { by_name: HashMap::new(), importer }, BlobCache::default());
    let benches = table.list("bench", |node| bench(node, &folder, &mut kernels, &mut blob_cache))?;
    if benches.is_empty() {
        return Err(root.place.error("a sweep file needs a `[[bench]]` table, and a kernel manifest needs a `source`"));
    }
    let stem = Path::new(path).file_stem().unwrap_or_default().to_string_lossy();
    Ok(Spec {
        name: table.optional("name", Node::name)?.unwrap_or(&stem).into(),
        description: table.optional("description", Node::text)?.unwrap_or_default().into(),
        budget: table
            .optional("budget", |node| node.value()?.to_string().parse().map_err(|why| node.place.error(why)))?,
        benches,
    })
}

struct LoadedKernels<'a> {
    by_name: HashMap<&'a str, Arc<Kernel>>,
    importer: Importer<'a>,
}

fn kernel<'a>(table: Table<'a>, folder: &Folder, kernels: &mut LoadedKernels<'a>) -> Result<Arc<Kernel>> {
    let named = table.get("kernel").ok_or_else(|| table.place.error("a bench needs a `kernel` or a `command`"))?;
    table.forbid(&PROGRAM_KEYS, "to a bench with a `kernel`")?;
    let kernel = match kernels.by_name.get(named.text()?) {
        Some(kernel) => kernel.clone(),
        None => super::kernel(named.text()?, folder, kernels.importer, &named.place)?,
    };
    kernels.by_name.insert(named.text()?, kernel.clone());
    if kernel.workload == Workload::General {
        table.forbid(&["library"], "to a kernel that calls no vendor's library")?;
    }
    Ok(kernel)
}

fn bench<'a>(
    node: &'a Node,
    folder: &Folder,
    kernels: &mut LoadedKernels<'a>,
    blob_cache: &mut BlobCache,
) -> Result<BenchSpec> {
    let keys = ["kernel", "name", "group", "base", "shapes", "params", "tags", "library"];
    let table = node.table(&[&keys[..], &PROGRAM_KEYS].concat())?;
    let read: ValueReader = if table.get("command").is_some() { Node::verbatim } else { Node::value };
    let shapes = table.optional("shapes", |node| Shapes::parse(node, folder, read))?;
    let params = table.optional("params", |node| Space::parse_with(node, read))?;
    let kernel = if table.get("command").is_some() {
        table.forbid(&["kernel", "library"], "to a bench with a `command`")?;
        let tables = if let Some(Shapes::Tables(space)) = &shapes { Some(space) } else { None };
        Arc::new(Kernel::of_program(table, folder, tables, params.as_ref(), blob_cache)?)
    } else {
        kernel(table, folder, kernels)?
    };
    let own_group = kernel.python().and_then(|bench| bench.group.clone());
    let defaults = BenchSpec::of(kernel);
    let name = table.optional("name", Node::name)?.unwrap_or(&defaults.name).to_owned();
    let (shapes, list) = shapes.map_or((defaults.shapes, None), Shapes::split);
    Ok(BenchSpec {
        group: table.optional("group", Node::name)?.or(own_group.as_deref()).unwrap_or(&name).to_owned(),
        is_base: table.optional("base", Node::flag)?.unwrap_or(false),
        shapes,
        list,
        params: params.unwrap_or(defaults.params),
        tags: Row(table.map("tags", |node| Ok(Value::Word(node.text()?.into())))?),
        library: table.optional("library", |node| library(node, folder))?,
        kernel: defaults.kernel,
        place: node.place.clone(),
        name,
    })
}

/// Reads a bench's `library`. A bare file name is left for the node's loader to find, and a relative path starts at the
/// sweep file's folder.
fn library(node: &Node, folder: &Folder) -> Result<String> {
    let path = node.text()?;
    if !path.contains('/') {
        return Ok(path.into());
    }
    Ok(std::path::absolute(folder.display(path)).map_err(|why| node.place.error(why))?.display().to_string())
}
