//! A started GPU: its one stream, with events and graph capture.

use std::cell::RefCell;
use std::ffi::{c_int, c_uint};
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};

use hipsweep_kernels::job::{Artifact, EntryKind, Routine};
use hipsweep_kernels::model::outcome::FailureKind;
use itertools::Itertools;

use super::fenced::FencedAllocation;
use super::objects::{Allocation, GpuModule, GpuVariable, Replay};
use super::{Api, table};
use crate::runtime::user_library::{HostCall, UserLibrary};
use crate::runtime::{
    Backend, Capture, FencedMemory, Function, Graph, KernelLimits, LaunchGate, LibraryPlan, Memory, Result, mapped,
};

/// Our stream and the null stream wait for each other, since launchers use both.
const BLOCKING: c_uint = 0;
const CAPTURE_STRICT: c_int = 1;
const CAPTURE_RELAXED: c_int = 2;

/// The API and its stream. The stream is never destroyed, and lasts until the worker's process ends.
pub(super) struct Queue {
    pub api: Api,
    pub stream: table::RawStream,
}

impl Queue {
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is never destroyed.
        self.waited(unsafe { (self.api.table.synchronize)(self.stream) })
    }

    fn synchronize_device(&self) -> Result<()> {
        // SAFETY: the call takes nothing.
        self.waited(unsafe { (self.api.table.synchronize_device)() })
    }

    /// Checks the status of a wait. Any error there comes from a kernel, so it counts as a crash.
    fn waited(&self, status: table::RawStatus) -> Result<()> {
        self.api.check("running", status).map_err(|failure| FailureKind::Crashed.because(failure.reason))
    }
}

pub(super) struct Stream {
    queue: Rc<Queue>,
    events: RefCell<Vec<table::RawEvent>>,
    gate: MappedWords,
    device_index: u32,
}

impl Stream {
    pub fn create(api: Api, device_index: u32) -> Result<Self> {
        // SAFETY: the call writes one handle.
        let create = |out| unsafe { (api.table.create_stream)(out, BLOCKING) };
        let stream = api.get("creating a stream", null_mut(), create)?;
        let flags = api.vendor.constants().mapped_host_flags;
        // SAFETY: the call writes one address.
        let map = |out| unsafe { (api.table.allocate_host)(out, size_of::<[AtomicU32; 2]>(), flags) };
        let words = api.get("mapping host memory", null_mut(), map)?.cast::<[AtomicU32; 2]>();
        // SAFETY: the allocation is large enough, aligned to a page and never freed.
        let gate = MappedWords(unsafe {
            words.write(Default::default());
            &*words
        });
        Ok(Self { queue: Rc::new(Queue { api, stream }), events: RefCell::default(), gate, device_index })
    }

    fn load_library(&self, artifact: &Artifact) -> Result<Vec<Box<dyn Function>>> {
        let library = UserLibrary::load(artifact)?;
        if mapped::files_named(&["libamdhip64"]).unique().count() > 1 {
            // The second runtime stays loaded, so only a crash's new worker is rid of it.
            return Err(FailureKind::Crashed
                .because("hipcc and the HIP runtime are of different ROCm releases; see `agent --check`"));
        }
        let entries = artifact.entries.iter().enumerate().map(|(index, entry)| {
            let queue = self.queue.clone();
            let limits = match entry.kind {
                EntryKind::Kernel => library.limits(index)?,
                EntryKind::Launcher(_) => KernelLimits::default(),
                EntryKind::Variable => {
                    let (address, bytes) = library.variable(index)?;
                    return Ok(Box::new(GpuVariable { queue, address, bytes, _module: None }) as Box<dyn Function>);
                }
            };
            HostCall::boxed(&library, index, limits, queue.stream, move || queue.synchronize_device())
        });
        entries.collect()
    }

    fn event(&self, mark: usize) -> Result<table::RawEvent> {
        let (api, mut events) = (&self.queue.api, self.events.borrow_mut());
        while events.len() <= mark {
            events.push(api.get("creating an event", null_mut(), |out| {
                // SAFETY: the call writes one handle.
                let create = |flags| unsafe { (api.table.create_event)(out, flags) };
                let flags = api.vendor.constants().event_flags;
                flags.iter().fold(-1, |status, &flags| if status == 0 { 0 } else { create(flags) })
            })?);
        }
        Ok(events[mark])
    }
}

