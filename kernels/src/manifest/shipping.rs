//! Gathers the files that travel with a kernel.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::expr::Template;
use crate::input::blob::Blob;
use crate::input::document::text;
use crate::input::files::{Bundle, Folder, MAX_SHIPPED_BYTES, join, parent};
use crate::job::ShippedFile;
use crate::model::error::{Place, Result};

/// Other files in an `include` folder travel only if an `#include` names them, so results and data stay behind.
const HEADER_EXTENSIONS: [&str; 12] = ["h", "hh", "hpp", "hxx", "cuh", "inc", "inl", "ipp", "tpp", "def", "hip", "cu"];

/// Finds the file in an `#include`, or in a `#define`, since `#include MACRO` may be about to use it.
static INCLUDE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"^\s*#\s*(?:include\s*|define\s+\w+\s+)["<]([^">]+)[">]"#).ok());

/// A source with the headers that it can reach.
#[derive(Clone)]
pub struct Source {
    pub path: String,
    pub include: Vec<String>,
    pub files: BTreeSet<String>,
    pub digest: String,
}

pub(super) struct Shipper<'a> {
    folder: &'a Folder,
    bundle: Bundle,
    bytes: u64,
}

impl<'a> Shipper<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        Self { folder, bundle: Bundle::new(), bytes: 0 }
    }

    pub fn into_bundle(self) -> Bundle {
        self.bundle
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.folder.has_file(&join("", path))
    }

    pub fn ship(&mut self, path: &str, limit: u64, place: &Place) -> Result<Blob> {
        if let Some(blob) = self.bundle.get(path) {
            return Ok(blob.clone());
        }
        let shown = self.folder.display(path);
        let blob = self.folder.blob(path, limit).map_err(|why| place.error(format!("cannot read {shown}: {why}")))?;
        self.bytes += blob.size;
        if self.bytes > MAX_SHIPPED_BYTES {
            return Err(place.error(format!("with {shown}, the files to ship are over the limit of 256 MiB")));
        }
        Ok(self.bundle.entry(path.to_owned()).or_insert(blob).clone())
    }

    fn ship_regular(&mut self, path: &str, place: &Place) -> Result<Blob> {
        if self.folder.is_special(path) {
            return Err(place.error(format!("cannot read {}: it is not a regular file", self.folder.display(path))));
        }
        self.ship(path, MAX_SHIPPED_BYTES, place)
    }

    pub fn file(&mut self, path: &str, place: &Place) -> Result<(ShippedFile, u64)> {
        let path = join("", path);
        let blob = self.ship_regular(&path, place)?;
        Ok((ShippedFile { path, hash: blob.hash }, blob.size))
    }

    /// Ships every file that a template could name, since the shapes are not known yet.
    pub fn files_like(&mut self, path: &Template) -> Result<Vec<(ShippedFile, u64)>> {
        if let Some(fixed) = path.fixed() {
            return Ok(vec![self.file(fixed, &path.place)?]);
        }
        let written = path.start().rsplit_once('/').map_or("", |(folder, _)| folder);
        let folder = join("", written);
        let unreadable =
            |why| path.place.error(format!("cannot read the folder {}: {why}", self.folder.display(&folder)));
        let as_written = |file: &String| match Path::new(file).strip_prefix(&folder) {
            Ok(inside) => Path::new(written).join(inside).display().to_string(),
            Err(_) => Path::new(written).join(file).display().to_string(),
        };
        let files = self
            .folder
            .list(&folder)
            .map_err(unreadable)?
            .into_iter()
            .filter(|file| path.could_give(&as_written(file)));
        files.collect::<BTreeSet<_>>().iter().map(|file| self.file(file, &path.place)).collect()
    }

    pub fn code_object(&mut self, path: &str, place: &Place) -> Result<Source> {
        let (ShippedFile { path, hash }, _) = self.file(path, place)?;
        Ok(Source { path, include: Vec::new(), files: BTreeSet::new(), digest: hash })
    }

    pub fn source(&mut self, path: &str, include: Vec<(String, Place)>, place: &Place) -> Result<Source> {
        let path = join("", path);
        let mut pending = vec![path.clone()];
        for (folder, place) in &include {
            let unreadable =
                |why| place.error(format!("cannot read the folder {}: {why}", self.folder.display(folder)));
            pending.extend(self.folder.list(folder).map_err(unreadable)?.into_iter().filter(|file| is_header(file)));
        }
        let include: Vec<String> = include.into_iter().map(|(folder, _)| folder).collect();
        let mut files = BTreeSet::new();
        while let Some(file) = pending.pop() {
            if files.insert(file.clone()) {
                pending.extend(self.ship_with_includes(&file, &include, place)?);
            }
        }
        let mut digest = blake3::Hasher::new();
        for (file, blob) in self.bundle.iter().filter(|(file, _)| files.contains(*file)) {
            digest.update(format!("{file}\0{}\0", blob.hash).as_bytes());
        }
        Ok(Source { path, include, files, digest: digest.finalize().to_string() })
    }

    /// Ships a file, and returns the files that it includes from its own folder or from the `include` folders.
    fn ship_with_includes(&mut self, file: &str, include: &[String], place: &Place) -> Result<Vec<String>> {
        let content = self.ship_text(file, place)?;
        let names: Vec<&str> = content.lines().filter_map(included_name).collect();
        if let Some(name) = names.iter().find(|name| name.starts_with('/')) {
            let (file, cure) = (self.folder.display(file), "list its folder in `include`, and name it from there");
            return Err(place.error(format!("{file} includes {name}, which an agent would not find; {cure}")));
        }
        let folders = std::iter::once(parent(file)).chain(include.iter().map(String::as_str));
        let find = |name| folders.clone().map(|folder| join(folder, name)).find(|path| self.folder.has_file(path));
        Ok(names.into_iter().filter_map(find).collect())
    }

    /// Ships the file as UTF-8, the one encoding that every compiler reads.
    fn ship_text(&mut self, path: &str, place: &Place) -> Result<String> {
        let bytes = self.ship_regular(path, place)?.bytes().map_err(|why| place.error(why))?;
        let content = text(&bytes).into_owned();
        if content.as_bytes() != &*bytes {
            self.bundle.insert(path.to_owned(), Blob::new(content.as_bytes()));
        }
        Ok(content)
    }
}

fn is_header(path: &str) -> bool {
    Path::new(path).extension().is_some_and(|extension| HEADER_EXTENSIONS.iter().any(|known| extension == *known))
}

fn included_name(line: &str) -> Option<&str> {
    let pattern = INCLUDE.as_ref().filter(|_| line.contains('#'))?;
    Some(pattern.captures(line)?.get(1)?.as_str()).filter(|name| is_header(name) || !line.contains("define "))
}
