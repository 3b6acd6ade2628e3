//! The notice for a list that leaves its type to a default.

use std::path::Path;

use hipsweep_kernels::space::Space;
use itertools::Itertools;

use super::cells;
use super::columns::ColumnKind;
use super::target::Target;

/// AITER names a list for the bits of its activations and its weights.
const BITS: [(&str, &str); 6] = [
    ("a8w8", "int8 or fp8"),
    ("a4w4", "fp4"),
    ("a8w4", "fp8 with 4-bit weights"),
    ("a16w4", "4-bit weights"),
    ("a16w8", "8-bit weights"),
    ("a16w16", "fp16 or bf16"),
];
const TYPES: [&str; 10] = ["bf16", "fp16", "fp32", "fp64", "fp8", "mxfp8", "fp4", "mxfp4", "int8", "int4"];

fn suggested_by(file: &str) -> Option<String> {
    let name = Path::new(file).file_name()?.to_string_lossy().to_lowercase();
    let meaning = |word: &str| {
        let of_bits = BITS.iter().find(|(bits, _)| *bits == word).map(|(_, meaning)| *meaning);
        of_bits.or(TYPES.into_iter().find(|known| *known == word))
    };
    Some(name.split(|c: char| !c.is_alphanumeric()).filter_map(meaning).unique().join(", "))
        .filter(|all| !all.is_empty())
}

/// `has_type_column` is whether the list says anything of its inputs' type.
pub fn notice(target: &Target<'_>, file: &str, listed: &Space, has_type_column: bool) -> Option<String> {
    let (bench, suggested) = (target.bench, suggested_by(file));
    let hint = suggested.as_ref().map(|types| format!(", and the file's name suggests {types}")).unwrap_or_default();
    let column =
        target.column("dtype").filter(|column| column.concept.is_some_and(|one| one.kind == ColumnKind::InputType))?;
    let Some(key) = column.key else {
        let (own, suggested) = target.fixed_type(false).filter(|_| !has_type_column).zip(suggested)?;
        return (cells::dtype(&suggested) != Some(own))
            .then(|| format!("it names no type, {} takes {own}{hint}", bench.kernel.name));
    };
    let name = &key.name;
    let untyped =
        listed.grids.iter().filter(|grid| grid.axis(name).is_none() && grid.unmet.get(name).is_none()).count();
    let spaces = [&bench.shapes, &bench.kernel.shape_defaults, &bench.kernel.shapes];
    let default =
        spaces.into_iter().find(|space| space.keys().contains(name.as_str())).filter(|_| untyped > 0 && !key.is_set)?;
    let types =
        default.axes().filter(|axis| axis.key == *name).flat_map(|axis| axis.values.iter()).unique().join(" and ");
    let rows =
        if untyped == listed.grids.len() { "it names no type, so its rows" } else { "the rows that name no type" };
    Some(format!("{rows} run as {types} by default{hint}; --set {name}=TYPE chooses the type"))
}