impl Backend for Stream {
    fn free_bytes(&self) -> Result<u64> {
        let (api, mut total) = (&self.queue.api, 0);
        // SAFETY: the call writes one size to each pointer.
        let free =
            api.get("reading free memory", 0, |free| unsafe { (api.table.memory_info)(free, &raw mut total) })?;
        Ok(free as u64)
    }

    fn allocate(&self, bytes: u64) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Allocation::new(&self.queue, bytes)?))
    }

    fn allocate_fenced(&self, bytes: u64) -> Result<Box<dyn FencedMemory>> {
        Ok(Box::new(FencedAllocation::new(&self.queue, self.device_index as c_int, bytes)?))
    }

    fn load(&self, artifact: &Artifact) -> Result<Vec<Box<dyn Function>>> {
        if artifact.is_library {
            return self.load_library(artifact);
        }
        let module = Rc::new(GpuModule::load(&self.queue, &artifact.code)?);
        artifact.entries.iter().map(|entry| GpuModule::function(&module, entry)).collect()
    }

    fn plan(&self, routine: &Routine, path: Option<&str>) -> Result<Box<dyn LibraryPlan>> {
        super::routines::plan(&self.queue, routine, path)
    }

    fn synchronize(&self) -> Result<()> {
        self.queue.synchronize()
    }

    fn synchronize_device(&self) -> Result<()> {
        self.queue.synchronize_device()
    }

    fn mark(&self, mark: usize) -> Result<()> {
        let (Queue { api, stream }, event) = (&*self.queue, self.event(mark)?);
        // SAFETY: neither events nor the stream are ever destroyed.
        api.check("recording an event", unsafe { (api.table.record_event)(event, *stream) })
    }

    fn wait_for(&self, mark: usize) -> Result<()> {
        let event = self.event(mark)?;
        // SAFETY: events are never destroyed.
        self.queue.waited(unsafe { (self.queue.api.table.await_event)(event) })
    }

    fn microseconds_between(&self, from: usize, to: usize) -> Result<f64> {
        let (api, from, to) = (&self.queue.api, self.event(from)?, self.event(to)?);
        // SAFETY: the call writes one float, and events are never destroyed.
        let milliseconds = api.get("reading a time", 0.0, |out| unsafe { (api.table.elapsed_ms)(out, from, to) })?;
        Ok(f64::from(milliseconds) * 1e3)
    }

    fn capture(
        &self,
        Capture { least_nodes, is_strict }: Capture,
        queue: &dyn Fn() -> Result<()>,
    ) -> Result<Option<Box<dyn Graph>>> {
        let Queue { api: Api { table, .. }, stream } = &*self.queue;
        // SAFETY: the stream is never destroyed.
        if unsafe { (table.begin_capture)(*stream, if is_strict { CAPTURE_STRICT } else { CAPTURE_RELAXED }) } != 0 {
            return Ok(None);
        }
        let queued = queue();
        let (mut graph, mut nodes, mut replay) = (null_mut(), 0, null_mut());
        // SAFETY: each call writes one value, and the graph is used only between its creation and its destruction.
        let is_whole = unsafe {
            let has_graph = (table.end_capture)(*stream, &raw mut graph) == 0 && !graph.is_null();
            // HIP 5.2 reports success, but runs the launches and leaves the graph empty.
            let is_whole = has_graph
                && queued.is_ok()
                && (table.graph_nodes)(graph, null_mut(), &raw mut nodes) == 0
                && nodes >= least_nodes
                && (table.instantiate)(&raw mut replay, graph, 0) == 0;
            if has_graph {
                (table.destroy_graph)(graph);
            }
            is_whole
        };
        Ok(is_whole.then(|| Box::new(Replay { queue: self.queue.clone(), handle: replay }) as Box<dyn Graph>))
    }

    fn stream(&self) -> Option<usize> {
        Some(self.queue.stream.expose_provenance())
    }

    fn gate(&self) -> Option<&dyn LaunchGate> {
        Some(&self.gate)
    }
}

struct MappedWords(&'static [AtomicU32; 2]);

impl LaunchGate for MappedWords {
    /// Both vendors give mapped memory one address on host and device.
    fn address(&self) -> u64 {
        self.0.as_ptr().expose_provenance() as u64
    }

    fn admit(&self, ticket: u32) {
        self.0[0].store(ticket, Ordering::SeqCst);
    }

    fn take_timed_out(&self) -> bool {
        self.0[1].swap(0, Ordering::SeqCst) != 0
    }
}
