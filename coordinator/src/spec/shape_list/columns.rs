//! The columns that change a problem, under the names that other tools give them.

use hipsweep_kernels::model::value::UNSUPPORTED;

use super::cells::is_named;

pub struct Concept {
    /// The concept's names, its own first. Where two columns of a row disagree, the earlier name is matched.
    pub names: &'static [&'static str],
    pub kind: ConceptKind,
}

/// What a row needs in order to run on a kernel that has no key for the column.
#[derive(Clone, Copy, PartialEq)]
pub enum ConceptKind {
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

const fn concept(names: &'static [&'static str], kind: ConceptKind) -> Concept {
    Concept { names, kind }
}

const OFF: ConceptKind = ConceptKind::Neutral(&["false", "none"]);
const ONE: ConceptKind = ConceptKind::Neutral(&["1"]);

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
        ConceptKind::InputType,
    ),
    concept(
        &["out_dtype", "output_dtype", "dtype_out", "dtype_c", "c_dtype", "c_type", "dtype_d", "d_dtype", "d_type"],
        ConceptKind::OutputType,
    ),
    concept(&["compute_type", "dtype_acc", "acc_dtype"], ConceptKind::Neutral(&["fp32", "c_f32_r"])),
    concept(&["layout", "trans", "transpose"], ConceptKind::Layout),
    concept(&["transA", "transpose_a"], ConceptKind::Part),
    concept(&["transB", "transpose_b"], ConceptKind::Part),
    concept(&["layout_a", "a_layout"], ConceptKind::Part),
    concept(&["layout_b", "b_layout"], ConceptKind::Part),
    concept(&["layout_c", "c_layout"], ConceptKind::Part),
    concept(&["lda", "stride_a"], ConceptKind::Leading(0)),
    concept(&["ldb", "stride_b"], ConceptKind::Leading(1)),
    concept(&["ldc", "ldd", "stride_c", "stride_d"], ConceptKind::Leading(2)),
    concept(&["alpha"], ONE),
    concept(&["beta"], OFF),
    concept(&["bias", "bias_vector", "has_bias", "use_bias"], OFF),
    concept(&["activation", "activation_type", "act_type"], OFF),
    concept(&["scaleAB", "scaleA", "scaleB"], OFF),
    concept(&["q_type"], ConceptKind::Neutral(&["no", "none", "QuantType.No"])),
    concept(&["bpreshuffle"], OFF),
    concept(&["structured_sparsity"], OFF),
    concept(&["groups", "group_count"], ONE),
    // This column appears when one of hipsweep's own reports is read back as a shape list.
    concept(&[UNSUPPORTED], ConceptKind::Neutral(&[])),
];

/// These apply only to a kernel that has a `length`. For any other, a column `kind` or `x` may mean anything.
static FFT: [Concept; 12] = [
    concept(&["kind"], ConceptKind::Neutral(&["complex"])),
    concept(&["direction"], ConceptKind::Neutral(&["forward"])),
    concept(&["place", "placeness", "placement"], ConceptKind::Neutral(&["in"])),
    concept(&["lengthx", "x"], ConceptKind::Part),
    concept(&["lengthy", "y"], ConceptKind::Part),
    concept(&["lengthz", "z"], ConceptKind::Part),
    concept(&["inlay", "itype"], ConceptKind::Part),
    concept(&["outlay", "otype"], ConceptKind::Part),
    concept(&["transformType"], ConceptKind::Part),
    concept(&["istride", "ostride"], ConceptKind::Neutral(&["0", "1"])),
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

    /// The position of `column` among the concept's names.
    pub fn rank_of(&self, column: &str) -> Option<usize> {
        self.names.iter().position(|name| is_named(column, name))
    }
}
