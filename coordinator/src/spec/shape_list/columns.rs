//! The columns that change a problem, under the names that other tools give them.

use hipsweep_kernels::model::value::UNSUPPORTED;

use super::cells::is_named;

pub struct Concept {
    /// Its own name first. Where two columns of a row disagree, the earlier name is the one that is honoured.
    pub names: &'static [&'static str],
    pub kind: Kind,
}

/// What a row needs in order to run on a kernel that has no key for the column.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// One of these values, which ask for nothing.
    Neutral(&'static [&'static str]),
    /// The type of the kernel's first input, or first output.
    InputType,
    OutputType,
    /// No value is known to fit.
    Layout,
    /// The packed leading dimension of A, B or C.
    Leading(usize),
    /// Nothing by itself: `composite` joins it with others.
    Part,
}

const fn concept(names: &'static [&'static str], kind: Kind) -> Concept {
    Concept { names, kind }
}

const OFF: Kind = Kind::Neutral(&["false", "none"]);
const ONE: Kind = Kind::Neutral(&["1"]);

static GENERAL: [Concept; 23] = [
    concept(&["batch", "B", "batch_count", "batch_size", "nbatch", "batches", "num_batches"], ONE),
    concept(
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
        Kind::InputType,
    ),
    concept(
        &["out_dtype", "output_dtype", "dtype_out", "dtype_c", "c_dtype", "c_type", "dtype_d", "d_dtype", "d_type"],
        Kind::OutputType,
    ),
    concept(&["compute_type", "dtype_acc", "acc_dtype"], Kind::Neutral(&["fp32", "c_f32_r"])),
    concept(&["layout", "trans", "transpose"], Kind::Layout),
    concept(&["transA", "transpose_a"], Kind::Part),
    concept(&["transB", "transpose_b"], Kind::Part),
    concept(&["layout_a", "a_layout"], Kind::Part),
    concept(&["layout_b", "b_layout"], Kind::Part),
    concept(&["layout_c", "c_layout"], Kind::Part),
    concept(&["lda", "stride_a"], Kind::Leading(0)),
    concept(&["ldb", "stride_b"], Kind::Leading(1)),
    concept(&["ldc", "ldd", "stride_c", "stride_d"], Kind::Leading(2)),
    concept(&["alpha"], ONE),
    concept(&["beta"], OFF),
    concept(&["bias", "bias_vector", "has_bias", "use_bias"], OFF),
    concept(&["activation", "activation_type", "act_type"], OFF),
    concept(&["scaleAB", "scaleA", "scaleB"], OFF),
    concept(&["q_type"], Kind::Neutral(&["no", "none", "QuantType.No"])),
    concept(&["bpreshuffle"], OFF),
    concept(&["structured_sparsity"], OFF),
    concept(&["groups", "group_count"], ONE),
    // In a report of our own that is read back.
    concept(&[UNSUPPORTED], Kind::Neutral(&[])),
];

/// Only for a kernel that has a `length`: elsewhere, a `kind` or an `x` may be anything.
static FFT: [Concept; 12] = [
    concept(&["kind"], Kind::Neutral(&["complex"])),
    concept(&["direction"], Kind::Neutral(&["forward"])),
    concept(&["place", "placeness", "placement"], Kind::Neutral(&["in"])),
    concept(&["lengthx", "x"], Kind::Part),
    concept(&["lengthy", "y"], Kind::Part),
    concept(&["lengthz", "z"], Kind::Part),
    concept(&["inlay", "itype"], Kind::Part),
    concept(&["outlay", "otype"], Kind::Part),
    concept(&["transformType"], Kind::Part),
    concept(&["istride", "ostride"], Kind::Neutral(&["0", "1"])),
    concept(&["idist", "odist", "ioffset", "ooffset"], OFF),
    concept(&["fft_options"], OFF),
];

pub fn concepts(is_fft: bool) -> impl Iterator<Item = &'static Concept> {
    GENERAL.iter().chain(if is_fft { &FFT[..] } else { &[] })
}

impl Concept {
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    /// Which of its names this is.
    pub fn rank_of(&self, column: &str) -> Option<usize> {
        self.names.iter().position(|name| is_named(column, name))
    }
}
