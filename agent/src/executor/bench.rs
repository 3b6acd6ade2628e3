//! Opens a bench on the agent, and resolves and compiles its cases.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use hipsweep_kernels::input::blob::BlobWriter;
use hipsweep_kernels::input::files::{Bundle, Folder, MAX_SHIPPED_BYTES};
use hipsweep_kernels::job::{self, Action, Compiler, Job};
use hipsweep_kernels::manifest::Kernel;
use hipsweep_kernels::model::device::{Device, Runtime};
use hipsweep_kernels::model::error::Place;
use hipsweep_kernels::model::outcome::{Facts, Failure, FailureKind};
use hipsweep_kernels::model::resources::Resources;
use hipsweep_kernels::model::value::Value;
use hipsweep_kernels::resolve::{self, Unresolved, resolve};
use hipsweep_proto::messages::Entrant;
use hipsweep_proto::tls::SignedAgentsClient;
use hipsweep_proto::v1;

use super::node::NodeResources;
use crate::compile::Instance;
use crate::os::digest::digest;
use crate::os::workspace::Sources;
use crate::os::{blocking::off_thread, workspace::Workspace};
use crate::program::{self, ProgramBench};
use crate::runtime::gpu::rocm;
use crate::worker::protocol::{BuiltCandidate, WorkerCase, WorkerReference};

pub struct OpenBench {
    definition: Arc<resolve::Bench>,
    files: BenchFiles,
    /// Cases are resolved one at a time, so that they reach the compilers in the order in which they will run.
    resolving: tokio::sync::Mutex<()>,
}

/// A bench that could not be opened fails each of its cases with the reason.
pub type BenchOrFailure = Arc<Result<OpenBench, Failure>>;

enum BenchFiles {
    Kernel(Sources),
    Program(Arc<ProgramBench>),
}

/// A case that has been compiled.
pub enum ReadyCase {
    Kernel(Arc<WorkerCase>),
    Program(Box<program::ReadyProgram>),
}

/// Reads a bench's files from the coordinator, and checks each against its hash.
pub async fn fetch(client: &mut SignedAgentsClient, files: &[v1::File]) -> Result<Bundle> {
    let (mut bundle, mut total) = (Bundle::new(), 0);
    for v1::File { path, hash } in files {
        let mut chunks = client.read_blob(v1::ReadBlobRequest { hash: hash.clone() }).await?.into_inner();
        let mut writer = BlobWriter::new(&std::env::temp_dir());
        while let Some(chunk) = chunks.message().await? {
            total += chunk.data.len() as u64;
            ensure!(total <= MAX_SHIPPED_BYTES, "a bench's files are over the limit of 256 MiB");
            writer = off_thread(move || writer.write_all(&chunk.data).map(|()| writer)).await?;
        }
        let blob = writer.finish();
        ensure!(blob.hash == *hash, "{path} arrived damaged");
        bundle.insert(path.clone(), blob);
    }
    Ok(bundle)
}

impl OpenBench {
    pub async fn open(node: &NodeResources, sent: v1::Bench, files: Bundle) -> Result<Self> {
        let workspace = node.workspace.clone();
        off_thread(move || Ok(Self::unpack(workspace, sent, files))).await?
    }

    fn unpack(workspace: Arc<Workspace>, sent: v1::Bench, files: Bundle) -> Result<Self> {
        let kernel = Kernel::load(&Folder::Shipped(files.clone()), &sent.manifest, &Place::whole("the coordinator"))?;
        let kernel = Arc::new(kernel);
        let files = match kernel.external() {
            Some(_) => BenchFiles::Program(ProgramBench::new(workspace, kernel.clone())),
            None => BenchFiles::Kernel(workspace.unpack(&files).context("cannot unpack its files")?),
        };
        let reference_params = sent.reference_params.unwrap_or_default().try_into()?;
        let definition = Arc::new(resolve::Bench { kernel, reference_params, library: sent.library });
        Ok(Self { definition, files, resolving: Default::default() })
    }

    pub fn is_python(&self) -> bool {
        self.definition.kernel.python().is_some()
    }

