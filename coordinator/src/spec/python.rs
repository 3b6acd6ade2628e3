//! Python files, whose benches an interpreter describes.

use std::path::Path;
use std::sync::Arc;

use hipsweep_kernels::input::files::Folder;
use hipsweep_kernels::input::python::{ImportedFile, NamedGpu, Python, PythonImport};
use hipsweep_kernels::manifest::Kernel;
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::error::{Place, Result};
use hipsweep_kernels::model::outcome::Failure;
use hipsweep_kernels::model::terminal::print_stderr;
use hipsweep_proto::options::InterpreterOption;
use hipsweep_proto::{MAX_MESSAGE_BYTES, v1};

/// The import here stops at the first missing package, and so never sees a folder that is added after it.
const ADD_FOLDERS_FIRST: &str =
    "\nIf that module is in a folder that the file adds to `sys.path`, add the folder before any other import.";

type NodeImport<'a> = &'a dyn Fn(v1::PythonFile) -> anyhow::Result<v1::Description>;

/// Where Python files are imported.
#[derive(Clone, Copy, Default)]
pub struct Importer<'a> {
    interpreter: Option<&'a Path>,
    /// The device of `--arch`, which a file then takes for its GPU.
    arch: Option<&'a Device>,
    /// Has a node of the sweep's fleet import a file.
    pub on_a_node: Option<NodeImport<'a>>,
}

impl<'a> Importer<'a> {
    pub fn new(interpreter: &'a InterpreterOption, arch: Option<&'a Device>) -> Self {
        Self { interpreter: interpreter.python.as_deref(), arch, on_a_node: None }
    }
}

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

    /// Imports the file, which runs its code. This machine is tried first, since a file may read its variables or data.
    pub fn kernels(self, folder: &Folder, importer: Importer<'_>, asked_at: &Place) -> Result<Vec<Arc<Kernel>>> {
        let shown = folder.display(self.path);
        if !folder.has_file(self.path) {
            return Err(asked_at.error(format!("cannot read {shown}: there is no such file")));
        }
        let ImportedFile { mut manifests, modules, asks_about_gpu } = self.import_here(&shown, importer, asked_at)?;
        let (folder, name) = folder.holding(self.path);
        if let Some(on_a_node) = importer.on_a_node.filter(|_| manifests.is_err() || asks_about_gpu) {
            let here = manifests.as_ref().map_or_else(
                |failure| format!("cannot be imported here ({})", failure.reason.lines().next().unwrap_or_default()),
                |_| "asks Triton about the GPU".into(),
            );
            print_stderr(&format!("{shown} {here}, so a node is asked for its benches"));
            match self.packed(&folder, name, modules).and_then(on_a_node) {
                Ok(v1::Description { failure: None, manifests: theirs, .. }) => manifests = Ok(theirs),
                Ok(v1::Description { failure: Some(why), lacks_a_package, .. }) if manifests.is_err() => {
                    let hint = if lacks_a_package { ADD_FOLDERS_FIRST } else { "" };
                    return Err(Place::whole(shown).error(format!("a node cannot import it either: {why}{hint}")));
                }
                Ok(v1::Description { failure: Some(why), .. }) => {
                    print_stderr(&format!("the node cannot import it: {why}"))
                }
                Err(why) => print_stderr(&format!("no node has imported it: {why:#}")),
            }
        }
        let manifests = manifests.map_err(|failure| Place::whole(shown.as_str()).error(failure.reason))?;
        manifests.iter().map(|manifest| Kernel::of_python(&folder, &shown, manifest.as_bytes()).map(Arc::new)).collect()
    }

    /// What the file prints goes to standard error.
    fn import_here(self, shown: &str, importer: Importer<'_>, asked_at: &Place) -> Result<ImportedFile> {
        let unusable = |why| asked_at.error(format!("cannot use the temporary folder: {why}"));
        let scratch = tempfile::tempdir().map_err(unusable)?;
        Python::unpack_module(scratch.path()).map_err(unusable)?;
        let (python, reply) = (Python::new(importer.interpreter, scratch.path().into()), scratch.path().join("reply"));
        let request = PythonImport {
            path: shown.into(),
            bench: self.bench.map(Into::into),
            gpu: importer.arch.and_then(NamedGpu::of),
        };
        let mut command = python.command("_describe");
        command.arg(serde_json::json!(request).to_string()).arg(&reply).env("PYTHONDONTWRITEBYTECODE", "1");
        let status =
            command.stdout(std::io::stderr()).status().map_err(|why| asked_at.error(python.cannot_run(why)))?;
        let interpreter = python.interpreter.display();
        let mut imported: ImportedFile =
            serde_json::from_slice(&std::fs::read(reply).unwrap_or_default()).map_err(|_| {
                Place::whole(shown).error(format!("{interpreter} ended before it had imported it ({status})"))
            })?;
        match &mut imported.manifests {
            Err(Failure { reason, never_ran: true, .. }) => {
                *reason += &format!("\nThe interpreter was {interpreter}; --python names another.")
            }
            Err(Failure { reason, .. }) if imported.asks_about_gpu && importer.arch.is_some() => {
                *reason += "\nIt asks Triton more about the GPU than --arch tells, so it needs a machine that has one.";
            }
            Err(Failure { reason, .. }) if imported.asks_about_gpu => {
                *reason += "\nIt asks Triton about the GPU. With none here, give `plan` or `build` --arch, or send the sweep to a `serve`.";
            }
            _ => {}
        }
        Ok(imported)
    }

    fn packed(self, folder: &Folder, name: String, paths: Vec<String>) -> anyhow::Result<v1::PythonFile> {
        // Half of a message leaves room for the paths.
        let (mut file, mut room) =
            (v1::PythonFile { name, bench: self.bench.map(Into::into), ..Default::default() }, MAX_MESSAGE_BYTES / 2);
        for path in paths {
            let content = folder
                .read(&path, room as u64)
                .map_err(|why| anyhow::anyhow!("cannot send {path}, with 8 MiB for all its modules: {why}"))?;
            room -= content.len();
            file.modules.insert(path, content.to_vec());
        }
        Ok(file)
    }

    pub fn kernel(self, folder: &Folder, importer: Importer<'_>, asked_at: &Place) -> Result<Arc<Kernel>> {
        match &self.kernels(folder, importer, asked_at)?[..] {
            [only] => Ok(only.clone()),
            several => {
                let names = several.iter().map(|kernel| format!("{}:{}", self.path, kernel.name)).collect::<Vec<_>>();
                Err(asked_at.error(format!("{} has several benches; name one: {}", self.path, names.join(", "))))
            }
        }
    }
}
