//! Kernel manifests: a source, its arguments, launches, rules and reference.

mod args;
mod code;
mod external;
mod names;
mod program;
mod program_bench;
mod python;
mod shipping;
mod spelling;

pub use args::{ArgKind, ArgSpec, BufferSpec, DataSpec};
pub use code::{Code, LaunchSpec, ReferenceSpec, SharedCodeSpec};
pub use external::{External, ExternalKind, PROGRAM_KEYS};
pub use program::ProgramSpec;
pub use python::{PYTHON_MANIFEST, PythonBench, has_python_reference};

use crate::expr::{Expr, Template};
use crate::input::document::{Node, NodeKind, SavedText, Table};
use crate::input::files::{Bundle, Folder, MAX_SPEC_BYTES};
use crate::model::error::{Place, Result};
use crate::model::value::Value;
use crate::program::package::MANIFEST;
use crate::space::{Space, require_identifier};
use crate::workload::Workload;
use shipping::Shipper;

const KEYS: [&str; 18] = [
    "name",
    "sizes",
    "shapes",
    "shape_defaults",
    "params",
    "choices",
    "let",
    "require",
    "args",
    "flops",
    "bytes",
    "reference",
    "description",
    "runner",
    "yardstick",
    "prepare",
    "finish",
    "rocm_headers",
];

pub struct Kernel {
    pub name: String,
    pub description: String,
    pub place: Place,
    /// The manifest's own key in `files`.
    pub manifest: String,
    pub files: Bundle,
    pub sizes: Vec<String>,
    pub shapes: Space,
    pub shape_defaults: Space,
    pub params: Space,
    /// The values that a shape key or param may take, where they are limited.
    pub choices: Vec<(String, Vec<Value>)>,
    /// Named expressions; each can read those before it.
    pub lets: Vec<(String, Expr)>,
    pub rules: Vec<Rule>,
    pub workload: Workload,
    pub args: Vec<ArgSpec>,
    pub body: Body,
    pub reference: Option<ReferenceSpec>,
    pub prepare: Option<SharedCodeSpec>,
    pub finish: Option<SharedCodeSpec>,
    /// Headers without which, in the node's ROCm, every case is skipped.
    pub rocm_headers: Vec<String>,
    pub tolerance: Option<Expr>,
    pub flops: Option<Expr>,
    pub bytes: Option<Expr>,
    /// Every expression, for checking names before any is evaluated.
    uses: Vec<names::Use>,
}

pub enum Body {
    Code(Code),
    External(External),
    Python(PythonBench),
}

pub struct Rule {
    pub test: Expr,
    pub reason: Option<Template>,
}

/// Reads one manifest, and gathers the files and expressions that it holds.
struct ManifestReader<'a> {
    shipper: Shipper<'a>,
    uses: Vec<names::Use>,
}

impl ManifestReader<'_> {
    /// A reader of keys that name no file.
    fn of_no_files() -> Self {
        static NOTHING: Folder = Folder::Shipped(Bundle::new());
        Self { shipper: Shipper::new(&NOTHING), uses: Vec::new() }
    }

    fn note(&mut self, expr: &Expr, local: Option<&'static str>) {
        self.uses.push(names::Use { expr: expr.clone(), local: local.into_iter().map(str::to_owned).collect() });
    }

    fn expr(&mut self, node: &Node) -> Result<Expr> {
        Expr::parse(node).inspect(|expr| self.note(expr, None))
    }

    fn optional_expr(&mut self, table: Table<'_>, key: &str) -> Result<Option<Expr>> {
        table.optional(key, |node| self.expr(node))
    }

    fn template(&mut self, node: &Node) -> Result<Template> {
        Template::parse(node).inspect(|template| template.exprs().for_each(|expr| self.note(expr, None)))
    }

    fn rule(&mut self, node: &Node) -> Result<Rule> {
        if !matches!(node.kind, NodeKind::Table(_)) {
            return Ok(Rule { test: self.expr(node)?, reason: None });
        }
        let table = node.table(&["rule", "reason"])?;
        let reason = table.optional("reason", |node| self.template(node))?;
        Ok(Rule { test: self.expr(table.required("rule")?)?, reason })
    }
}

fn identifier(node: &Node) -> Result<String> {
    require_identifier(node.text()?, &node.place).map(str::to_owned)
}

/// Whether a manifest has any of the keys that came with launchers, which older agents refuse.
pub fn has_launcher_keys(manifest: &[u8]) -> bool {
    const NEW_KEYS: [&str; 7] = ["launcher", "prepare", "finish", "rocm_headers", "symbol", "max_wrong", "offset"];
    fn within(node: &Node) -> bool {
        let is_new = |(key, value): &(String, Node)| {
            NEW_KEYS.contains(&key.as_str())
                || (["args", "fields", "launch", "reference"].contains(&key.as_str())
                    && value.items().iter().any(within))
        };
        node.entries().is_ok_and(|entries| entries.iter().any(is_new))
    }
    Node::parse("", manifest).is_ok_and(|root| within(&root))
}

