//! The columns that change a problem, under the names that other tools give them.

use hipsweep_kernels::model::value::UNSUPPORTED;

use super::cells::is_named;

pub struct KnownColumn {
    /// The concept's names, its own first. Where two columns of a row disagree, the earlier name is matched.
    pub names: &'static [&'static str],
    pub kind: ColumnKind,
}

/// What a row needs in order to run on a kernel that has no key for the column.
#[derive(Clone, Copy, PartialEq)]
pub enum ColumnKind {
    /// The cell must be one of these values, which leave the problem unchanged.
    Neutral(&'static [&'static str]),
    /// The cell must be the type of the kernel's first input or, for `OutputType`, its first output.
    InputType,
    OutputType,
    /// The kernel's layout is unknown, so no matrix layout can be assumed to match.
    Layout,
    /// The cell must be the leading dimension of the packed matrix A, B or C.
    Leading(usize),
    /// The cell means nothing alone: `composite` joins it with others.
    Part,
}

const fn known(names: &'static [&'static str], kind: ColumnKind) -> KnownColumn {
    KnownColumn { names, kind }
}

const OFF: ColumnKind = ColumnKind::Neutral(&["false", "none"]);
const ONE: ColumnKind = ColumnKind::Neutral(&["1"]);

static GENERAL: [KnownColumn; 24] = [
    known(&["batch", "B", "batch_count", "batch_size", "nbatch", "batches", "num_batches"], ONE),
    known(
        &[
            "dtype",
            "data_type",
            "precision",
            "in_dtype",
            "input_dtype",
            "dtype_a",
            "dtype_b",
            "a_dtype",
            "b_dtype",
            "a_type",
            "b_type",
            "q_dtype_a",
            "q_dtype_w",
        ],
        ColumnKind::InputType,
    ),
    known(
        &["out_dtype", "output_dtype", "dtype_out", "dtype_c", "c_dtype", "c_type", "dtype_d", "d_dtype", "d_type"],
        ColumnKind::OutputType,
    ),
    known(&["compute_type", "dtype_acc", "acc_dtype"], ColumnKind::Neutral(&["fp32", "c_f32_r"])),
    known(&["layout", "trans", "transpose"], ColumnKind::Layout),
    known(&["transA", "transpose_a"], ColumnKind::Part),
    known(&["transB", "transpose_b"], ColumnKind::Part),
    known(&["layout_a", "a_layout"], ColumnKind::Part),
    known(&["layout_b", "b_layout"], ColumnKind::Part),
    known(&["layout_c", "c_layout"], ColumnKind::Part),
    known(&["lda", "stride_a"], ColumnKind::Leading(0)),
    known(&["ldb", "stride_b"], ColumnKind::Leading(1)),
    known(&["ldc", "ldd", "stride_c", "stride_d"], ColumnKind::Leading(2)),
    known(&["alpha"], ONE),
    known(&["beta"], OFF),
    known(&["bias", "bias_vector", "has_bias", "use_bias"], OFF),
    known(&["activation", "activation_type", "act_type"], OFF),
    known(&["scaleAB", "scaleA", "scaleB"], OFF),
    known(&["q_type"], ColumnKind::Neutral(&["no", "none", "QuantType.No"])),
    known(&["bpreshuffle"], OFF),
    known(&["structured_sparsity"], OFF),
    known(&["groups", "group_count"], ONE),
    known(&["blas_options"], OFF),
    // This column appears when one of hipsweep's own reports is read back as a shape list.
    known(&[UNSUPPORTED], ColumnKind::Neutral(&[])),
];

/// These apply only to a kernel that has a `length`. For any other, a column `kind` or `x` may mean anything.
static FFT: [KnownColumn; 12] = [
    known(&["kind"], ColumnKind::Neutral(&["complex"])),
    known(&["direction"], ColumnKind::Neutral(&["forward"])),
    known(&["place", "placeness", "placement"], ColumnKind::Neutral(&["in"])),
    known(&["lengthx", "x"], ColumnKind::Part),
    known(&["lengthy", "y"], ColumnKind::Part),
    known(&["lengthz", "z"], ColumnKind::Part),
    known(&["inlay", "itype"], ColumnKind::Part),
    known(&["outlay", "otype"], ColumnKind::Part),
    known(&["transformType"], ColumnKind::Part),
    known(&["istride", "ostride"], ColumnKind::Neutral(&["0", "1"])),
    known(&["idist", "odist", "ioffset", "ooffset"], OFF),
    known(&["fft_options"], OFF),
];

pub fn concepts(is_fft: bool) -> impl Iterator<Item = &'static KnownColumn> {
    GENERAL.iter().chain(if is_fft { &FFT[..] } else { &[] })
}

impl KnownColumn {
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    /// The position of `column` among the concept's names.
    pub fn rank_of(&self, column: &str) -> Option<usize> {
        self.names.iter().position(|name| is_named(column, name))
    }
}
