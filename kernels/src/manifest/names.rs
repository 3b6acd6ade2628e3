//! Checks the names in a manifest against the shapes and params that it is to run with.

use std::collections::HashMap;

use itertools::Itertools;

use super::spelling::Spelling;
use super::{Body, Kernel, SharedCodeSpec};
use crate::expr::{DEVICE_NAMES, Expr};
use crate::input::document::text;
use crate::model::error::{Result, unknown};
use crate::model::value::Value;
use crate::space::{Grid, Space};

pub(super) struct Use {
    pub expr: Expr,
    /// Names that only this expression has, such as the element index.
    pub local: Vec<String>,
}

impl Kernel {
    pub fn shape_keys(&self) -> Vec<&str> {
        let sizes = self.sizes.iter().map(String::as_str);
        let declared = self.external().into_iter().flat_map(|external| &external.shape_keys).map(String::as_str);
        sizes.chain(self.shape_defaults.keys()).chain(self.shapes.keys()).chain(declared).unique().collect()
    }

    /// The names that expressions need a shape or a variant to give.
    pub fn free_names(&self) -> impl Iterator<Item = &str> {
        let names = self.uses.iter().flat_map(|used| used.expr.names.iter().filter(|name| !used.local.contains(name)));
        names
            .map(String::as_str)
            .filter(|name| !DEVICE_NAMES.contains(name) && self.lets.iter().all(|(own, _)| own != name))
    }

    /// Whether an expression or the source reads `key`, which a manifest without defaults never declares.
    pub fn reads(&self, key: &str) -> bool {
        let is_use = |word: &str| word.strip_prefix(key).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'));
        let in_source = |path: &String| {
            let source = self.files.get(path).and_then(|blob| blob.bytes().ok()).unwrap_or_default();
            text(&source).split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(is_use)
        };
        let reference = self.shared_code().map(|spec| &spec.code.source.files);
        let own = match &self.body {
            Body::Code(code) => Some(&code.source.files),
            Body::External(_) => None,
            Body::Python(bench) if bench.takes_option(key) || in_source(&bench.file) => return true,
            Body::Python(_) => None,
        };
        self.uses.iter().any(|used| used.expr.names.iter().any(|name| name == key))
            || own.into_iter().chain(reference).flatten().any(in_source)
    }

    /// Fills in defaults, normalizes order and spelling, and refuses shapes and params that the manifest could not run.
    pub fn admit(&self, shapes: &mut Space, params: &mut Space) -> Result<()> {
        let (shape_keys, param_keys) = (self.shape_keys(), self.params.keys().collect_vec());
        self.refuse_unknown(shapes, "shape key", &shape_keys)?;
        // A program's params are declared by being given.
        if self.external().is_none() {
            self.refuse_unknown(params, "param", &param_keys)?;
        }
        for SharedCodeSpec { params: own, place, title, .. } in self.shared_code() {
            if let Some(key) = own.keys().find(|key| !param_keys.contains(key) && !self.reads(key)) {
                return Err(place.error(format!("{title}: {}", unknown("param", key, &param_keys))));
            }
        }
        // A program may have no shape at all.
        if self.external().is_none() || shapes.axes().next().is_some() {
            shapes.grids.iter().try_for_each(|grid| self.check_sizes(grid))?;
            shapes.complete_from(&self.shape_defaults)?;
        }
        shapes.complete_from(&self.shapes)?;
        params.complete_from(&self.params)?;
        shapes.order_keys(&shape_keys);
        params.order_keys(&param_keys);
        for axis in params.grids.iter_mut().flat_map(|grid| &mut grid.axes) {
            axis.values = axis.values.iter().map(Value::as_param).collect();
        }
        let mut spellings = HashMap::new();
        for axis in shapes.grids.iter_mut().chain(&mut params.grids).flat_map(|grid| &mut grid.axes) {
            let spelling = spellings.entry(axis.key.clone()).or_insert_with(|| Spelling::of(self, &axis.key));
            let values = axis.values.iter().map(|value| spelling.apply(value).map_err(|why| axis.place.error(why)));
            axis.values = values.try_collect()?;
        }

        let (shape_keys, lets) = (shapes.keys().collect_vec(), self.lets.iter().map(|(name, _)| name.as_str()));
        if let Some(axis) = params.axes().find(|axis| shape_keys.contains(&axis.key.as_str())) {
            return Err(axis.place.error(format!("`{}` is both a param and a key of the shape", axis.key)));
        }
        let given = shape_keys.into_iter().chain(params.keys()).collect_vec();
        if let Some((name, expr)) = self.lets.iter().find(|(name, _)| given.contains(&name.as_str())) {
            return Err(expr.place.error(format!("`{name}` is already a param or a key of the shape")));
        }
        for (index, (_, expr)) in self.lets.iter().enumerate() {
            check_names(expr, given.iter().copied().chain(lets.clone().take(index)))?;
        }
        for Use { expr, local } in &self.uses {
            check_names(expr, given.iter().copied().chain(lets.clone()).chain(local.iter().map(String::as_str)))?;
        }
        [shapes, params].into_iter().try_for_each(|space| self.refuse_gaps(space))
    }

    fn refuse_unknown(&self, space: &Space, what: &str, declared: &[&str]) -> Result<()> {
        let mut undeclared = space.axes().unique_by(|axis| &axis.key).filter(|axis| !declared.contains(&&*axis.key));
        match undeclared.find(|axis| !self.reads(&axis.key)) {
            Some(axis) => Err(axis.place.error(format!("{}: {}", self.name, unknown(what, &axis.key, declared)))),
            None => Ok(()),
        }
    }

    /// Fails if a key that an expression reads is missing from some rows.
    fn refuse_gaps(&self, space: &Space) -> Result<()> {
        let is_read = |key: &&str| self.uses.iter().any(|used| used.expr.names.iter().any(|name| name == key));
        for key in space.keys().filter(is_read) {
            if let Some(grid) = space.grids.iter().find(|grid| grid.axis(key).is_none()) {
                return Err(grid.place.error(format!("this row has no `{key}`, which {} needs", self.name)));
            }
        }
        Ok(())
    }

    fn check_sizes(&self, shape: &Grid) -> Result<()> {
        let is_size = |value: &&Value| match value {
            Value::Int(size) => *size >= 0,
            Value::Tuple(sizes) => sizes.iter().all(|size| *size >= 0),
            // A program that does not list its sizes has whatever it reads as sizes, so any value is allowed.
            _ => self.external().is_some(),
        };
        for size in &self.sizes {
            let Some(axis) = shape.axis(size) else {
                if self.shape_defaults.keys().contains(size.as_str()) {
                    continue;
                }
                let sizes = self.sizes.join(", ");
                return Err(shape.place.error(format!("the shape has no `{size}`; {} takes {sizes}", self.name)));
            };
            if let Some(value) = axis.values.iter().find(|value| !is_size(value)) {
                let wanted = "a whole number that is not negative, or a tuple such as \"32x7\"";
                return Err(axis.place.error(format!("the size `{size}` is `{value}`, and must be {wanted}")));
            }
        }
        Ok(())
    }
}

fn check_names<'a>(expr: &Expr, known: impl Iterator<Item = &'a str>) -> Result<()> {
    let known = known.chain(DEVICE_NAMES).collect_vec();
    match expr.names.iter().find(|name| !known.contains(&name.as_str())) {
        Some(name) => Err(expr.place.error(format!("in `{}`: {}", expr.source, unknown("name", name, known)))),
        None => Ok(()),
    }
}
