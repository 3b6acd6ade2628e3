//! A manifest's `args`: buffers, scalars and structs.

use itertools::Itertools;

use super::{ManifestReader, identifier};
use crate::expr::{Expr, Formula, Template};
use crate::input::document::{Node, Table};
use crate::job::{Role, ShippedFile};
use crate::model::dtype::DType;
use crate::model::error::{Place, Result};
use crate::model::value::Value;

const DATA_KEYS: [&str; 5] = ["uniform", "normal", "constant", "fill", "file"];
const CHECK_KEYS: [&str; 3] = ["tolerance", "scale", "max_wrong"];
const OTHER_KEYS: [&str; 10] = ["name", "type", "role", "len", "rows", "value", "fields", "align", "offset", "symbol"];
/// No GPU takes a larger block of arguments.
const MAX_OFFSET: i64 = 1 << 15;
const ROLES: [(&str, PointerRole); 7] = [
    ("input", PointerRole::Buffer(Role::Input)),
    ("output", PointerRole::Buffer(Role::Output)),
    ("inout", PointerRole::Buffer(Role::InOut)),
    ("zeroed", PointerRole::Buffer(Role::Zeroed)),
    ("scratch", PointerRole::Buffer(Role::Scratch)),
    ("null", PointerRole::Null),
    ("stream", PointerRole::Stream),
];

#[derive(Clone, Copy)]
enum PointerRole {
    Buffer(Role),
    Null,
    Stream,
}

pub struct ArgSpec {
    pub name: String,
    pub place: Place,
    pub kind: ArgKind,
    /// The least alignment in bytes, as `alignas` gives it.
    pub alignment: usize,
    /// Where a field starts in its struct, if that is stated.
    pub offset: Option<usize>,
    /// The variable that takes a buffer's data, in place of a parameter.
    pub symbol: Option<Template>,
}

pub enum ArgKind {
    Buffer(Box<BufferSpec>),
    /// A scalar, or a C array if there are several values.
    Scalar {
        dtype: Template,
        values: Vec<Expr>,
    },
    Null,
    Stream,
    Struct(Vec<ArgSpec>),
}

pub struct BufferSpec {
    pub dtype: Template,
    pub role: Role,
    pub len: Expr,
    pub data: Option<DataSpec>,
    /// A row's length, and the bounds of its factor.
    pub rows: Option<[Expr; 3]>,
    pub tolerance: Option<Expr>,
    pub scale: Option<Expr>,
    pub max_wrong: Option<Expr>,
}

pub enum DataSpec {
    Uniform(Expr, Expr),
    Normal(Expr, Expr),
    Constant(Expr),
    Fill(Expr),
    /// A path, and every file that it could name, with its size.
    File(Template, Vec<(ShippedFile, u64)>),
}

impl ArgSpec {
    /// This argument and its fields, at any depth.
    pub fn flatten(&self) -> Vec<&Self> {
        let fields = match &self.kind {
            ArgKind::Struct(fields) => &fields[..],
            _ => &[],
        };
        std::iter::once(self).chain(fields.iter().flat_map(Self::flatten)).collect()
    }

    pub fn role(&self) -> Option<Role> {
        match &self.kind {
            ArgKind::Buffer(buffer) => Some(buffer.role),
            _ => None,
        }
    }
}

