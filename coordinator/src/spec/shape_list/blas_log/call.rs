//! One logged call, and the row-major product that it stands for.

use itertools::Itertools;

use super::Omission;
use crate::spec::shape_list::cells;

/// No value holds white space, so this can part a row's names and values.
pub const ROW_SEPARATOR: &str = "\t";

/// Options that change what is computed, and for which no shape key has a usual name.
const OTHER_OPTIONS: [&str; 12] = [
    "gradient",
    "use_e",
    "scaleAlpha_vector",
    "scaleC",
    "scaleD",
    "amaxD",
    "swizzleA",
    "swizzleB",
    "grouped_gemm",
    "math_mode",
    "alphai",
    "betai",
];

pub struct LoggedCall<'a> {
    options: Vec<(&'a str, &'a str)>,
    is_hipblaslt: bool,
    /// Whether a profile's entry lacks its closing brace.
    is_open: bool,
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\'', '`'])
}

fn flag_name(word: &str) -> Option<&str> {
    Some(word.strip_prefix('-')?.trim_start_matches('-')).filter(|name| name.starts_with(char::is_alphabetic))
}

fn type_name(written: &str) -> String {
    let letters = [("h", "fp16"), ("s", "fp32"), ("d", "fp64"), ("c", "f32_c"), ("z", "f64_c")];
    let letter = letters.iter().find(|(letter, _)| *letter == written);
    letter.map_or_else(|| cells::word(written.trim_start_matches("c_")), |(_, name)| (*name).into())
}

