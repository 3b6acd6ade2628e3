//! Lists with no header: PyTorch's TunableOp files, rocFFT's tokens, and sizes such as `64x256x512`.

use hipsweep_kernels::model::error::Result;
use hipsweep_kernels::workload::fft::Fft;
use itertools::Itertools;

use super::cells;
use super::reader::ShapeReader;

type Cells = Vec<(&'static str, String)>;

/// Whether the line is a `#` comment. A spreadsheet's `#N/A` or `#DIV/0!` is a cell, and must not make its row vanish.
pub fn is_comment(line: &str) -> bool {
    let Some(rest) = line.trim_start().strip_prefix('#') else { return false };
    let cell = rest.split([',', ';', '\t', '|']).next().unwrap_or_default().trim_end();
    let is_error = cell.ends_with(['!', '?']) && !cell.contains(|c: char| c.is_lowercase() || c == ' ');
    !is_error && cell != "N/A"
}

pub fn uncommented(line: &str) -> &str {
    line.trim_start().trim_start_matches('#').trim()
}

/// Whether the line is blank, only separators, a rule under a header, or a Markdown fence.
pub fn is_decoration(line: &str) -> bool {
    line.trim_start().starts_with("```") || line.chars().all(|c| c.is_whitespace() || ",;|\"-=+:".contains(c))
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| c.is_whitespace() || ",;|\"".contains(c)).filter(|word| !word.is_empty())
}

pub fn has_token(text: &str) -> bool {
    text.contains("_len_")
}

fn is_tunable_op(line: &str) -> bool {
    words(line).next().is_some_and(|first| first.contains("TunableOp_"))
}

/// Whether the line looks like a TunableOp entry, even with its operator garbled, and so must not be taken for a title.
fn resembles_tunable_op(line: &str) -> bool {
    let is_signature = |word: &str| {
        word.split_once('_').is_some_and(|(transposes, sizes)| {
            transposes.len() == 2
                && transposes.chars().all(|c| "ntcNTC".contains(c))
                && sizes.starts_with(|c: char| c.is_ascii_digit())
        })
    };
    is_tunable_op(line) || words(line).any(is_signature)
}

/// Whether the line looks like a rocFFT token, even with its `_len_` garbled, and so must not be taken for a title.
fn resembles_token(line: &str) -> bool {
    has_token(line) || ["_ip_batch_", "_op_batch_"].iter().any(|part| line.contains(part))
}

fn is_validator(line: &str) -> bool {
    words(line).next().is_some_and(|first| first.eq_ignore_ascii_case("Validator"))
}

/// Reads a list with no header, and returns whether the text was one. Lines before the first entry are a title.
pub fn read(text: &str, reader: &mut ShapeReader<'_>) -> Result<bool> {
    let lines = || (1..).zip(text.lines()).filter(|(_, line)| !is_comment(line) && !is_decoration(line));
    if let Some(first) = lines().position(|(_, line)| resembles_tunable_op(line)) {
        for (line, text) in lines().skip(first).filter(|(_, text)| !is_validator(text)) {
            let misfit = || {
                reader
                    .place(line)
                    .error("expected one of TunableOp's GEMMs a line, as in `GemmTunableOp_Half_TN,tn_64_32_128`")
            };
            add(reader, line, &tunable_op(text).ok_or_else(misfit)?)?;
        }
    } else if let Some(first) = lines().position(|(_, line)| resembles_token(line)) {
        for (line, text) in lines().skip(first) {
            add_tokens(reader, line, text)?;
        }
    } else if lines().next().is_some_and(|(_, line)| cells::numbers(line.trim()).is_ok()) {
        lines().try_for_each(|(line, text)| reader.add_sizes(line, text.trim()))?;
    } else {
        return Ok(lines().any(|(_, line)| is_validator(line)));
    }
    let is_entry =
        |text: &str| is_tunable_op(text) || words(text).next().is_some_and(has_token) || cells::numbers(text).is_ok();
    let comments = (1..).zip(text.lines()).filter(|(_, text)| is_comment(text) && is_entry(uncommented(text)));
    reader.note_comments(comments.map(|(line, _)| line));
    Ok(true)
}

fn add(reader: &mut ShapeReader<'_>, line: usize, cells: &Cells) -> Result<()> {
    reader.add(line, cells.iter().map(|(name, text)| (*name, text.as_str())))
}

/// Adds a shape for every rocFFT token on a line. A line with no token is an error.
pub fn add_tokens(reader: &mut ShapeReader<'_>, line: usize, text: &str) -> Result<()> {
    if !has_token(text) {
        return add_token(reader, line, text);
    }
    words(text).filter(|word| has_token(word)).try_for_each(|token| add_token(reader, line, token))
}

fn add_token(reader: &mut ShapeReader<'_>, line: usize, token: &str) -> Result<()> {
    let (fft, options) = Fft::from_token(token).ok_or_else(|| {
        reader.place(line).error("expected a rocFFT token, as in `complex_forward_len_64_single_ip_batch_1`")
    })?;
    let mut cells = fft.words().map(|(key, word)| (key, word.to_owned())).to_vec();
    cells.extend([
        ("length", fft.lengths.iter().join("x")),
        ("batch", fft.batch.to_string()),
        ("fft_options", options.chars().take(200).collect()),
    ]);
    add(reader, line, &cells)
}

/// Reads a TunableOp entry, whose signature is BLAS's and column-major. PyTorch's own row-major product has the
/// operands the other way round, so the second size, the count of tokens, is M.
fn tunable_op(line: &str) -> Option<Cells> {
    let (operator, signature) = words(line).next_tuple().filter(|_| !words(line).skip(2).any(is_tunable_op))?;
    let (operator, types) = operator.split_once("TunableOp_")?;
    let types = types.rsplit_once('_')?.0.replace("Float8_", "Float8-");
    let spelled = |dtype: &str| match dtype {
        "Half" => "fp16".into(),
        "float" | "Float" => "fp32".into(),
        _ => dtype.replace('-', "_"),
    };
    let types: Vec<String> = types.split('_').map(spelled).collect();
    let mut cells: Cells = match (operator, &types[..]) {
        ("Gemm" | "GemmStridedBatched", [dtype]) => vec![("dtype", dtype.clone())],
        ("GemmAndBias", [dtype]) => vec![("dtype", dtype.clone()), ("bias", "true".into())],
        ("ScaledGemm", [b, a, c]) => {
            vec![("dtype", a.clone()), ("dtype_b", b.clone()), ("out_dtype", c.clone()), ("scaleAB", "true".into())]
        }
        _ => return None,
    };
    let mut parts = signature.split('_');
    let (transposes, n, m, k) = parts.next_tuple()?;
    let letter = |transpose: char| match transpose.to_ascii_lowercase() {
        'n' => Some('r'),
        't' | 'c' => Some('c'),
        _ => None,
    };
    let (b, a) = transposes.chars().map(letter).collect_tuple()?;
    cells.extend([("M", m.into()), ("N", n.into()), ("K", k.into()), ("layout", [a?, b?, 'r'].iter().collect())]);
    while let Some(part) = parts.next() {
        match part {
            "B" => cells.push(("batch", parts.next()?.into())),
            "ld" => {
                let (b, a, c) = parts.next_tuple()?;
                cells.extend([("lda", a.into()), ("ldb", b.into()), ("ldc", c.into())]);
            }
            "rw" => drop(parts.next()?),
            "bias" => cells.push(("bias", parts.join("_"))),
            _ => return None,
        }
    }
    Some(cells)
}
