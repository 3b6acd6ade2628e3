//! Says once what all of a group's shapes share, and then names each by the rest.

use std::collections::HashMap;
use std::io;

use hipsweep_kernels::model::terminal::on_one_line;

use crate::record::{Case, Report};
use crate::report::short_names::ShortNames;

#[derive(Default)]
pub struct ShapeNames {
    by_group: HashMap<String, ShortNames>,
    last_group: Option<String>,
}

impl ShapeNames {
    pub fn of(report: &Report) -> io::Result<Self> {
        let mut by_group = HashMap::<String, ShortNames>::new();
        report.visit_shapes(&mut |group, shape| {
            by_group.entry(group.into()).or_default().add(&shape.canonical().to_string())
        })?;
        Ok(Self { by_group, last_group: None })
    }

    /// The line that goes before a case's table, if it is the first of its group.
    pub fn introduction(&mut self, case: &Case) -> Option<String> {
        let group = &case.name.group;
        (self.last_group.replace(group.clone()).as_ref() != Some(group)).then_some(())?;
        Some(format!("{}: every shape has {}", on_one_line(group), self.by_group.get(group)?.shared()?))
    }

    pub fn short(&self, case: &Case) -> String {
        let shape = case.shape.shape.canonical().to_string();
        self.by_group.get(&case.name.group).map_or_else(|| on_one_line(&shape), |names| names.short(&shape))
    }

    /// A contest's heading, such as `silu  B=256,H=1024  on MODEL`.
    pub fn heading(&self, case: &Case) -> String {
        let title = case.shape.title().map(|name| format!("({name})"));
        let model = case.target().map(|model| format!("on {model}"));
        let parts = [Some(case.name.group.clone()), Some(self.short(case)), title, model];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ").replace('\n', " ")
    }
}
