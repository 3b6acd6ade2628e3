//! A call of a Python bench. Its buffers are known only once a worker has called it.

use serde::{Deserialize, Serialize};

use super::{Buffer, Build, Data, Role};
use crate::model::dtype::{DType, Float};
use crate::model::value::{Row, Shape};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PythonPart {
    Inputs,
    Reference,
    Function,
    /// A plain function that checks a manifest's kernel, on the manifest's buffers.
    ManifestReference,
}

/// All that names one case of a Python bench.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PythonCase {
    pub file: String,
    /// A hash of the file and of all that is shipped with it.
    pub digest: String,
    /// The name of the bench, or of a manifest's reference.
    pub bench: String,
    pub shape: Shape,
    pub params: Row,
    /// Whether the params are a config of a `@triton.autotune` kernel, and not arguments of the function.
    pub is_autotuned: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PythonCall {
    pub case: PythonCase,
    pub part: PythonPart,
    /// The build of the Triton kernels that the function launches.
    pub build: Option<Build>,
    pub tolerance: Option<f64>,
    pub scale: Option<f64>,
    pub max_wrong: f64,
    /// The form of the function's results, as the `hipsweep` module describes it to itself.
    pub results: String,
}

impl PythonCall {
    /// Makes the buffer for a tensor's storage. `dtype` is NumPy's or PyTorch's name for its type.
    pub fn buffer(&self, name: String, dtype: &str, bytes: u64, role: Role) -> Buffer {
        let known = match dtype {
            "complex32" => Some(DType::Float(Float::Fp16)),
            "complex64" => Some(DType::Float(Float::Fp32)),
            "complex128" => Some(DType::Float(Float::Fp64)),
            other => DType::named(other),
        };
        // Any other type is compared byte for byte.
        let dtype = known.filter(|dtype| bytes.is_multiple_of(dtype.bytes()));
        let dtype = dtype.unwrap_or(DType::Int { bytes: 1, signed: false });
        let stated = self.tolerance.filter(|_| matches!(dtype, DType::Float(_)));
        Buffer {
            name,
            dtype,
            len: bytes / dtype.bytes(),
            role,
            data: (role != Role::Output).then_some(Data::Constant { bits: 0 }),
            rows: None,
            padding: None,
            tolerance: stated.unwrap_or(dtype.default_tolerance()),
            scale: self.scale,
            max_wrong: self.max_wrong,
            has_default_data: false,
        }
    }
}
