//! Puts headers in place of the lines that include them, and leaves every `#if` for the compiler to decide.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use hipsweep_kernels::input::files::MAX_SHIPPED_BYTES;

const MAX_DEPTH: usize = 200;

pub struct Inliner {
    pub text: String,
    /// The include folders, searched in order after the including file's own.
    folders: Vec<PathBuf>,
    /// The folders whose headers stand in for HIP's and the standard library's, and yield to the real ones under hipcc.
    stand_ins: Vec<PathBuf>,
    /// A number for each open branch of an `#if`.
    branches: Vec<usize>,
    branch_count: usize,
    /// For each include-once header, the `#if` branches under which it has been inlined.
    placed: HashMap<blake3::Hash, Vec<Vec<usize>>>,
    open: Vec<blake3::Hash>,
    /// The file names that macros have been given, for `#include MACRO`.
    named: HashMap<String, Vec<String>>,
}

/// A directive's name, and the rest of its line.
fn directive(line: &str) -> Option<(&str, &str)> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start();
    let (name, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic() && c != '_').unwrap_or(rest.len()));
    Some((name, rest.trim()))
}

fn header_name(text: &str) -> Option<&str> {
    text.strip_prefix(['"', '<'])?.split(['"', '>']).next()
}

/// Whether a `/*` is still open after this line.
fn ends_in_comment(line: &str, mut is_in_comment: bool) -> bool {
    let (mut chars, mut is_in_string) = (line.chars().peekable(), false);
    while let Some(c) = chars.next() {
        match c {
            '*' if is_in_comment => is_in_comment = chars.next_if_eq(&'/').is_none(),
            _ if is_in_comment => {}
            '\\' => drop(chars.next()),
            '"' => is_in_string = !is_in_string,
            '/' if !is_in_string && chars.peek() == Some(&'/') => break,
            '/' if !is_in_string => is_in_comment = chars.next_if_eq(&'*').is_some(),
            _ => {}
        }
    }
    is_in_comment
}

/// Whether the whole file lies within `#ifndef X`, `#define X` and their `#endif`.
fn has_guard(content: &str) -> bool {
    let mut directives = content.lines().filter_map(directive);
    let (Some(("ifndef", guard)), Some(("define", defined))) = (directives.next(), directives.next()) else {
        return false;
    };
    let mut depth = 1;
    let closing = directives.find(|(name, _)| {
        depth += i32::from(name.starts_with("if")) - i32::from(*name == "endif");
        depth == 0 || (depth == 1 && name.starts_with("el"))
    });
    let last_line = content.lines().rev().find(|line| !line.trim().is_empty()).and_then(directive);
    guard == defined && depth == 0 && closing == last_line && directives.next().is_none()
}

impl Inliner {
    pub fn new(folders: Vec<PathBuf>, stand_ins: Vec<PathBuf>) -> Self {
        let (placed, named) = Default::default();
        Self {
            text: String::new(),
            folders,
            stand_ins,
            branches: Vec::new(),
            branch_count: 0,
            placed,
            open: Vec::new(),
            named,
        }
    }

    /// Appends `content`, which is that of a file in `folder`.
    pub fn add(&mut self, content: &str, folder: &Path) -> io::Result<()> {
        let (mut is_in_comment, outside, is_guarded) = (false, self.branches.len(), has_guard(content));
        for line in content.lines() {
            let found = directive(line).filter(|_| !is_in_comment);
            is_in_comment = ends_in_comment(line, is_in_comment);
            match found {
                Some(("pragma", rest)) if rest.starts_with("once") => continue,
                Some(("include", rest)) if self.include(rest, folder)? => {
                    self.text += if is_in_comment { "/*\n" } else { "" };
                    continue;
                }
                // An include guard is no real branch: what it holds is visible to every later line.
                Some(("ifndef", _)) if is_guarded && self.branches.len() == outside => self.branches.push(0),
                Some(("if" | "ifdef" | "ifndef", _)) => self.enter_branch(),
                Some(("else" | "elif" | "elifdef" | "elifndef", _)) => {
                    self.branches.pop();
                    self.enter_branch();
                }
                Some(("endif", _)) => drop(self.branches.pop()),
                Some(("define", rest)) => {
                    let (name, value) = rest.split_once(char::is_whitespace).unwrap_or_default();
                    if header_name(value.trim()).is_some()
                        && !self.named.get(name).is_some_and(|known| known.contains(&value.into()))
                    {
                        self.named.entry(name.into()).or_default().push(value.into());
                    }
                }
                _ => {}
            }
            self.text.extend([line, "\n"]);
        }
        Ok(())
    }

    fn enter_branch(&mut self) {
        self.branch_count += 1;
        self.branches.push(self.branch_count);
    }

    /// Inlines the header if it is ours or shipped with the kernel, and says whether it was. The compiler finds others.
    fn include(&mut self, operand: &str, folder: &Path) -> io::Result<bool> {
        let operand = match self.named.get(operand).map(Vec::as_slice) {
            Some([only]) => only.trim().to_owned(),
            _ => operand.to_owned(),
        };
        let Some(name) = header_name(&operand).filter(|name| !name.starts_with('/')) else { return Ok(false) };
        let own = operand.starts_with('"').then_some(folder);
        let mut paths =
            own.into_iter().chain(self.folders.iter().map(PathBuf::as_path)).map(|folder| folder.join(name));
        let Some(path) = paths.find(|path| path.is_file()) else { return Ok(false) };
        if !self.stand_ins.iter().any(|folder| path.starts_with(folder)) {
            return self.add_file(&path, name).map(|()| true);
        }
        self.text += &format!("#if !defined(__HIPCC_RTC__) && __has_include(<{name}>)\n#include <{name}>\n#else\n");
        self.add_file(&path, name)?;
        self.text += "#endif\n";
        Ok(true)
    }

    pub fn add_file(&mut self, path: &Path, name: &str) -> io::Result<()> {
        let content = String::from_utf8_lossy(&std::fs::read(path)?).into_owned();
        let id = blake3::hash(content.as_bytes());
        let is_once =
            content.lines().filter_map(directive).any(|(name, rest)| name == "pragma" && rest.starts_with("once"));
        if is_once || has_guard(&content) {
            let here: Vec<usize> = self.branches.iter().copied().filter(|branch| *branch != 0).collect();
            let places = self.placed.entry(id).or_default();
            if self.open.contains(&id) || places.iter().any(|earlier| here.starts_with(earlier)) {
                return Ok(());
            }
            places.push(here);
        }
        if self.open.len() > MAX_DEPTH || self.text.len() as u64 > MAX_SHIPPED_BYTES {
            return Err(io::Error::other(format!("{name} includes itself, or too much, to be put in one file")));
        }
        let guard = format!("HIPSWEEP_ONCE_{}", &id.to_hex()[..12]);
        self.text += &format!("// ---- {name} ----\n");
        if is_once {
            self.text += &format!("#ifndef {guard}\n#define {guard}\n");
        }
        self.open.push(id);
        self.add(&content, path.parent().unwrap_or(path))?;
        self.open.pop();
        if is_once {
            self.text += &format!("#endif  // {name}\n");
        }
        Ok(())
    }
}
