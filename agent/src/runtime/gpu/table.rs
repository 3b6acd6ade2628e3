//! The one table of functions that both `hip` and `cuda` fill.

use std::ffi::{c_char, c_int, c_uint, c_ulonglong, c_void};

use hipsweep_kernels::model::device::Runtime;

use super::library::Library;

/// A plain integer rather than HIP's enum, since later releases add codes.
pub type RawStatus = c_int;

pub type RawStream = *mut c_void;
pub type RawModule = *mut c_void;
pub type RawFunction = *mut c_void;
pub type RawEvent = *mut c_void;
pub type RawGraph = *mut c_void;
pub type RawGraphNode = *mut c_void;
pub type RawGraphExec = *mut c_void;
pub type Uuid = [u8; 16];
pub type DeviceAttribute = c_int;
pub type FunctionAttribute = c_int;
pub type CaptureMode = c_int;

/// Passes the list of functions to a macro, each as our name, HIP's, CUDA's, and the arguments.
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
            upload, hipMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, (*mut c_void, *mut c_void, usize, RawStream);
            download, hipMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, (*mut c_void, *mut c_void, usize, RawStream);
            copy, hipMemcpyDtoDAsync, cuMemcpyDtoDAsync_v2, (*mut c_void, *mut c_void, usize, RawStream);
            synchronize_device, hipDeviceSynchronize, cuCtxSynchronize, ();
            variable, hipModuleGetGlobal, cuModuleGetGlobal_v2, (*mut *mut c_void, *mut usize, RawModule, *const c_char);
            create_stream, hipStreamCreateWithFlags, cuStreamCreate, (*mut RawStream, c_uint);
            synchronize, hipStreamSynchronize, cuStreamSynchronize, (RawStream);
            load_module, hipModuleLoadData, cuModuleLoadData, (*mut RawModule, *const c_void);
            unload_module, hipModuleUnload, cuModuleUnload, (RawModule);
            function, hipModuleGetFunction, cuModuleGetFunction, (*mut RawFunction, RawModule, *const c_char);
            function_attribute, hipFuncGetAttribute, cuFuncGetAttribute, (*mut c_int, FunctionAttribute, RawFunction);
            launch, hipModuleLaunchKernel, cuLaunchKernel, (
                RawFunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, RawStream, *mut *mut c_void,
                *mut *mut c_void
            );
            create_event, hipEventCreateWithFlags, cuEventCreate, (*mut RawEvent, c_uint);
            record_event, hipEventRecord, cuEventRecord, (RawEvent, RawStream);
            await_event, hipEventSynchronize, cuEventSynchronize, (RawEvent);
            elapsed_ms, hipEventElapsedTime, cuEventElapsedTime, (*mut f32, RawEvent, RawEvent);
            begin_capture, hipStreamBeginCapture, cuStreamBeginCapture_v2, (RawStream, CaptureMode);
            end_capture, hipStreamEndCapture, cuStreamEndCapture, (RawStream, *mut RawGraph);
            graph_nodes, hipGraphGetNodes, cuGraphGetNodes, (RawGraph, *mut RawGraphNode, *mut usize);
            instantiate, hipGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, (*mut RawGraphExec, RawGraph, c_ulonglong);
            destroy_graph, hipGraphDestroy, cuGraphDestroy, (RawGraph);
            replay, hipGraphLaunch, cuGraphLaunch, (RawGraphExec, RawStream);
            destroy_replay, hipGraphExecDestroy, cuGraphExecDestroy, (RawGraphExec);
        }
    };
}

macro_rules! table {
    ($($name:ident, $hip:ident, $cuda:ident, ($($argument:ty),*);)+) => {
        pub struct Table {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> RawStatus,)+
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
        RawStatus = hipError_t, RawStream = hipStream_t, RawModule = hipModule_t, RawFunction = hipFunction_t, RawEvent = hipEvent_t,
        RawGraph = hipGraph_t, RawGraphNode = hipGraphNode_t, RawGraphExec = hipGraphExec_t, Uuid = hipUUID,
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
                        std::mem::transmute::<unsafe extern "C" fn($($argument),*) -> RawStatus, _>(sys::$hip)
                    },
                )+}
            }
        };
    }
    each_function!(linked);
}