    /// Resolves and compiles a case. What is learnt on the way goes into `facts`, even if a later step fails.
    pub async fn prepare(
        &self,
        node: &NodeResources,
        device: &Device,
        entrant: &Entrant,
        facts: &mut Facts,
    ) -> Result<ReadyCase, Failure> {
        let (definition, case, on) = (self.definition.clone(), entrant.clone(), device.clone());
        let in_order = self.resolving.lock().await;
        let job = off_thread(move || Ok(resolve(&definition, &case.variant, &case.shape, Some(&on)))).await;
        drop(in_order);
        let job = job.map_err(|why| FailureKind::Failed.because(why.to_string()))?.map_err(|why| match why {
            Unresolved::Skipped(reason) => FailureKind::Skipped.because(reason),
            Unresolved::Invalid(error) => FailureKind::Failed.because(error.to_string()),
            Unresolved::NeedsDevice => FailureKind::Failed.because("the case needs a device"),
        })?;
        (facts.flops, facts.bytes) = (job.flops, job.bytes);
        require_rocm_headers(&self.definition.kernel.rocm_headers, device)?;
        if job.candidate.python().is_some() {
            let identity = node.pool.identify(device.runtime, Compiler::Triton).await;
            let identity = identity.map_err(|why| Failure::to_start(why.to_string()))?;
            facts.tags.set("python", Value::Word(identity.lines().next().unwrap_or_default().into()));
        }
        match (&self.files, &job.candidate.action) {
            (BenchFiles::Kernel(sources), _) => {
                let case = compile(node, device, &self.definition.kernel.name, entrant, sources, job, facts).await?;
                Ok(ReadyCase::Kernel(Arc::new(case)))
            }
            (BenchFiles::Program(program), Action::External(invocation)) => {
                Ok(ReadyCase::Program(Box::new(program.prepare(&node.builds, device, invocation, facts).await?)))
            }
            (BenchFiles::Program(_), _) => Err(FailureKind::Failed.because("the program has no command")),
        }
    }
}

fn require_rocm_headers(headers: &[String], device: &Device) -> Result<(), Failure> {
    let Some(first) = headers.first() else { return Ok(()) };
    let reason = match rocm::chosen() {
        _ if device.runtime != Runtime::Hip => format!("needs ROCm's <{first}>, and so the hip runtime"),
        None => format!("needs ROCm's <{first}>, and the node has no ROCm"),
        Some(rocm) => match headers.iter().find(|header| !rocm.root.join("include").join(header).is_file()) {
            Some(missing) => format!("needs <{missing}>, which the node's ROCm ({rocm}) does not have"),
            None => return Ok(()),
        },
    };
    Err(FailureKind::Skipped.because(reason))
}

async fn compile(
    node: &NodeResources,
    device: &Device,
    name: &str,
    entrant: &Entrant,
    sources: &Sources,
    job: Job,
    facts: &mut Facts,
) -> Result<WorkerCase, Failure> {
    let stage = async |code: Option<job::SharedCode>, title| match code {
        Some(code) => build_shared(node, device, sources, code, title).await.map(|(built, _)| Some(built)),
        None => Ok(None),
    };
    let (prepare, finish, reference, kernel) = tokio::join!(
        stage(job.prepare, "[prepare]"),
        stage(job.finish, "[finish]"),
        build_reference(node, device, sources, job.reference),
        build(node, device, sources, job.candidate)
    );
    let kernel = kernel?;
    if let Some(artifact) = &kernel.artifact {
        facts.warnings.clone_from(&artifact.warnings);
        facts.resources = resources(artifact, kernel.candidate.kernels(), device);
    }
    if let Some(needed) = facts.resources.shared_bytes.filter(|_| kernel.candidate.python().is_some())
        && u64::from(needed) > device.shared_memory_bytes
    {
        let allowed = device.shared_memory_bytes;
        return Err(FailureKind::Skipped
            .because(format!("needs {needed} bytes of shared memory, and the device allows {allowed}")));
    }
    if let Some((kernels, artifact)) = kernel.code() {
        if let Some(export) = node.export.clone() {
            let (entrant, device, sources) = (entrant.clone(), device.clone(), sources.clone());
            let instance = Instance {
                kernel: name.into(),
                entrant,
                device,
                sources,
                kernels: kernels.clone(),
                artifact: artifact.clone(),
            };
            let written = off_thread(move || export.write(&instance)).await;
            written.map_err(|why| FailureKind::Failed.because(format!("cannot write its files: {why}")))?;
        }
        let code = (&artifact.fingerprint, &artifact.entries, &kernels.launches, &kernel.candidate.buffers);
        facts.fingerprint = Some(digest(&code).to_hex()[..16].into());
        // A build records its kernels' parameters, so a mismatch is found even with no device.
        for launch in &kernels.launches {
            let recorded = artifact.entries.get(launch.entry).and_then(|entry| entry.parameter_bytes.as_ref());
            recorded
                .map_or(Ok(()), |sizes| launch.match_parameters(&kernels.build.entries[launch.entry].name, sizes))?;
        }
    }
    let (reference, is_own) = reference?;
    let judges_itself =
        is_own && matches!(&reference, Some(WorkerReference::Kernel(built)) if built.candidate == kernel.candidate);
    let is_yardstick = entrant.variant.is_yardstick;
    Ok(WorkerCase {
        kernel,
        reference,
        prepare: prepare?,
        finish: finish?,
        judges_itself,
        is_yardstick,
        bytes: job.bytes,
        sources: sources.clone(),
    })
}

