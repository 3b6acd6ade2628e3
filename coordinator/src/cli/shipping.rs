//! `report --keep`, `--template` and `--merge`, and the files that they write.

use std::fs::File;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueHint::AnyPath;
use hipsweep_kernels::input::files::{MAX_SHIPPED_BYTES, folder_of, read_within};
use hipsweep_kernels::model::error::Place;
use hipsweep_kernels::model::terminal::print_stderr;
use itertools::Itertools;

use super::output::{Output, format_by_extension, print, require_file_in_folder};
use crate::record::Report;
use crate::report::Format;
use crate::report::dispatch::merge::{StoredTable, merge};
use crate::report::dispatch::{DispatchTable, Rendered, TableTemplate, write_winners};

#[derive(clap::Args)]
#[command(next_help_heading = "Dispatch tables")]
pub struct ShippingArgs {
    /// Use only the K variants that together serve all shapes best [default: every shape's winner]
    #[arg(long, value_name = "K")]
    keep: Option<NonZeroUsize>,
    /// Write the winners through header, json, aiter, vllm or a template of your own [default: none]
    #[arg(long, value_name = "NAME|FILE", value_hint = AnyPath, conflicts_with_all = ["format", "top"])]
    template: Option<String>,
    /// Update this table, or this folder of them, where the sweep has shown a variant to be better [default: none]
    #[arg(long, value_name = "FILE", requires = "template", conflicts_with = "out")]
    merge: Option<PathBuf>,
}

impl ShippingArgs {
    pub fn are_given(&self) -> bool {
        self.keep.is_some() || self.template.is_some()
    }

    pub fn run(self, mut output: Output, read_report: impl FnOnce() -> Result<Report>) -> Result<()> {
        if output.format().is_some_and(|format| format != Format::Winners) {
            return Err(Place::whole("--keep").error("it is for --format winners and for --template").into());
        }
        let template = self.template.as_deref().map(TableTemplate::load).transpose()?;
        let paths = output.take_paths(|_| true);
        let is_for_another_format =
            |path: &&PathBuf| format_by_extension(path).is_some_and(|format| format != Format::Csv);
        if let Some(path) =
            paths.iter().find(is_for_another_format).filter(|_| template.is_none() && output.format().is_none())
        {
            return Err(Place::file(path).error("--keep writes CSV, unless --template names another form").into());
        }
        let report = read_report()?;
        let (table, notices) = DispatchTable::new(&report, self.keep)?;
        notices.iter().for_each(|notice| print_stderr(notice));
        let Some(template) = template else {
            let mut csv = Vec::new();
            write_winners(&table, &mut csv)?;
            paths.iter().try_for_each(|path| replace(path, &csv))?;
            return print(|out| out.write_all(&csv));
        };
        let rendered = template.render(&table)?;
        let Some(path) = self.merge else { return deliver(rendered, &paths) };
        if rendered.merge_columns.is_none() {
            let why = "it sets no `merge_key` and `merge_variant`, so what it writes cannot be merged; use --out";
            return Err(template.place.error(why).into());
        }
        update(&path, &rendered, &table, &template)
    }
}

fn deliver(Rendered { text, files, .. }: Rendered, paths: &[PathBuf]) -> Result<()> {
    match (files.values().at_most_one(), paths) {
        (Ok(only), []) => {
            files.keys().for_each(|name| print_stderr(&format!("this is {name}; --out DIR writes it under that name")));
            print(|out| out.write_all(only.unwrap_or(&text).as_bytes()))
        }
        (Err(_), []) => Err(Place::whole("--template")
            .error(format!("it writes {} files; name a folder with --out DIR", files.len()))
            .into()),
        (Ok(None), _) => paths.iter().try_for_each(|path| replace(path, text.as_bytes())),
        _ => paths.iter().cartesian_product(&files).try_for_each(|(folder, (name, text))| {
            std::fs::create_dir_all(folder)
                .map_err(|why| Place::file(folder).error(format!("cannot make the folder: {why}")))?;
            replace(&folder.join(name), text.as_bytes())
        }),
    }
}

/// Every file is merged before any is written, so that a fault in one changes none.
fn update(path: &Path, rendered: &Rendered, table: &DispatchTable<'_>, template: &TableTemplate) -> Result<()> {
    let is_folder = path.is_dir() && !rendered.files.is_empty();
    let paths =
        if is_folder { rendered.files.keys().map(|name| path.join(name)).collect() } else { vec![path.to_owned()] };
    // The lock keeps two merges from losing each other's rows. It is on the folder, since a file is replaced.
    let folder = File::open(if is_folder { path } else { folder_of(path) }).ok();
    folder.iter().for_each(|folder| drop(folder.lock()));
    let stored: Vec<_> = paths.iter().map(|path| read_stored(path, is_folder)).try_collect()?;
    for (path, merged) in paths.iter().zip(merge(table, template, rendered, stored)?) {
        merged.text.map_or(Ok(()), |text| replace(path, text.as_bytes()))?;
        merged.notices.iter().for_each(|notice| print_stderr(notice));
    }
    Ok(())
}

fn read_stored(path: &Path, may_be_new: bool) -> Result<StoredTable> {
    let place = Place::file(path);
    let bytes = match read_within(path, MAX_SHIPPED_BYTES) {
        Err(why) if why.kind() == io::ErrorKind::NotFound && may_be_new => None,
        read => Some(read.map_err(|why| place.error(format!("cannot read it: {why}; --out writes a new table")))?),
    };
    let text = bytes.map(|bytes| String::from_utf8(bytes.to_vec())).transpose();
    let text = text.map_err(|_| place.error("it is not valid UTF-8; save it as UTF-8"))?;
    Ok(StoredTable { name: path.file_name().unwrap_or_default().to_string_lossy().into(), place, text })
}

/// Writes beside the file and renames, so that no reader ever finds half a table.
fn replace(path: &Path, content: &[u8]) -> Result<()> {
    require_file_in_folder(path, &Place::file(path))?;
    let write = || -> io::Result<()> {
        let before = path.metadata().ok();
        if before.as_ref().is_some_and(|before| !before.is_file()) {
            return std::fs::write(path, content);
        }
        let path = path.canonicalize().unwrap_or(path.into());
        let mut file =
            tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder_of(&path))?;
        before.map_or(Ok(()), |before| file.as_file().set_permissions(before.permissions()))?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        Ok(file.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