impl Kernel {
    fn bare(name: &str, place: &Place, (manifest, files): (&str, Bundle), body: Body) -> Self {
        Self {
            name: name.into(),
            description: String::new(),
            place: place.clone(),
            manifest: manifest.into(),
            files,
            sizes: Vec::new(),
            shapes: Space::default(),
            shape_defaults: Space::default(),
            params: Space::default(),
            choices: Vec::new(),
            lets: Vec::new(),
            rules: Vec::new(),
            workload: Workload::General,
            args: Vec::new(),
            body,
            reference: None,
            prepare: None,
            finish: None,
            rocm_headers: Vec::new(),
            tolerance: None,
            flops: None,
            bytes: None,
            uses: Vec::new(),
        }
    }

    /// The reference if it is code, `[prepare]` and `[finish]`.
    fn shared_code(&self) -> impl Iterator<Item = &SharedCodeSpec> {
        let reference = match &self.reference {
            Some(ReferenceSpec::Kernel(spec)) => Some(&**spec),
            _ => None,
        };
        reference.into_iter().chain(&self.prepare).chain(&self.finish)
    }

    /// Reads the manifest at `path`, with every file that it needs. `asked_at` is blamed if it cannot be read.
    pub fn load(folder: &Folder, path: &str, asked_at: &Place) -> Result<Self> {
        match (folder, path) {
            (Folder::Shipped(files), MANIFEST) => return Self::unpack(files, asked_at),
            (Folder::Shipped(_), PYTHON_MANIFEST) => return Self::unpack_python(folder, asked_at),
            _ => {}
        }
        let (folder, manifest) = folder.holding(path);
        let mut reader = ManifestReader { shipper: Shipper::new(&folder), uses: Vec::new() };
        let bytes =
            reader.shipper.ship(&manifest, MAX_SPEC_BYTES, asked_at)?.bytes().map_err(|why| asked_at.error(why))?;
        // A stored sweep must still resume, even if it was accepted with a garbled name.
        let root = match folder {
            Folder::Shipped(_) => Node::parse(&manifest, SavedText::of(&bytes).text.as_bytes())?,
            _ => SavedText::of(&bytes).parse_toml(&folder.display(&manifest))?,
        };
        let table = root.table(&[&KEYS[..], &code::BUILD_KEYS, &code::LAUNCH_KEYS, &["launch"]].concat())?;

        let args = reader.args(table.required("args")?)?;
        let code = reader.code(table, None, &args)?;
        let reference = table.optional("reference", |node| reader.reference(node, &code, &args))?;
        let (reference, tolerance) = reference.unzip();
        let prepare = table.optional("prepare", |node| reader.stage(node, "[prepare]", &code, &args))?;
        let finish = table.optional("finish", |node| reader.stage(node, "[finish]", &code, &args))?;
        if reference.is_none() {
            table.forbid(&["finish"], "without a reference")?;
        }
        let runner = table.optional("runner", |node| node.choice("runner", &[("fft", Workload::Fft)]))?;
        let yardstick = table.optional("yardstick", |node| node.choice("yardstick", &[("blas", Workload::Gemm)]))?;
        let files = std::mem::replace(&mut reader.shipper, Shipper::new(&folder)).into_bundle();
        let kernel = Self {
            workload: runner.or(yardstick).unwrap_or_default(),
            tolerance: tolerance.flatten(),
            rocm_headers: table.list("rocm_headers", |node| node.text().map(str::to_owned))?,
            args,
            reference,
            prepare,
            finish,
            ..Self::bare(table.required("name")?.name()?, &root.place, (&manifest, files), Body::Code(code))
        };
        kernel.with_cases(table, reader)
    }

    /// Reads the keys that say which cases there are, which a manifest and a Python bench have in common.
    fn with_cases(self, table: Table<'_>, mut reader: ManifestReader<'_>) -> Result<Self> {
        let space = |key| table.optional(key, Space::parse).map(Option::unwrap_or_default);
        Ok(Self {
            description: table.optional("description", Node::text)?.unwrap_or_default().to_owned(),
            sizes: table.list("sizes", identifier)?,
            shapes: space("shapes")?,
            shape_defaults: space("shape_defaults")?,
            params: space("params")?,
            choices: table.map("choices", |node| node.items().iter().map(Node::value).collect())?,
            lets: table.map("let", |node| reader.expr(node))?,
            rules: table.list("require", |node| reader.rule(node))?,
            flops: reader.optional_expr(table, "flops")?,
            bytes: reader.optional_expr(table, "bytes")?,
            uses: reader.uses,
            ..self
        })
    }
}
