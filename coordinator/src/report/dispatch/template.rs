//! Runs a template, built in or a user's own, over a table's rows.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use hipsweep_kernels::input::document::SavedText;
use hipsweep_kernels::input::files::{MAX_SPEC_BYTES, read_within};
use hipsweep_kernels::model::error::{InputError, Place, unknown};
use indexmap::IndexMap;
use itertools::Itertools;
use minijinja::value::Rest;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior, Value};
use parking_lot::Mutex;
use serde_json::Value as Json;

use super::{DispatchTable, context, filters, ordered};
use crate::record::Sweep;

/// Each template's name, description and source.
pub const BUILT_IN: [(&str, &str, &str); 5] = [
    ("header", "A C++17 lookup from architecture and shape to params", include_str!("templates/header.jinja")),
    ("json", "The same table as data", include_str!("templates/json.jinja")),
    ("lookup", "The Python lookup for that data", include_str!("templates/lookup.py")),
    ("aiter", "AITER's tuned GEMM CSV", include_str!("templates/aiter.jinja")),
    ("vllm", "vLLM's fused-MoE config files", include_str!("templates/vllm.jinja")),
];
const NAME: &str = "template";

pub struct TableTemplate {
    pub place: Place,
    environment: Environment<'static>,
    calls: Arc<Mutex<TemplateCalls>>,
    /// Stands in the output where a file begins. It is random, so no user's text can forge it.
    file_mark: String,
}

/// What the template's functions have been given during one run.
#[derive(Default)]
struct TemplateCalls {
    files: Vec<String>,
    distinct: HashSet<Vec<String>>,
}

pub struct Rendered {
    /// The output is `text` if the template names no files.
    pub text: String,
    pub files: IndexMap<String, String>,
    /// The columns that identify a row, and those that identify its variant, if the template declares them.
    pub merge_columns: Option<[Vec<String>; 2]>,
}

impl Rendered {
    /// A template that names no files writes the same text for any name.
    pub(super) fn file(&self, name: &str) -> Option<&String> {
        if self.files.is_empty() { Some(&self.text) } else { self.files.get(name) }
    }
}

pub fn built_in_source(name: &str) -> Result<&'static str, String> {
    let source = BUILT_IN.into_iter().find_map(|(known, _, source)| (known == name).then_some(source));
    source.ok_or_else(|| unknown("template", name, BUILT_IN.map(|(name, ..)| name)))
}

fn refusal(why: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, why)
}

impl TableTemplate {
    /// A built-in name takes precedence over a file.
    pub fn load(name: &str) -> Result<Self, InputError> {
        match built_in_source(name) {
            Ok(source) => return Self::new(Place::whole(format!("--template {name}")), source.into()),
            Err(why) if !name.contains(['.', '/']) && !Path::new(name).exists() => {
                return Err(Place::whole("--template").error(why));
            }
            Err(_) => {}
        }
        let place = Place::whole(name);
        let saved = SavedText::of(
            &read_within(Path::new(name), MAX_SPEC_BYTES)
                .map_err(|why| place.error(format!("cannot read it: {why}")))?,
        );
        saved.refuse_garbled_lines(&place)?;
        Self::new(place, saved.text)
    }

    fn new(place: Place, source: String) -> Result<Self, InputError> {
        let (mut environment, calls) = (Environment::new(), Arc::new(Mutex::new(TemplateCalls::default())));
        let file_mark = format!("\0{:x}\0", fastrand::u128(..));
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        environment.set_trim_blocks(true);
        environment.set_lstrip_blocks(true);
        environment.set_keep_trailing_newline(true);
        environment.add_filter("text", filters::text);
        environment.add_filter("csv", filters::csv);
        environment.add_filter("cpp", filters::cpp);
        environment.add_filter("identifier", filters::identifier);
        environment.add_function("fail", |why: String| Err::<String, _>(refusal(why)));
        let seen = calls.clone();
        environment.add_function("distinct", move |advice: String, values: Rest<Value>| {
            let values = values.iter().map(filters::text).collect_vec();
            let is_new = seen.lock().distinct.insert(values.iter().chain([&advice]).cloned().collect());
            if is_new { Ok("") } else { Err(refusal(format!("`{}` comes twice: {advice}", values.join(", ")))) }
        });
        let (named, mark) = (calls.clone(), file_mark.clone());
        environment.add_function("file", move |name: String| {
            if Path::new(&name).file_name() != Some(name.as_ref()) || name.contains(char::is_control) {
                return Err(refusal(format!("`{name}` is not a plain file name")));
            }
            named.lock().files.push(name);
            Ok(mark.clone())
        });
        let added = environment.add_template_owned(NAME, source);
        let template = Self { place, environment, calls, file_mark };
        added.map_err(|why| template.fault(&why)).map(|()| template)
    }

    fn fault(&self, why: &Error) -> InputError {
        let place = Place { line: why.line().filter(|_| !self.place.origin.starts_with("--")), ..self.place.clone() };
        place.error(why.detail().map_or_else(|| why.kind().to_string(), str::to_owned))
    }

    pub fn render(&self, table: &DispatchTable<'_>) -> Result<Rendered> {
        Ok(self.render_rows(&table.report.sweep, &table.rows()?, &[])?)
    }

    pub(super) fn render_rows(&self, sweep: &Sweep, rows: &[Json], columns: &[String]) -> Result<Rendered, InputError> {
        *self.calls.lock() = TemplateCalls::default();
        let template = self.environment.get_template(NAME).map_err(|why| self.fault(&why))?;
        let run = template
            .render_captured(ordered::value_of(context::whole(sweep, rows, columns)))
            .map_err(|why| self.fault(&why))?;
        let declared =
            |name| Some(run.state().lookup(name)?.try_iter().ok()?.map(|column| filters::text(&column)).collect());
        let (mut parts, mut files) = (run.output().split(&self.file_mark), IndexMap::<_, String>::new());
        let text = parts.next().unwrap_or_default().to_owned();
        for (name, part) in std::mem::take(&mut self.calls.lock().files).into_iter().zip(parts) {
            *files.entry(name).or_default() += part;
        }
        Ok(Rendered {
            text,
            files,
            merge_columns: declared("merge_key").zip(declared("merge_variant")).map(Into::into),
        })
    }
}
