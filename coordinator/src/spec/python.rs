//! Python files, whose benches an interpreter describes.

use std::path::Path;
use std::sync::Arc;

use hipsweep_kernels::input::files::Folder;
use hipsweep_kernels::input::python::Python;
use hipsweep_kernels::manifest::Kernel;
use hipsweep_kernels::model::error::{Place, Result};
use hipsweep_kernels::model::outcome::Failure;

/// `FILE.py`, or `FILE.py:NAME` for one of its benches.
#[derive(Clone, Copy)]
pub struct PythonTarget<'a> {
    pub path: &'a str,
    bench: Option<&'a str>,
}

impl<'a> PythonTarget<'a> {
    pub fn parse(target: &'a str) -> Option<Self> {
        match target.find(".py:") {
            Some(dot) => Some(Self { path: &target[..dot + ".py".len()], bench: Some(&target[dot + ".py:".len()..]) }),
            None => target.ends_with(".py").then_some(Self { path: target, bench: None }),
        }
    }

    /// Imports the file, which runs its code. What that prints goes to standard error.
    pub fn kernels(self, folder: &Folder, interpreter: Option<&Path>, asked_at: &Place) -> Result<Vec<Arc<Kernel>>> {
        let shown = folder.display(self.path);
        if !folder.has_file(self.path) {
            return Err(asked_at.error(format!("cannot read {shown}: there is no such file")));
        }
        let unusable = |why| asked_at.error(format!("cannot use the temporary folder: {why}"));
        let scratch = tempfile::tempdir().map_err(unusable)?;
        Python::unpack_module(scratch.path()).map_err(unusable)?;
        let (python, reply) = (Python::new(interpreter, scratch.path().into()), scratch.path().join("reply"));
        let mut command = python.command("_describe");
        command.arg(&shown).arg(&reply).args(self.bench).env("PYTHONDONTWRITEBYTECODE", "1");
        let status =
            command.stdout(std::io::stderr()).status().map_err(|why| asked_at.error(python.cannot_run(why)))?;

        let place = Place::whole(shown.as_str());
        let reply = serde_json::from_slice(&std::fs::read(reply).unwrap_or_default());
        let reply: std::result::Result<Vec<String>, Failure> = reply.map_err(|_| {
            place.error(format!("{} ended before it had imported it ({status})", python.interpreter.display()))
        })?;
        let manifests = reply.map_err(|Failure { reason, never_ran, .. }| {
            let advice = format!("\nThe interpreter was {}; --python names another.", python.interpreter.display());
            place.error(reason + if never_ran { &advice } else { "" })
        })?;
        let folder = folder.holding(self.path).0;
        manifests.iter().map(|manifest| Kernel::of_python(&folder, &shown, manifest.as_bytes()).map(Arc::new)).collect()
    }

    pub fn kernel(self, folder: &Folder, interpreter: Option<&Path>, asked_at: &Place) -> Result<Arc<Kernel>> {
        match &self.kernels(folder, interpreter, asked_at)?[..] {
            [only] => Ok(only.clone()),
            several => {
                let names = several.iter().map(|kernel| format!("{}:{}", self.path, kernel.name)).collect::<Vec<_>>();
                Err(asked_at.error(format!("{} has several benches; name one: {}", self.path, names.join(", "))))
            }
        }
    }
}