impl<'a> LoggedCall<'a> {
    /// Returns `None` for text that only mentions a tool.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (is_hipblaslt, mut options) = (!text.starts_with("rocblas"), Vec::new());
        if text.starts_with("rocblas_function") || text.starts_with("function") {
            let entries = text.split('}').next()?.split(',').filter_map(|entry| entry.split_once(':'));
            options.extend(entries.map(|(name, value)| (unquoted(name), unquoted(value))));
            return (options.len() > 1).then_some(Self { options, is_hipblaslt, is_open: !text.contains('}') });
        }
        let mut words =
            text.split_whitespace().skip(1).take_while(|word| !word.starts_with(['|', '>', '#', '&', ';'])).peekable();
        while let Some(word) = words.next() {
            let Some(name) = flag_name(word) else { continue };
            let mut value = || words.next_if(|next| flag_name(next).is_none()).unwrap_or("true");
            let (name, value) = name.split_once('=').unwrap_or_else(|| (name, value()));
            options.push((name, unquoted(value.trim_end_matches([';', ',']))));
        }
        let call = Self { options, is_hipblaslt, is_open: false };
        call.get(&["f", "function", "m", "sizem", "api_method"]).map(|_| call)
    }

    fn get(&self, names: &[&str]) -> Option<&'a str> {
        let value_of = |name: &&str| self.options.iter().rfind(|(given, _)| given.eq_ignore_ascii_case(name));
        names.iter().find_map(value_of).map(|(_, value)| *value)
    }

    fn whole(&self, names: &[&str]) -> Result<Option<i64>, Omission> {
        let parse = |text: &str| text.parse().ok().filter(|number| *number >= 0).ok_or(Omission::CutShort);
        self.get(names).map(parse).transpose()
    }

    fn is_on(&self, name: &str) -> bool {
        self.get(&[name]).is_some_and(|text| !cells::is_same(text, "false") && !cells::is_same(text, "0"))
    }

    pub fn count(&self) -> f64 {
        self.whole(&["call_count"]).ok().flatten().unwrap_or(1) as f64
    }

    /// Returns the letter of the type in a name such as `rocblas_sgemm_batched`, and whether the function takes a batch.
    fn function(&self) -> Result<(&'a str, bool), Omission> {
        let name = self.get(&["f", "function", "rocblas_function"]);
        if self.is_hipblaslt && name.is_none_or(|name| name == "matmul") {
            return Ok(("", false));
        }
        let (letter, form) =
            name.unwrap_or_default().trim_start_matches("rocblas_").split_once("gemm").ok_or(Omission::NoGemm)?;
        let is_plain = form.split('_').all(|part| ["", "strided", "batched", "ex", "ex3", "64"].contains(&part));
        if is_plain && letter.len() <= 1 { Ok((letter, form.contains("batched"))) } else { Err(Omission::NoGemm) }
    }

    /// The names and values of the call's cells. A column-major A times B is the row-major B times A, so the operands
    /// change places. A call that is not `is_ended` counts only if it has what the libraries write last.
    pub fn as_row_major(&self, is_ended: bool) -> Result<String, Omission> {
        let (letter, is_batched) = self.function()?;
        let size = |names: &[&str]| self.whole(names)?.ok_or(Omission::CutShort);
        let (m, n, k) = (size(&["m", "sizem"])?, size(&["n", "sizen"])?, size(&["k", "sizek"])?);
        let batch = self.whole(&["batch_count", "batch"])?.filter(|_| is_batched || self.is_hipblaslt);
        let last = if self.get(&["a_type"]).is_some() { "compute_type" } else { "ldc" };
        let may_lack_an_end = !is_ended || self.get(&["api_method"]).is_some();
        if self.is_open || (may_lack_an_end && self.get(&[last]).is_none()) || (is_batched && batch.is_none()) {
            return Err(Omission::CutShort);
        }
        if [m, n, k, batch.unwrap_or(1)].contains(&0) {
            return Err(Omission::NoGemm);
        }
        let common = self.get(&["r", "precision"]).or(Some(letter).filter(|letter| !letter.is_empty()));
        let dtype = |names: &[&str]| self.get(names).or(common).map(type_name).ok_or(Omission::CutShort);
        let is_transposed = |names: &[&str]| match self.get(names).unwrap_or("N") {
            "N" | "n" => Ok(false),
            "T" | "t" | "C" | "c" => Ok(true),
            _ => Err(Omission::CutShort),
        };
        let (turns_a, turns_b) = (is_transposed(&["transA", "transposeA"])?, is_transposed(&["transB", "transposeB"])?);
        let factor =
            |name, usual| self.get(&[name]).map_or(Ok(usual), str::parse::<f64>).map_err(|_| Omission::CutShort);
        let (input, batch) = (dtype(&["b_type"])?, batch.unwrap_or(1));
        let mut row = vec![
            ("M", n.to_string()),
            ("N", m.to_string()),
            ("K", k.to_string()),
            ("batch", batch.to_string()),
            ("dtype", input.clone()),
            ("dtype_b", dtype(&["a_type"])?),
            ("out_dtype", dtype(&["d_type", "c_type"])?),
            ("layout", [turns_b, turns_a, false].map(|is_turned| if is_turned { 'c' } else { 'r' }).iter().collect()),
            ("alpha", factor("alpha", 1.0)?.to_string()),
            ("beta", factor("beta", 0.0)?.to_string()),
            ("bias", self.is_on("bias_vector").to_string()),
            ("activation", self.get(&["activation_type"]).unwrap_or("none").into()),
            ("scaleAB", (self.is_on("scaleA") || self.is_on("scaleB")).to_string()),
        ];
        let mut options = OTHER_OPTIONS.into_iter().filter(|name| self.is_on(name)).collect_vec();
        let stored = |is_turned, rows, columns| if is_turned { (columns, rows) } else { (rows, columns) };
        for (own, leading, stride, (rows, columns)) in [
            ("lda", &["ldb"][..], &["stride_b"][..], stored(turns_b, k, n)),
            ("ldb", &["lda"], &["stride_a"], stored(turns_a, m, k)),
            ("ldc", &["ldd", "ldc"], &["stride_d", "stride_c"], (m, n)),
        ] {
            let leading = self.whole(leading)?.unwrap_or(rows);
            row.push((own, leading.to_string()));
            if batch > 1 && self.whole(stride)?.is_some_and(|stride| Some(stride) != leading.checked_mul(columns)) {
                options.push("unpacked_batches");
            }
        }
        // Plain hgemm sums in fp16 and does not say so. Sums in fp32 serve its callers at least as well.
        let is_usual = |sums: &String| *sums == input || sums == "fp32" || (sums == "i32" && input == "i8");
        row.extend(
            self.get(&["compute_type"])
                .map(type_name)
                .filter(|sums| !is_usual(sums))
                .map(|sums| ("compute_type", sums)),
        );
        row.extend((!options.is_empty()).then(|| ("blas_options", options.iter().dedup().join("+"))));
        let is_whole = row
            .iter()
            .all(|(_, text)| !text.is_empty() && text.len() < 200 && text.bytes().all(|byte| byte.is_ascii_graphic()));
        is_whole
            .then(|| row.iter().flat_map(|(name, text)| [name, text.as_str()]).join(ROW_SEPARATOR))
            .ok_or(Omission::CutShort)
    }
}
