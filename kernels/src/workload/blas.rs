//! A GEMM as a vendor's BLAS takes it.

use serde::{Deserialize, Serialize};

use crate::model::dtype::{DType, Float};
use crate::model::value::{Shape, Value};

/// A GEMM in BLAS's own column-major terms. The buffers are the shape's A, B and C, in that order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gemm {
    pub m: i32,
    pub n: i32,
    pub k: i32,
    pub batch: i32,
    pub operands: [Operand; 2],
    pub input: Float,
    pub output: Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operand {
    pub buffer: usize,
    pub is_transposed: bool,
    pub leading: i32,
    /// The distance from one matrix of the batch to the next, in elements.
    pub stride: i64,
}

impl Gemm {
    /// Describes a shape's GEMM for BLAS, or says why BLAS cannot run it. `buffers` has each buffer's type and length.
    pub fn new(shape: &Shape, buffers: &[(DType, u64)]) -> Result<Self, String> {
        let size = |key: &str| match shape.get(key) {
            None if key == "batch" => Ok(1),
            Some(&Value::Int(size @ 1..)) => size.try_into().map_err(|_| format!("BLAS takes no {key} of {size}")),
            _ => Err(format!("BLAS needs a `{key}` of at least 1")),
        };
        let (m, n, k, batch): (i32, i32, i32, i32) = (size("M")?, size("N")?, size("K")?, size("batch")?);
        let layout = shape.get("layout").map_or("rcr".into(), Value::to_string);
        let is_row_major = |matrix: usize| layout.as_bytes().get(matrix) == Some(&b'r');
        let elements = |rows: i32, columns: i32| i64::from(rows) * i64::from(columns);

        let lens =
            [(m, k), (k, n), (m, n)].map(|(rows, columns)| i128::from(elements(rows, columns)) * i128::from(batch));
        let dtypes: Vec<DType> = buffers.iter().map(|(dtype, _)| *dtype).collect();
        let (input, output) = match dtypes[..] {
            [DType::Float(a), DType::Float(b), DType::Float(c)]
                if a == b && buffers.iter().map(|(_, len)| i128::from(*len)).eq(lens) =>
            {
                (a, c)
            }
            _ => return Err("BLAS needs the buffers to be A, B and C, packed, with A and B of one type".into()),
        };
        if ![Float::Fp16, Float::Bf16, Float::Fp32].contains(&input) || ![input, Float::Fp32].contains(&output) {
            return Err(format!("BLAS has no GEMM from {} to {}", dtypes[0], dtypes[2]));
        }
        // A row-major C is the column-major product of B's transpose and A's.
        let operand = |buffer: usize, rows: i32, columns: i32| Operand {
            buffer,
            is_transposed: is_row_major(buffer) != is_row_major(2),
            leading: if is_row_major(buffer) { columns } else { rows },
            stride: elements(rows, columns),
        };
        let (a, b) = (operand(0, m, k), operand(1, k, n));
        let (m, n, operands) = if is_row_major(2) { (n, m, [b, a]) } else { (m, n, [a, b]) };
        Ok(Self { m, n, k, batch, operands, input, output })
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    use crate::model::value::Row;

    #[test]
    fn in_every_layout_blas_multiplies_the_elements_that_the_shape_means() {
        let (m, n, k) = (2, 3, 5);
        let buffers = [m * k, k * n, m * n].map(|len| (DType::Float(Float::Fp16), len as u64));
        for layout in iproduct!(['r', 'c'], ['r', 'c'], ['r', 'c']).map(<[char; 3]>::from) {
            let mut shape =
                Row([("M", m), ("N", n), ("K", k)].map(|(key, size)| (key.into(), Value::Int(size.into()))).into());
            shape.set("layout", Value::Word(layout.iter().collect()));
            let at = |matrix: usize, row, column, rows, columns| {
                if layout[matrix] == 'r' { row * columns + column } else { column * rows + row }
            };
            let meant =
                iproduct!(0..m, 0..n, 0..k).map(|(i, j, p)| [at(0, i, p, m, k), at(1, p, j, k, n), at(2, i, j, m, n)]);

            let gemm = Gemm::new(&shape, &buffers).unwrap();
            let done = iproduct!(0..gemm.m, 0..gemm.n, 0..gemm.k).map(|(i, j, p)| {
                let mut indices = [0, 0, j * gemm.m + i];
                for (operand, (row, column)) in gemm.operands.iter().zip([(i, p), (p, j)]) {
                    let (row, column) = if operand.is_transposed { (column, row) } else { (row, column) };
                    indices[operand.buffer] = column * operand.leading + row;
                }
                indices
            });
            assert_eq!(itertools::sorted(done).as_slice(), itertools::sorted(meant).as_slice(), "{layout:?}");
        }
    }
}
