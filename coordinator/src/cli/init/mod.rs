//! `coordinator init`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use hipsweep_kernels::model::error::Place;
use hipsweep_kernels::model::terminal::printable;

use super::CommandOutcome;
use super::output::print;

/// Each file's name, description and content. The last is the one to sweep.
const FILES: [(&str, &str, &str); 3] = [
    ("kernel.hip", "the kernel and its reference", include_str!("kernel.hip")),
    ("kernel.toml", "how to launch and check it", include_str!("kernel.toml")),
    ("sweep.toml", "the shapes and variants to try", include_str!("sweep.toml")),
];

const PYTHON_FILES: [(&str, &str, &str); 1] =
    [("bench.py", "a function, with its inputs and its reference", include_str!("bench.py"))];

const EXAMPLES: &str = "\
Examples:
  coordinator init
  coordinator init my-kernel
  coordinator sweep my-kernel/sweep.toml
  coordinator init --python

It writes kernel.hip, kernel.toml and sweep.toml, or nothing if any of them exists.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct InitArgs {
    /// The folder to write in, which is made if need be
    #[arg(value_name = "DIR", default_value = ".", value_hint = clap::ValueHint::DirPath)]
    folder: PathBuf,

    /// Write a Python bench, bench.py, in place of those files
    #[arg(long)]
    python: bool,
}

impl InitArgs {
    pub fn run(self) -> Result<CommandOutcome> {
        std::fs::create_dir_all(&self.folder)
            .map_err(|why| Place::file(&self.folder).error(format!("cannot make the folder: {why}")))?;
        let (files, mut made) = (if self.python { &PYTHON_FILES[..] } else { &FILES }, Vec::new());
        for &(name, _, text) in files {
            let path = self.folder.join(name);
            let file = File::create_new(&path).inspect(|_| made.push(path.clone()));
            if let Err(why) = file.and_then(|mut file| file.write_all(text.as_bytes())) {
                // The files are of use only together, so those already written are removed.
                made.iter().for_each(|ours| drop(std::fs::remove_file(ours)));
                let why = match why.kind() {
                    io::ErrorKind::AlreadyExists => "it exists, so nothing was written; name another folder".into(),
                    _ => format!("cannot write it: {why}"),
                };
                return Err(Place::file(&path).error(why).into());
            }
        }
        // With a leading `./`, no name can be taken for a flag.
        let shown = |name| Path::new(".").join(&self.folder).join(name).components().collect::<PathBuf>();
        print(|out| {
            for &(name, what, _) in files {
                writeln!(out, "wrote {}: {what}", printable(&shown(name).to_string_lossy()))?;
            }
            let sweep = shown(files[files.len() - 1].0);
            let quoted = shlex::try_quote(&sweep.to_string_lossy()).map_err(io::Error::other)?.into_owned();
            writeln!(out, "\nNext:\n  coordinator sweep {}", printable(&quoted))
        })?;
        Ok(CommandOutcome::Good)
    }
}