fn resources(artifact: &job::Artifact, kernels: Option<&job::Kernels>, device: &Device) -> Resources {
    let launches = kernels.into_iter().flat_map(|kernels| &kernels.launches).filter_map(|launch| {
        let entry = artifact.entries.get(launch.entry).filter(|entry| entry.kind == job::EntryKind::Kernel)?;
        Some(entry.resources.launched(device, Some(launch.grid), launch.block, launch.shared_bytes))
    });
    // Only Triton's kernels come with a block, and their grids are not known.
    let built = artifact.entries.iter().chain(&artifact.kernels).map(|entry| {
        entry
            .resources
            .block_threads
            .map_or(entry.resources, |threads| entry.resources.launched(device, None, [threads, 1, 1], 0))
    });
    launches.chain(built).fold(Resources::default(), Resources::max)
}

async fn build(
    node: &NodeResources,
    device: &Device,
    sources: &Sources,
    mut candidate: job::Candidate,
) -> Result<BuiltCandidate, Failure> {
    if let Some(build) = candidate.python().and_then(|call| call.build.as_ref()) {
        return Ok(BuiltCandidate { artifact: Some(node.pool.build(device, sources, build).await?), candidate });
    }
    let Action::Kernels(kernels) = &mut candidate.action else {
        return Ok(BuiltCandidate { candidate, artifact: None });
    };
    let artifact = node.pool.build(device, sources, &kernels.build).await?;
    kernels.launches.iter_mut().for_each(|launch| launch.spread_over(&artifact.entries[launch.entry]));
    let artifact = Some(artifact);
    Ok(BuiltCandidate { candidate, artifact })
}

async fn build_reference(
    node: &NodeResources,
    device: &Device,
    sources: &Sources,
    reference: Option<job::Reference>,
) -> Result<(Option<WorkerReference>, bool), Failure> {
    match reference {
        None => Ok((None, false)),
        Some(job::Reference::Command(command)) => Ok((Some(WorkerReference::Command(command)), false)),
        Some(job::Reference::Kernel(code)) => {
            let (built, is_own) = build_shared(node, device, sources, code, "the reference").await?;
            Ok((Some(WorkerReference::Kernel(built.into())), is_own))
        }
    }
}

/// Builds with the common params, or else with the variant's own, and says whether it used the latter.
async fn build_shared(
    node: &NodeResources,
    device: &Device,
    sources: &Sources,
    job::SharedCode { common, own }: job::SharedCode,
    title: &str,
) -> Result<(BuiltCandidate, bool), Failure> {
    let mut failure = FailureKind::Failed.because("it has no build");
    for (candidate, is_own) in common.map(|common| (common, false)).into_iter().chain(own.map(|own| (own, true))) {
        match build(node, device, sources, *candidate).await {
            Ok(built) => return Ok((built, is_own)),
            Err(why) => failure = why,
        }
    }
    Err(failure.within(title))
}
