//! The text by which rocFFT's own tools name a transform.

use itertools::Itertools;

use super::Fft;
use crate::model::dtype::Float;
use crate::model::value::Row;

/// rocFFT's names for the array types, indexed by `Side::array_type`.
const ARRAY_TYPES: [&str; 5] = ["CI", "CP", "R", "HI", "HP"];

/// Splits what follows a token's batch into sections, each a word with the numbers and the array type after it.
fn sections(token: &str) -> Vec<String> {
    let mut sections: Vec<String> = Vec::new();
    for part in token.split('_').skip_while(|part| *part != "batch").skip(2) {
        let is_value = part.starts_with(|c: char| c.is_ascii_digit()) || ARRAY_TYPES.contains(&part);
        match sections.last_mut().filter(|_| is_value) {
            Some(section) => section.extend(["_", part]),
            None => sections.push(part.into()),
        }
    }
    sections
}

impl Fft {
    /// Parses a token into the packed transform and whatever else it asks for, such as `istride_2_CI`. A token may end
    /// at its batch.
    pub fn from_token(token: &str) -> Option<(Self, String)> {
        let mut parts = token.split('_').peekable();
        let (kind, direction, "len") = parts.next_tuple()? else { return None };
        let lengths = parts.peeking_take_while(|part| part.starts_with(|c: char| c.is_ascii_digit())).join("x");
        let (precision, place, "batch", batch) = parts.next_tuple()? else { return None };
        let place = [("ip", "in"), ("op", "out")].iter().find(|(short, _)| *short == place)?.1;
        let layout = parts.find(|part| ["CI", "CP", "HI", "HP"].contains(part));
        let layout = if layout.is_some_and(|array| array.ends_with('P')) { "planar" } else { "interleaved" };
        let words =
            [("kind", kind), ("direction", direction), ("place", place), ("precision", precision), ("layout", layout)];
        let given = words.into_iter().chain([("length", lengths.as_str()), ("batch", batch)]);
        let shape = given.map(|(key, text)| Some((key.to_owned(), text.parse().ok()?))).collect::<Option<_>>()?;
        let fft = Self::from_shape(&Row(shape)).ok().filter(|fft| fft.words() == words)?;
        let packed = sections(&fft.token());
        let is_moot =
            |section: &str| fft.batch == 1 && (section.starts_with("idist_") || section.starts_with("odist_"));
        let rest =
            sections(token).into_iter().filter(|section| !packed.contains(section) && !is_moot(section)).join("_");
        Some((fft, rest))
    }

    /// The word values of the transform's shape, by key.
    pub fn words(&self) -> [(&'static str, &'static str); 5] {
        let precision = match self.precision {
            Float::Fp16 => "half",
            Float::Fp64 => "double",
            _ => "single",
        };
        [
            ("kind", if self.is_real { "real" } else { "complex" }),
            ("direction", if self.is_inverse { "inverse" } else { "forward" }),
            ("place", if self.is_in_place { "in" } else { "out" }),
            ("precision", precision),
            ("layout", if self.is_planar { "planar" } else { "interleaved" }),
        ]
    }

    pub fn token(&self) -> String {
        let [kind, direction, _, precision, _] = self.words().map(|(_, word)| word);
        let place = if self.is_in_place { "ip" } else { "op" };
        let [istride, ostride] = self.sides().map(|side| {
            format!("{}_{}", self.strides(side).iter().join("_"), ARRAY_TYPES[usize::from(side.array_type())])
        });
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
