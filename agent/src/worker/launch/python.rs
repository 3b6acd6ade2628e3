//! The worker's requests to the `hipsweep` module, and a Python function as something that can be launched.

use std::cell::Cell;
use std::rc::Rc;

use hipsweep_kernels::job::{Artifact, Buffer, PythonCall, PythonPart, Role};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::os::workspace::Sources;
use crate::runtime::python::Interpreter;
use crate::runtime::{Graph, Result};

/// Each is a method of `Host`, in the module's `_worker/host.py`.
#[derive(Serialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum PythonRequest<'a> {
    UseGpu {
        index: u32,
        stream: usize,
    },
    Prepare {
        call: Json,
    },
    Install {
        address: usize,
        size: usize,
    },
    Describe {
        call: Json,
    },
    Load {
        call: Json,
        part: PythonPart,
        results: &'a str,
    },
    /// Each buffer is its name, its type, its bytes and whether it is an output.
    LoadReference {
        call: Json,
        buffers: Vec<(&'a str, String, u64, bool)>,
    },
    Seed {
        handle: u64,
        seed: u64,
    },
    Collect {
        handle: u64,
        graph: Option<u64>,
    },
    BeginCapture {
        handle: u64,
    },
    EndCapture {
        handle: u64,
    },
    Forget {
        handle: u64,
        graph: u64,
    },
    Unload {
        handle: u64,
    },
    ReleaseMemory,
    HasThreads,
    Preload,
}

#[derive(Deserialize)]
struct PythonDescription {
    /// Each buffer's name, type, bytes and role.
    buffers: Vec<(String, String, u64, Role)>,
    results: String,
}

#[derive(Clone, Copy)]
pub struct PythonHost(Interpreter);

impl PythonHost {
    pub fn start(interpreter: Interpreter, index: u32, stream: Option<usize>) -> Result<Self> {
        let host = Self(interpreter);
        stream.map_or(Ok(()), |stream| host.ask(&PythonRequest::UseGpu { index, stream })).map(|()| host)
    }

    fn ask<T: DeserializeOwned>(self, request: &PythonRequest<'_>) -> Result<T> {
        self.0.ask(request)
    }

    /// Imports the bench's file, and tries its inputs and its reference, unless that has been done for this shape.
    pub fn prepare(self, call: &PythonCall, sources: &Sources) -> Result<()> {
        self.ask(&PythonRequest::Prepare { call: sources.python_call(&call.case) })
    }

    /// Calls the function once. Returns its buffers, and the form of its results.
    pub fn describe(
        self,
        call: &PythonCall,
        built: Option<&Artifact>,
        sources: &Sources,
    ) -> Result<(Vec<Buffer>, String)> {
        if let Some(Artifact { code, .. }) = built.filter(|built| !built.kernels.is_empty()) {
            self.ask::<()>(&PythonRequest::Install { address: code.as_ptr().expose_provenance(), size: code.len() })?;
        }
        let PythonDescription { buffers, results } =
            self.ask(&PythonRequest::Describe { call: sources.python_call(&call.case) })?;
        let buffers = buffers.into_iter().map(|(name, dtype, bytes, role)| call.buffer(name, &dtype, bytes, role));
        Ok((buffers.collect(), results))
    }

    pub fn preload_triton(self) {
        // A node need not have Triton, and a case that uses it reports what is wrong.
        self.ask::<()>(&PythonRequest::Preload).ok();
    }

    /// Whether users' code may still be at work on another thread.
    pub fn has_threads(self) -> bool {
        self.ask(&PythonRequest::HasThreads).unwrap_or(true)
    }

    pub fn release_memory(self) -> Result<()> {
        self.ask(&PythonRequest::ReleaseMemory)
    }

    pub fn load<'a>(
        self,
        call: &'a PythonCall,
        buffers: &'a [Buffer],
        sources: &Sources,
    ) -> Result<Rc<PythonFunction>> {
        let listed =
            |buffer: &'a Buffer| (&*buffer.name, buffer.dtype.to_string(), buffer.bytes(), buffer.role.is_checked());
        let request = match (call.part, &call.results, sources.python_call(&call.case)) {
            (PythonPart::ManifestReference, _, call) => {
                PythonRequest::LoadReference { call, buffers: buffers.iter().map(listed).collect() }
            }
            (part, results, call) => PythonRequest::Load { call, part, results },
        };
        Ok(Rc::new(PythonFunction { host: self, handle: self.ask(&request)?, replayed: Cell::new(None) }))
    }
}

pub struct PythonFunction {
    host: PythonHost,
    handle: u64,
    /// The graph that has run last, which wrote results of its own.
    replayed: Cell<Option<u64>>,
}

impl PythonFunction {
    pub fn queue(&self, addresses: &[u64]) -> Result<()> {
        self.replayed.set(None);
        self.host.0.launch(self.handle, addresses)
    }

    pub fn seed(&self, seed: u64) -> Result<()> {
        self.host.ask(&PythonRequest::Seed { handle: self.handle, seed })
    }

    pub fn collect(&self) -> Result<()> {
        self.host.ask(&PythonRequest::Collect { handle: self.handle, graph: self.replayed.get() })
    }

    /// Runs `capture` with PyTorch's allocator set apart, and has the graph keep what was allocated.
    pub fn capture(
        self: &Rc<Self>,
        capture: impl FnOnce() -> Result<Option<Box<dyn Graph>>>,
    ) -> Result<Option<Box<dyn Graph>>> {
        let handle = self.handle;
        let memory =
            GraphMemory { function: self.clone(), graph: self.host.ask(&PythonRequest::BeginCapture { handle })? };
        let captured = capture();
        self.host.ask::<()>(&PythonRequest::EndCapture { handle })?;
        Ok(captured?.map(|captured| Box::new(PythonGraph { captured, memory }) as Box<dyn Graph>))
    }
}

impl Drop for PythonFunction {
    fn drop(&mut self) {
        // If Python cannot answer, the next request says so.
        self.host.ask::<()>(&PythonRequest::Unload { handle: self.handle }).ok();
    }
}

struct GraphMemory {
    function: Rc<PythonFunction>,
    graph: u64,
}

impl Drop for GraphMemory {
    fn drop(&mut self) {
        let PythonFunction { host, handle, replayed } = &*self.function;
        replayed.update(|last| last.filter(|last| *last != self.graph));
        host.ask::<()>(&PythonRequest::Forget { handle: *handle, graph: self.graph }).ok();
    }
}

struct PythonGraph {
    // Dropped in this order: the graph before its memory.
    captured: Box<dyn Graph>,
    memory: GraphMemory,
}

impl Graph for PythonGraph {
    fn replay(&self) -> Result<()> {
        self.memory.function.replayed.set(Some(self.memory.graph));
        self.captured.replay()
    }
}
