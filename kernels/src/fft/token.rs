//! The text by which rocFFT's own tools name a transform.

use itertools::Itertools;

use super::{Elements, Fft, Side};
use crate::dtype::Float;

fn array_type(side: Side) -> &'static str {
    match (side.elements, side.is_planar) {
        (Elements::Real, _) => "R",
        (Elements::Complex, false) => "CI",
        (Elements::Complex, true) => "CP",
        (Elements::Hermitian, false) => "HI",
        (Elements::Hermitian, true) => "HP",
    }
}

impl Fft {
    pub fn token(&self) -> String {
        let kind = if self.is_real { "real" } else { "complex" };
        let direction = if self.is_inverse { "inverse" } else { "forward" };
        let place = if self.is_in_place { "ip" } else { "op" };
        let precision = match self.precision {
            Float::Fp16 => "half",
            Float::Fp64 => "double",
            _ => "single",
        };
        let [istride, ostride] =
            self.sides().map(|side| format!("{}_{}", self.strides(side).iter().join("_"), array_type(side)));
        let [idist, odist] = self.sides().map(|side| self.distance(side));
        let (lengths, batch) = (self.lengths.iter().join("_"), self.batch);
        format!(
            "{kind}_{direction}_len_{lengths}_{precision}_{place}_batch_{batch}_istride_{istride}_ostride_{ostride}\
             _idist_{idist}_odist_{odist}_ioffset_0_0_ooffset_0_0"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected tokens are two that rocFFT's own tests use.
    #[test]
    fn real_transforms_are_halved_and_padded_as_rocfft_has_them() {
        let in_place = Fft {
            lengths: vec![8192],
            batch: 65537,
            is_inverse: false,
            is_real: true,
            is_in_place: true,
            is_planar: false,
            precision: Float::Fp32,
        };
        assert_eq!(
            in_place.token(),
            "real_forward_len_8192_single_ip_batch_65537_istride_1_R_ostride_1_HI_idist_8194_odist_4097\
             _ioffset_0_0_ooffset_0_0"
        );
        assert_eq!(
            Fft { lengths: vec![1024; 3], batch: 1, is_in_place: false, ..in_place }.token(),
            "real_forward_len_1024_1024_1024_single_op_batch_1_istride_1048576_1024_1_R_ostride_525312_513_1_HI\
             _idist_1073741824_odist_537919488_ioffset_0_0_ooffset_0_0"
        );
    }
}
