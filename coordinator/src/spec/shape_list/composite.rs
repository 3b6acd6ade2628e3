//! Columns that mean something only together: transposes, a matrix's layouts, and rocFFT's lengths and array types.

use itertools::Itertools;

use super::cells;

const AS_BLAS: &str = "transposes written N and T are read as BLAS has them, on column-major matrices";
const AS_NUMPY: &str = "transposes written true and false are read as applying to row-major matrices";

#[derive(Default)]
pub struct Joined {
    pub cells: Vec<(&'static str, String)>,
    pub assumed: Option<&'static str>,
}

/// Joins a row's cells of the kind `Part` into whole values. `parts` has each under its concept's name.
pub fn join(parts: &[(&str, &str)], has_layout: bool) -> Result<Joined, String> {
    let get = |wanted: &str| parts.iter().find(|(name, _)| *name == wanted).map(|(_, text)| *text);
    let mut joined = Joined::default();
    if get("transA").or(get("transB")).is_some() {
        let given = [get("transA"), get("transB")];
        let is_blas = given.iter().flatten().all(|text| cells::flag(text).is_none());
        let [a, b] = given.map(|text| text.map_or(Ok(false), is_transposed));
        if has_layout || a.clone()? || b.clone()? {
            joined.cells.push(("layout", [a?, b?, false].map(|turned| letter(turned == is_blas)).iter().collect()));
            joined.assumed = Some(if is_blas { AS_BLAS } else { AS_NUMPY });
        }
    }
    let layouts = ["layout_a", "layout_b", "layout_c"].map(get);
    if layouts.iter().any(Option::is_some) {
        let letters = layouts.iter().zip([true, false, true]).map(|(text, usual)| text.map_or(Ok(usual), is_row_major));
        joined.cells.push(("layout", letters.map_ok(letter).try_collect()?));
    }
    if let Some(x) = get("lengthx") {
        let mut lengths = vec![x, get("lengthy").unwrap_or("1"), get("lengthz").unwrap_or("1")];
        while lengths.len() > 1 && lengths.pop_if(|last| cells::is_same(last, "1")).is_some() {}
        joined.cells.push(("length", lengths.join("x")));
    }
    let code =
        |name| get(name).map(|text| cells::whole(text).map_err(|why| format!("{name}: `{text}` {why}"))).transpose();
    let transform = code("transformType")?;
    let mut put = |key, word: &str| joined.cells.push((key, word.into()));
    if let Some(transform) = transform {
        if !(0..=3).contains(&transform) {
            return Err(format!("transformType is {transform}, and rocFFT's are 0 to 3"));
        }
        put("kind", if transform < 2 { "complex" } else { "real" });
        put("direction", if transform % 2 == 0 { "forward" } else { "inverse" });
    }
    match (code("inlay")?, code("outlay")?) {
        (None, None) => {}
        (Some(input), Some(output)) if (0..=4).contains(&input) && (0..=4).contains(&output) => {
            put("kind", if input < 2 { "complex" } else { "real" });
            if input >= 2 || transform.is_none() {
                put("direction", if input <= 2 { "forward" } else { "inverse" });
            }
            match (input, output) {
                (0, 0) | (2, 3) | (3, 2) => put("layout", "interleaved"),
                (1, 1) | (2, 4) | (4, 2) => put("layout", "planar"),
                _ => put("layout", &format!("{input}_to_{output}")),
            }
        }
        _ => return Err("inlay and outlay must both be rocFFT's array types, 0 to 4".into()),
    }
    Ok(joined)
}

/// Converts BLAS's transposes, such as `TN`, to a three-letter layout, with a note of the convention that was assumed.
pub fn blas_layout(text: &str) -> Option<(String, &'static str)> {
    let turned = text.chars().map(|c| ['n', 't'].iter().position(|known| *known == c.to_ascii_lowercase()));
    let (a, b) = turned.collect_tuple()?;
    Some(([letter(a? == 1), letter(b? == 1), 'c'].iter().collect(), AS_BLAS))
}

fn letter(is_row_major: bool) -> char {
    if is_row_major { 'r' } else { 'c' }
}

fn is_transposed(text: &str) -> Result<bool, String> {
    match text.to_lowercase().as_str() {
        "n" => Ok(false),
        "t" | "c" => Ok(true),
        _ => cells::flag(text).ok_or_else(|| format!("the transpose `{text}` is none of N, T, false and true")),
    }
}

fn is_row_major(text: &str) -> Result<bool, String> {
    match text.to_lowercase().replace(['_', '-', ' '], "").as_str() {
        "r" | "row" | "rowmajor" => Ok(true),
        "c" | "col" | "column" | "colmajor" | "columnmajor" => Ok(false),
        _ => Err(format!("the layout `{text}` is neither row-major nor column-major")),
    }
}

/// Whether `stride` is the leading dimension of the packed matrix A, B or C. A column `stride_*` may also be the size
/// of the whole matrix, since it is the leading dimension in CK but the stride between matrices in rocBLAS.
pub fn is_packed(column: &str, matrix: usize, stride: i64, [m, n, k]: [i64; 3], layout: &str) -> bool {
    let (rows, columns) = [(m, k), (k, n), (m, n)][matrix];
    let (lines, length) = if layout.as_bytes().get(matrix) == Some(&b'c') { (columns, rows) } else { (rows, columns) };
    stride == length || lines == 1 || (column.starts_with("stride") && Some(stride) == rows.checked_mul(columns))
}
