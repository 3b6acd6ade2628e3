//! The C++ that exports a build's entries from a shared library.

use hipsweep_kernels::job::{ArgType, EntryKind, EntryName};
use hipsweep_kernels::model::dtype::{DType, Float};
use itertools::Itertools;

pub fn export(index: usize, EntryName { name, kind }: &EntryName) -> String {
    match kind {
        EntryKind::Kernel => format!("HIPSWEEP_ENTRY({index}, {name})"),
        EntryKind::Variable => format!("HIPSWEEP_VARIABLE({index}, {name})"),
        EntryKind::Launcher(args) => format!(
            "HIPSWEEP_EXPORT int hipsweep_call_{index}(::hipsweep_host::Call* __call) {{\n\
             return ::hipsweep_host::call_launcher<{}>(__call,\n\
             [](auto&... __args) -> decltype({name}(__args...)) {{ return {name}(__args...); }},\n\
             [](auto&... __args) {{ return {name}(__args...); }});\n}}",
            args.iter().map(|arg| format!("::hipsweep_host::{}", kind_of(*arg))).format(", ")
        ),
    }
}

/// The type in `host/arguments.h` that passes such an argument.
fn kind_of(arg: ArgType) -> String {
    match arg {
        ArgType::Pointer(dtype) => format!("Pointer<{}, {}>", cpp_type(dtype), dtype.bytes()),
        ArgType::Scalar(dtype @ DType::Float(_)) if dtype.bytes() < 4 => {
            kind_of(ArgType::Bytes(dtype.bytes() as usize))
        }
        ArgType::Scalar(dtype) => format!("Scalar<{}>", cpp_type(dtype)),
        ArgType::Bytes(size) => format!("Bytes<{size}>"),
        ArgType::Null => "Null".into(),
        ArgType::Stream => "Stream".into(),
    }
}

fn cpp_type(dtype: DType) -> String {
    match dtype {
        DType::Bool => "bool".into(),
        DType::Int { bytes, signed } => format!("{}int{}_t", if signed { "" } else { "u" }, 8 * bytes),
        DType::Float(Float::Fp64) => "double".into(),
        DType::Float(Float::Fp32) => "float".into(),
        DType::Float(Float::Fp16) => "::hipsweep_host::Half".into(),
        DType::Float(Float::Bf16) => "::hipsweep_host::Bfloat16".into(),
        DType::Float(_) => "uint8_t".into(),
    }
}