impl ManifestReader<'_> {
    pub(super) fn args(&mut self, node: &Node) -> Result<Vec<ArgSpec>> {
        let args = self.arg_list(node)?;
        match args.iter().find(|arg| arg.offset.is_some()) {
            Some(arg) => {
                Err(arg.place.error("`offset` is for a field; put all the arguments in one struct's `fields`"))
            }
            None => Ok(args),
        }
    }

    fn fields(&mut self, node: &Node) -> Result<Vec<ArgSpec>> {
        let fields = self.arg_list(node)?;
        match fields.iter().find(|field| field.symbol.is_some() || matches!(field.kind, ArgKind::Stream)) {
            Some(field) => Err(field.place.error("a field can neither be the stream nor have a `symbol`")),
            None => Ok(fields),
        }
    }

    fn arg_list(&mut self, node: &Node) -> Result<Vec<ArgSpec>> {
        let args: Vec<ArgSpec> = node.items().iter().map(|item| self.arg(item)).try_collect()?;
        let buffers = args.iter().flat_map(ArgSpec::flatten).filter(|arg| arg.role().is_some());
        let repeated = args.iter().duplicates_by(|arg| &arg.name).chain(buffers.duplicates_by(|arg| &arg.name)).next();
        match repeated {
            Some(arg) => Err(arg.place.error(format!("two arguments are named `{}`", arg.name))),
            None => Ok(args),
        }
    }

    fn arg(&mut self, node: &Node) -> Result<ArgSpec> {
        let table = node.table(&[&OTHER_KEYS[..], &DATA_KEYS, &CHECK_KEYS].concat())?;
        let name = identifier(table.required("name")?)?;
        let buffer_keys = [&["len", "rows", "symbol"][..], &DATA_KEYS, &CHECK_KEYS].concat();
        let kind = if let Some(fields) = table.get("fields") {
            table.forbid(&[&["role", "value"][..], &buffer_keys].concat(), "to a struct; put it on a field")?;
            table.optional("type", |node| node.choice("type for `fields`", &[("struct", ())]))?;
            ArgKind::Struct(self.fields(fields)?)
        } else if let Some(role) = table.get("role") {
            table.forbid(&["value"], "to a buffer; `constant` or `fill` sets its data")?;
            match role.choice("role", &ROLES)? {
                PointerRole::Buffer(role) => ArgKind::Buffer(Box::new(self.buffer(table, role)?)),
                PointerRole::Null => table.forbid(&buffer_keys, "to a null pointer").map(|()| ArgKind::Null)?,
                PointerRole::Stream => table.forbid(&buffer_keys, "to the stream").map(|()| ArgKind::Stream)?,
            }
        } else if table.get("value").is_some() {
            table.forbid(&buffer_keys, "to a scalar; a buffer has a `role`")?;
            ArgKind::Scalar { dtype: self.dtype(table)?, values: table.list("value", |node| self.expr(node))? }
        } else {
            let wanted = "a `role` (a buffer), a `value` (a scalar) or `fields` (a struct)";
            return Err(node.place.error(format!("the argument `{name}` needs {wanted}")));
        };
        let alignment = table.optional("align", |node| match node.value()? {
            Value::Int(bytes @ 1..=256) if bytes.count_ones() == 1 => Ok(bytes as usize),
            _ => Err(node.place.error("`align` is a power of two, up to 256")),
        })?;
        let offset = table.optional("offset", |node| match node.value()? {
            Value::Int(bytes @ 0..=MAX_OFFSET) => Ok(bytes as usize),
            _ => Err(node.place.error(format!("`offset` is a number of bytes, up to {MAX_OFFSET}"))),
        })?;
        let symbol = table.optional("symbol", |node| self.template(node))?;
        Ok(ArgSpec { name, place: node.place.clone(), kind, offset, symbol, alignment: alignment.unwrap_or(1) })
    }

    fn dtype(&mut self, table: Table<'_>) -> Result<Template> {
        let template = self.template(table.required("type")?)?;
        template.fixed().map(str::parse::<DType>).transpose().map_err(|why| template.place.error(why))?;
        Ok(template)
    }

    fn buffer(&mut self, table: Table<'_>, role: Role) -> Result<BufferSpec> {
        if matches!(role, Role::Output | Role::Zeroed) {
            table.forbid(&DATA_KEYS, "to an output; a buffer that is read and written has the role `inout`")?;
        }
        if role != Role::Input {
            table.forbid(&["symbol"], "to a buffer that is not an input")?;
        }
        if !role.is_checked() {
            table.forbid(&CHECK_KEYS, "to a buffer that is not an output")?;
        }
        if table.get("uniform").or(table.get("normal")).is_none() {
            table.forbid(&["rows"], "without `uniform` or `normal`")?;
        }
        Ok(BufferSpec {
            dtype: self.dtype(table)?,
            role,
            len: self.expr(table.required("len")?)?,
            data: self.data(table)?,
            rows: table.optional("rows", |node| self.rows(node))?,
            tolerance: self.optional_expr(table, "tolerance")?,
            scale: self.optional_expr(table, "scale")?,
            max_wrong: self.optional_expr(table, "max_wrong")?,
        })
    }

    fn rows(&mut self, node: &Node) -> Result<[Expr; 3]> {
        let table = node.table(&["len", "scale"])?;
        let [low, high] = table.required("scale")?.items() else {
            return Err(node.place.error("`scale` takes [low, high]"));
        };
        Ok([self.expr(table.required("len")?)?, self.expr(low)?, self.expr(high)?])
    }

    fn data(&mut self, table: Table<'_>) -> Result<Option<DataSpec>> {
        let mut given = DATA_KEYS.iter().filter_map(|key| Some((*key, table.get(key)?)));
        let Some((key, node)) = given.next() else { return Ok(None) };
        if let Some((other, node)) = given.next() {
            return Err(node.place.error(format!("a buffer takes `{key}` or `{other}`, not both")));
        }
        Ok(Some(match (key, node.items()) {
            ("uniform", [low, high]) => DataSpec::Uniform(self.expr(low)?, self.expr(high)?),
            ("uniform", _) => return Err(node.place.error("`uniform` takes [low, high]")),
            ("normal", [mean, deviation]) => DataSpec::Normal(self.expr(mean)?, self.expr(deviation)?),
            ("normal", _) => return Err(node.place.error("`normal` takes [mean, standard deviation]")),
            ("constant", _) => DataSpec::Constant(self.expr(node)?),
            ("fill", _) => DataSpec::Fill(Expr::parse(node).inspect(|expr| self.note(expr, Some(Formula::INDEX)))?),
            _ => {
                let path = self.template(node)?;
                let files = self.shipper.files_like(&path)?;
                DataSpec::File(path, files)
            }
        }))
    }
}
