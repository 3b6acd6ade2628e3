//! The one table of functions that both `hip` and `cuda` fill.

use std::ffi::{c_char, c_int, c_uint, c_ulonglong, c_void};

use hipsweep_kernels::model::device::Runtime;

use super::library::Library;

/// Not HIP's enum, since later releases add codes.
pub type Status = c_int;

pub type Stream = *mut c_void;
pub type Module = *mut c_void;
pub type Function = *mut c_void;
pub type Event = *mut c_void;
pub type Graph = *mut c_void;
pub type GraphNode = *mut c_void;
pub type GraphExec = *mut c_void;
pub type Uuid = [u8; 16];
pub type DeviceAttribute = c_int;
pub type FunctionAttribute = c_int;
pub type CaptureMode = c_int;

/// Hands the list to a macro: our name, HIP's, CUDA's, and the arguments.
macro_rules! each_function {
    ($callback:ident) => {
        $callback! {
            init, hipInit, cuInit, (c_uint);
            driver_version, hipDriverGetVersion, cuDriverGetVersion, (*mut c_int);
            device_count, hipGetDeviceCount, cuDeviceGetCount, (*mut c_int);
            device, hipDeviceGet, cuDeviceGet, (*mut c_int, c_int);
            device_name, hipDeviceGetName, cuDeviceGetName, (*mut c_char, c_int, c_int);
            device_attribute, hipDeviceGetAttribute, cuDeviceGetAttribute, (*mut c_int, DeviceAttribute, c_int);
            device_memory, hipDeviceTotalMem, cuDeviceTotalMem_v2, (*mut usize, c_int);
            pci_address, hipDeviceGetPCIBusId, cuDeviceGetPCIBusId, (*mut c_char, c_int, c_int);
            uuid, hipDeviceGetUuid, cuDeviceGetUuid_v2, (*mut Uuid, c_int);
            memory_info, hipMemGetInfo, cuMemGetInfo_v2, (*mut usize, *mut usize);
            allocate, hipMalloc, cuMemAlloc_v2, (*mut *mut c_void, usize);
            free, hipFree, cuMemFree_v2, (*mut c_void);
            allocate_host, hipHostMalloc, cuMemHostAlloc, (*mut *mut c_void, usize, c_uint);
            upload, hipMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, (*mut c_void, *mut c_void, usize, Stream);
            download, hipMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, (*mut c_void, *mut c_void, usize, Stream);
            create_stream, hipStreamCreateWithFlags, cuStreamCreate, (*mut Stream, c_uint);
            synchronize, hipStreamSynchronize, cuStreamSynchronize, (Stream);
            load_module, hipModuleLoadData, cuModuleLoadData, (*mut Module, *const c_void);
            unload_module, hipModuleUnload, cuModuleUnload, (Module);
            function, hipModuleGetFunction, cuModuleGetFunction, (*mut Function, Module, *const c_char);
            function_attribute, hipFuncGetAttribute, cuFuncGetAttribute, (*mut c_int, FunctionAttribute, Function);
            launch, hipModuleLaunchKernel, cuLaunchKernel, (
                Function, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Stream, *mut *mut c_void,
                *mut *mut c_void
            );
            create_event, hipEventCreateWithFlags, cuEventCreate, (*mut Event, c_uint);
            record_event, hipEventRecord, cuEventRecord, (Event, Stream);
            await_event, hipEventSynchronize, cuEventSynchronize, (Event);
            elapsed_ms, hipEventElapsedTime, cuEventElapsedTime, (*mut f32, Event, Event);
            begin_capture, hipStreamBeginCapture, cuStreamBeginCapture_v2, (Stream, CaptureMode);
            end_capture, hipStreamEndCapture, cuStreamEndCapture, (Stream, *mut Graph);
            graph_nodes, hipGraphGetNodes, cuGraphGetNodes, (Graph, *mut GraphNode, *mut usize);
            instantiate, hipGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, (*mut GraphExec, Graph, c_ulonglong);
            destroy_graph, hipGraphDestroy, cuGraphDestroy, (Graph);
            replay, hipGraphLaunch, cuGraphLaunch, (GraphExec, Stream);
            destroy_replay, hipGraphExecDestroy, cuGraphExecDestroy, (GraphExec);
        }
    };
}

macro_rules! table {
    ($($name:ident, $hip:ident, $cuda:ident, ($($argument:ty),*);)+) => {
        pub struct Table {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> Status,)+
        }

        impl Table {
            pub fn load(library: Library, runtime: Runtime) -> Result<Self, String> {
                let symbol = |hip, cuda| if runtime == Runtime::Hip { hip } else { cuda };
                // SAFETY: both vendors' headers give these signatures, with a device address as wide as a pointer.
                // The `rocm` feature has rustc check HIP's.
                unsafe { Ok(Self { $($name: library.function(symbol(stringify!($hip), stringify!($cuda)))?,)+ }) }
            }
        }
    };
}
each_function!(table);

/// The same table from `hip-runtime-sys`.
#[cfg(feature = "rocm")]
pub mod linked {
    use std::ffi::{c_char, c_int, c_uint, c_ulonglong, c_void};

    use hip_runtime_sys as sys;

    macro_rules! stands_for {
        ($($ours:ident = $theirs:ident),+) => {$(
            type $ours = sys::$theirs;
            const _: () = assert!(size_of::<$ours>() == size_of::<super::$ours>());
        )+};
    }
    stands_for! {
        Status = hipError_t, Stream = hipStream_t, Module = hipModule_t, Function = hipFunction_t, Event = hipEvent_t,
        Graph = hipGraph_t, GraphNode = hipGraphNode_t, GraphExec = hipGraphExec_t, Uuid = hipUUID,
        DeviceAttribute = hipDeviceAttribute_t, FunctionAttribute = hipFunction_attribute,
        CaptureMode = hipStreamCaptureMode
    }

    macro_rules! linked {
        ($($name:ident, $hip:ident, $cuda:ident, ($($argument:ty),*);)+) => {
            #[allow(clippy::missing_transmute_annotations)]
            pub fn table() -> super::Table {
                super::Table {$(
                    // SAFETY: rustc checks the argument list here, and each stand-in type has its original's size.
                    $name: unsafe {
                        std::mem::transmute::<unsafe extern "C" fn($($argument),*) -> Status, _>(sys::$hip)
                    },
                )+}
            }
        };
    }
    each_function!(linked);
}
