//! `build --out DIR`: each build as one source file that needs nothing of ours, beside its code object.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use blake3::Hash;
use hipsweep_kernels::input::files::safe_name;
use hipsweep_kernels::job::{Artifact, Build, Compiler, Kernels};
use hipsweep_kernels::model::device::{Device, Runtime};
use hipsweep_kernels::model::terminal::on_one_line;
use hipsweep_kernels::model::value::Value;
use hipsweep_proto::messages::Entrant;
use itertools::Itertools;
use parking_lot::Mutex;

use super::inline::Inliner;
use super::{BuildOrder, calls, flags, hipcc, host, unit};
use crate::os::digest::digest;
use crate::os::workspace::Sources;

/// The prelude of an exported HIP source. It serves hiprtc, and also hipcc, which must include what hiprtc has built
/// in. Headers that both need come outside any `#if`, so that they are inlined once.
const HIP_PRELUDE: &str = "\
#define HIPSWEEP_HIP
#if defined(__HIPCC_RTC__)
#include <hipsweep/integers.h>
#endif
#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#include <hip/hip_bfloat16.h>
#include <hipsweep/support.h>
#include <hipsweep/float16/define.h>
#include <hipsweep/hip/wave.h>
#if defined(__HIPCC_RTC__)
#include <hipsweep/hip/prelude.h>
#endif
";

pub struct Export {
    folder: PathBuf,
    headers: PathBuf,
    /// The builds written so far, by file name.
    written: Mutex<HashMap<String, Vec<Written>>>,
}

