//! Makes a `Kernel` of a Python bench, from the manifest that the `hipsweep` module writes for it.

use itertools::Itertools;

use super::shipping::Shipper;
use super::{Body, Kernel, ManifestReader};
use crate::expr::Expr;
use crate::input::blob::Blob;
use crate::input::document::{Node, Table};
use crate::input::files::{Bundle, Folder, join};
use crate::model::error::{Place, Result};

/// The manifest's key among the shipped files.
pub const PYTHON_MANIFEST: &str = ".hipsweep-python.toml";

/// The decorator's keywords, besides `inputs` and `reference`.
const KEYS: [&str; 16] = [
    "name",
    "group",
    "description",
    "sizes",
    "shapes",
    "shape_defaults",
    "params",
    "choices",
    "let",
    "require",
    "flops",
    "bytes",
    "tolerance",
    "scale",
    "max_wrong",
    "files",
];

/// What the module found by importing the file.
const FOUND: [&str; 5] = ["file", "modules", "has_reference", "uses_triton", "is_autotuned"];

/// Triton's options, which a config may set although no source mentions them.
const TRITON_OPTIONS: [&str; 7] =
    ["num_warps", "num_stages", "num_ctas", "maxnreg", "waves_per_eu", "matrix_instr_nonkdim", "kpack"];

pub struct PythonBench {
    pub file: String,
    pub digest: String,
    pub group: Option<String>,
    pub has_reference: bool,
    pub uses_triton: bool,
    pub is_autotuned: bool,
    pub scale: Option<Expr>,
    pub max_wrong: Option<Expr>,
}

impl PythonBench {
    pub(super) fn takes_option(&self, key: &str) -> bool {
        self.is_autotuned && TRITON_OPTIONS.contains(&key)
    }
}

/// Whether a manifest's reference is a Python function, which older agents refuse.
pub fn has_python_reference(manifest: &[u8]) -> bool {
    let entry =
        |node: &Node, key| node.entries().ok()?.iter().find(|(name, _)| name == key).map(|(_, node)| node.clone());
    Node::parse("", manifest).ok().and_then(|root| entry(&entry(&root, "reference")?, "function")).is_some()
}

impl Kernel {
    pub fn python(&self) -> Option<&PythonBench> {
        if let Body::Python(bench) = &self.body { Some(bench) } else { None }
    }

    /// `folder` holds the bench's file, and errors are put down to `origin`.
    pub fn of_python(folder: &Folder, origin: &str, manifest: &[u8]) -> Result<Self> {
        let root = Node::parse(origin, manifest)?;
        let root = root.table(&["keys", "found"])?;
        let (keys, found) = (root.required("keys")?.table(&KEYS)?, root.required("found")?.table(&FOUND)?);
        let flag = |key| found.required(key)?.flag();
        if !flag("has_reference")? {
            keys.forbid(&["tolerance", "scale", "max_wrong"], "without a `reference`")?;
        }
        let (mut reader, files) = (ManifestReader::of_no_files(), shipped(folder, keys, found)?);
        let hashes = files.iter().map(|(path, blob)| format!("{path}\0{}\0", blob.hash)).join("");
        let bench = PythonBench {
            file: found.required("file")?.text()?.into(),
            digest: Blob::new(hashes.into_bytes()).hash,
            group: keys.optional("group", Node::name)?.map(str::to_owned),
            has_reference: flag("has_reference")?,
            uses_triton: flag("uses_triton")?,
            is_autotuned: flag("is_autotuned")?,
            scale: reader.optional_expr(keys, "scale")?,
            max_wrong: reader.optional_expr(keys, "max_wrong")?,
        };

        let files = files.into_iter().chain([(PYTHON_MANIFEST.into(), Blob::new(manifest))]).collect();
        let bare =
            Self::bare(keys.required("name")?.name()?, keys.place, (PYTHON_MANIFEST, files), Body::Python(bench));
        Self { tolerance: reader.optional_expr(keys, "tolerance")?, ..bare }.with_cases(keys, reader)
    }

    /// Rebuilds a Python bench from the files that an agent received.
    pub(super) fn unpack_python(folder: &Folder, asked_at: &Place) -> Result<Self> {
        let manifest = folder.read(PYTHON_MANIFEST, u64::MAX).map_err(|why| asked_at.error(why))?;
        Self::of_python(folder, "the Python bench", &manifest)
    }
}

/// The local modules, and the data that `files` names.
fn shipped(folder: &Folder, keys: Table<'_>, found: Table<'_>) -> Result<Bundle> {
    let mut shipper = Shipper::new(folder);
    let mut paths = found.list("modules", |node| Ok(node.text()?.to_owned()))?;
    for named in keys.list("files", |node| Ok(join("", node.name()?)))? {
        let inside = if folder.has_file(&named) { None } else { folder.list(&named).ok() };
        paths.extend(inside.unwrap_or(vec![named]));
    }
    paths.iter().try_for_each(|path| shipper.file(path, keys.place).map(drop))?;
    Ok(shipper.into_bundle())
}