/// A build's key, and the extensions of its files.
type Written = (Hash, Vec<&'static str>);

/// One case's build.
pub struct Instance {
    pub kernel: String,
    pub entrant: Entrant,
    pub device: Device,
    pub sources: Sources,
    pub kernels: Kernels,
    pub artifact: Arc<Artifact>,
}

impl Export {
    pub fn new(folder: PathBuf, headers: PathBuf) -> Self {
        Self { folder, headers, written: Mutex::default() }
    }

    /// Writes a build's files. Different builds with one name all get a hash after it, so that no file's name depends
    /// on which came first.
    pub fn write(&self, instance: &Instance) -> io::Result<()> {
        let (name, build) = (instance.name(), &instance.kernels.build);
        let key = digest(&(&instance.device.target, build));
        let mut written = self.written.lock();
        let namesakes = written.entry(name.clone()).or_default();
        if namesakes.iter().any(|(other, _)| *other == key) {
            return Ok(());
        }
        let hashed = |key: Hash| format!("{name}_{}", &key.to_hex()[..8]);
        let path = |stem: &str, ending: &str| self.folder.join(format!("{stem}.{ending}"));
        if let [(first, extensions)] = &namesakes[..] {
            extensions
                .iter()
                .try_for_each(|ending| std::fs::rename(path(&name, ending), path(&hashed(*first), ending)))?;
        }
        let stem = if namesakes.is_empty() { name.clone() } else { hashed(key) };
        let [source, object] = instance.extensions();
        let mut extensions = vec![object];
        std::fs::write(path(&stem, object), &instance.artifact.code)?;
        if build.compiler != Compiler::None {
            std::fs::write(path(&stem, source), instance.source(&self.headers)?)?;
            extensions.push(source);
        }
        namesakes.push((key, extensions));
        Ok(())
    }
}

impl Instance {
    /// The file name includes a shape's words and flags, which are compiled in, but not its numbers, which are not.
    fn name(&self) -> String {
        let shape = self.entrant.shape.canonical();
        let words = shape.iter().filter_map(|(key, value)| match value {
            Value::Word(word) => Some(word.clone()),
            Value::Bool(flag) => Some(format!("{key}={flag}")),
            _ => None,
        });
        safe_name(&[self.kernel.clone(), self.entrant.variant.name.clone()].into_iter().chain(words).join("_"))
    }

    /// The file extensions of the source and of the code object.
    fn extensions(&self) -> [&'static str; 2] {
        match self.device.runtime {
            Runtime::Cuda if self.artifact.is_library => ["cu", "so"],
            _ if self.artifact.is_library => ["hip", "so"],
            Runtime::Hip => ["hip", "hsaco"],
            Runtime::Cuda => ["cu", "cubin"],
            Runtime::Cpu => ["cpp", "so"],
        }
    }

    fn heading(&self, headers: &Path) -> String {
        let (runtime, target, sources) = (self.device.runtime, self.device.target.clone(), self.sources.clone());
        let order = BuildOrder { runtime, target, build: self.kernels.build.clone(), sources, headers: headers.into() };
        let order = order.for_vector_constructors().unwrap_or(order);
        let (target, given) = (&order.target, &order.build.flags);
        let (command, own): (String, Vec<&str>) = match self.device.runtime {
            Runtime::Cuda if self.artifact.is_library => {
                (format!("nvcc -c -std=c++17 -O3 -arch={target}"), flags::for_nvrtc(given).collect())
            }
            _ if self.artifact.is_library => ("hipcc -c -std=c++17 -O3".into(), flags::for_clang(given).collect()),
            Runtime::Hip => {
                (format!("hipcc --genco -std=c++17 -O3 --offload-arch={target}"), flags::for_clang(given).collect())
            }
            Runtime::Cuda => (
                format!("NVRTC -std=c++17 -default-device --gpu-architecture={target}"),
                flags::for_nvrtc(given).collect(),
            ),
            Runtime::Cpu => {
                (format!("c++ -c {}", host::FLAGS.replace(" -DHIPSWEEP_CPU", "")), flags::for_host(given).collect())
            }
        };
        let entries = self.kernels.build.entries.iter().zip(&self.artifact.entries);
        let lines = [
            format!(
                "The variant {} of {}, with its headers put in. Its own part begins at `the variant`.",
                self.entrant.variant.name, self.kernel
            ),
            format!("Compile with: {}", std::iter::once(command.as_str()).chain(own).join(" ")),
        ];
        let lines = lines.into_iter().chain(entries.map(|(name, entry)| format!("Entry: {name}, as {}", entry.symbol)));
        // A backslash at the end would make the next line part of the comment.
        lines.map(|line| format!("// {}\n", on_one_line(&line).trim_end_matches(['\\', ' ']))).join("")
    }

    fn source(&self, headers: &Path) -> io::Result<String> {
        let (build, runtime): (&Build, _) = (&self.kernels.build, self.device.runtime);
        let is_whole_file = self.artifact.is_library || build.compiler == Compiler::Hipcc;
        let prelude = match (is_whole_file, runtime) {
            (true, Runtime::Cuda) if build.source.ends_with(".cu") => "",
            (true, Runtime::Cuda) => "#define HIPSWEEP_CUDA\n#include <hip/hip_runtime.h>\n",
            (true, _) => "#include <hip/hip_runtime.h>\n",
            (_, Runtime::Hip) => HIP_PRELUDE,
            (_, Runtime::Cuda) => "#define HIPSWEEP_CUDA\n#include <hipsweep/cuda/prelude.h>\n",
            (_, Runtime::Cpu) => "#define HIPSWEEP_CPU\n#include <hipsweep/cpu/prelude.h>\n",
        };
        let mut folders = match (is_whole_file, runtime) {
            (true, Runtime::Cuda) => vec![headers.join("nvcc"), headers.to_owned()],
            (true, _) => Vec::new(),
            (_, Runtime::Cpu) => vec![headers.to_owned()],
            _ => vec![headers.to_owned(), headers.join("rtc")],
        };
        folders.extend(build.include.iter().map(|folder| self.sources.locate(folder)));
        let stand_ins = ["hip", "rtc"].map(|folder| headers.join(folder));
        let mut inliner = Inliner::new(folders, if runtime == Runtime::Hip { stand_ins.into() } else { Vec::new() });

        inliner.text = self.heading(headers);
        let early =
            build.flags.iter().filter(|flag| flags::late_macro(flag).is_none()).filter_map(|flag| flags::defined(flag));
        inliner.text.extend(early.map(|(name, value)| format!("#ifndef {name}\n#define {name} {value}\n#endif\n")));
        inliner.add(prelude, headers)?;
        let defines = unit::macros(build).map(|(name, value)| format!("#define {name} {value}\n")).join("");
        inliner.add(&format!("\n// ---- the variant ----\n{defines}\n"), headers)?;
        inliner.add_file(&self.sources.locate(&build.source), &on_one_line(&build.source))?;
        let entries = build.entries.iter().enumerate().map(|(index, name)| match runtime {
            // A launcher is for the user's own code to call.
            _ if self.artifact.is_library => format!("// {name}"),
            Runtime::Hip => hipcc::pointer_to(index, name),
            Runtime::Cuda => format!("__device__ auto* hipsweep_entry_{index} = &{name};"),
            Runtime::Cpu => calls::export(index, name),
        });
        Ok(format!("{}\n// ---- the entries ----\n{}\n", inliner.text, entries.format("\n")))
    }
}
