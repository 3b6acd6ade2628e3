//! Reads the metadata of ELF code objects.

use std::collections::HashSet;

use hipsweep_kernels::job::{Artifact, Entry};
use hipsweep_kernels::model::resources::Resources;
use itertools::Itertools;
use object::elf::SHF_WRITE;
use object::read::elf::{ElfFile64, SectionHeader};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget};
use serde::Deserialize;

const AMDGPU_METADATA: u32 = 32;
const BUNDLE_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_BUNDLE_MAGIC: &[u8] = b"CCOB";

pub fn parse(code: &[u8]) -> Result<ElfFile64<'_, Endianness>, String> {
    ElfFile64::parse(code).map_err(|why| format!("error: not a code object: {why}"))
}

/// `unused` holds the symbols that no kernel refers to.
pub fn into_artifact(code: Vec<u8>, entries: Vec<Entry>, unused: &HashSet<&str>) -> Result<Artifact, String> {
    let (fingerprint, has_variables) = (fingerprint(&code)?, has_variables(&code, unused));
    Ok(Artifact { code, entries, fingerprint, has_variables, ..Artifact::default() })
}

fn fingerprint(code: &[u8]) -> Result<String, String> {
    const CONTENT: [&str; 8] =
        [".hip_fatbin", ".nv_fatbin", ".text", ".rodata", ".data", ".nv.constant", ".nv.global", ".nv.shared"];
    let file = parse(code)?;
    let mut hasher = blake3::Hasher::new();
    for section in file.sections() {
        if section.name().is_ok_and(|name| CONTENT.iter().any(|start| name.starts_with(start))) {
            hasher.update(&section.size().to_le_bytes()).update(section.data().unwrap_or_default());
        }
    }
    Ok(hasher.finalize().to_string())
}

/// Whether the code has writable data that outlasts a launch. Writable data with no symbols is assumed to.
fn has_variables(code: &[u8], unused: &HashSet<&str>) -> bool {
    // These sections belong to the loader, or last for only one block or one thread.
    const SECTIONS: [&str; 5] = [".dynamic", ".got", ".relro_padding", ".nv.shared", ".nv.local"];
    // Compilers generate these symbols.
    const SYMBOLS: [&str; 3] = ["__hip_cuid_", "__amdgcn_name_expr_", "$str"];
    let is_among = |name: &str, starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let is_constant = |name: &str| {
        let unmangled = name.strip_prefix("_ZL").unwrap_or(name).trim_start_matches(|c: char| c.is_ascii_digit());
        is_among(unmangled, &SYMBOLS) || unused.contains(name)
    };
    let Ok(file) = parse(code) else { return true };
    file.sections().any(|section| {
        let is_writable = section.elf_section_header().sh_flags(file.endian()) & u64::from(SHF_WRITE) != 0;
        if !is_writable || section.size() == 0 || section.name().is_ok_and(|name| is_among(name, &SECTIONS)) {
            return false;
        }
        let symbols = file.symbols().filter(|symbol| symbol.section_index() == Some(section.index()));
        let mut objects = symbols.filter(|symbol| symbol.size() > 0).peekable();
        objects.peek().is_none() || !objects.all(|symbol| symbol.name().is_ok_and(is_constant))
    })
}

/// The fields are defined in LLVM's AMDGPU usage guide, under "Code Object V3 and Above Metadata".
#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<KernelMetadata>,
    #[serde(rename = "amdhsa.target")]
    target: Option<String>,
}

#[derive(Deserialize)]
struct KernelMetadata {
    #[serde(rename = ".name")]
    name: String,
    #[serde(rename = ".args", default)]
    args: Vec<ArgMetadata>,
    #[serde(rename = ".vgpr_count")]
    registers: Option<u32>,
    #[serde(rename = ".agpr_count")]
    agprs: Option<u32>,
    #[serde(rename = ".sgpr_count")]
    scalar_registers: Option<u32>,
    #[serde(rename = ".vgpr_spill_count", default)]
    vector_spills: u32,
    #[serde(rename = ".sgpr_spill_count", default)]
    scalar_spills: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    shared_bytes: Option<u32>,
    #[serde(rename = ".private_segment_fixed_size")]
    scratch_bytes: Option<u32>,
}

#[derive(Deserialize)]
struct ArgMetadata {
    #[serde(rename = ".size")]
    size: u32,
    #[serde(rename = ".offset", default)]
    offset: u32,
    #[serde(rename = ".value_kind")]
    kind: String,
}

fn amd_metadata(code: &[u8]) -> Result<Metadata, String> {
    let file = parse(code)?;
    let endian = file.endian();
    let notes = file.elf_section_table().iter().filter_map(|section| section.notes(endian, code).ok()?);
    let mut notes = notes.flat_map(|notes| notes.map_while(Result::ok));
    let note = notes.find(|note| note.name() == b"AMDGPU" && note.n_type(endian) == AMDGPU_METADATA);
    let note = note.ok_or("error: not a code object for an AMD GPU")?;
    rmp_serde::from_slice(note.desc()).map_err(|why| format!("error: the code object's metadata is damaged: {why}"))
}

pub fn amd_kernels(code: &[u8]) -> Result<Vec<Entry>, String> {
    let entries = amd_metadata(code)?.kernels.into_iter().map(|kernel| {
        let KernelMetadata { registers, scalar_registers, shared_bytes, scratch_bytes, agprs, .. } = kernel;
        let spills = Some(kernel.vector_spills.saturating_add(kernel.scalar_spills));
        let explicit = kernel.args.iter().filter(|arg| !arg.kind.starts_with("hidden_"));
        Entry {
            kind: Default::default(),
            parameter_offsets: explicit.clone().map(|arg| arg.offset).collect(),
            parameter_bytes: Some(explicit.map(|arg| arg.size).collect()),
            symbol: kernel.name,
            resources: Resources {
                registers,
                scalar_registers,
                shared_bytes,
                scratch_bytes,
                spills,
                agprs,
                ..Resources::default()
            },
        }
    });
    Ok(entries.collect())
}

/// Lists a library's kernels. It finds none if there are none, or if a flag has had the bundle compressed.
pub fn amd_kernels_in_library(library: &[u8], target: &str) -> Vec<Entry> {
    in_library(library, target).and_then(|code| amd_kernels(code).ok()).unwrap_or_default()
}

/// Finds a library's code object.
pub fn in_library<'a>(library: &'a [u8], target: &str) -> Option<&'a [u8]> {
    unbundle(parse(library).ok()?.section_by_name(".hip_fatbin")?.data().ok()?, target).ok()
}

/// Finds the code for `target` in a file that is one code object, or a Clang offload bundle of several.
pub fn unbundle<'a>(file: &'a [u8], target: &str) -> Result<&'a [u8], String> {
    if file.starts_with(COMPRESSED_BUNDLE_MAGIC) {
        return Err("error: the bundle is compressed; build it with --no-offload-compress".into());
    }
    let objects = match file.strip_prefix(BUNDLE_MAGIC) {
        Some(header) => bundled(file, header).ok_or("error: the offload bundle is cut short")?,
        None => vec![file],
    };
    let mut built_for = Vec::new();
    for code in objects {
        let Some(triple) = amd_metadata(code)?.target else { return Ok(code) };
        let theirs = triple.rsplit("--").next().unwrap_or_default();
        if runs_on(theirs, target) {
            return Ok(code);
        }
        built_for.push(theirs.to_owned());
    }
    Err(format!("error: the code object is for {}, not {target}", built_for.join(" and ")))
}

/// A feature such as `xnack+` matters only where both sides state it. Whether generic code fits is left to HIP.
fn runs_on(code: &str, device: &str) -> bool {
    let [code, device] = [code, device].map(|target| target.split(':').collect_vec());
    let clash = |a: &&str, b: &&str| a != b && a.trim_end_matches(['+', '-']) == b.trim_end_matches(['+', '-']);
    let features_clash = code.iter().cartesian_product(&device).any(|(a, b)| clash(a, b));
    (code[0] == device[0] || code[0].ends_with("-generic")) && !features_clash
}

/// Extracts a bundle's HIP code objects. After the magic, the header has a count and then each part's offset, size,
/// name length and name.
fn bundled<'a>(file: &'a [u8], mut header: &[u8]) -> Option<Vec<&'a [u8]>> {
    fn number(header: &mut &[u8]) -> Option<usize> {
        u64::from_le_bytes(header.split_off(..8)?.try_into().ok()?).try_into().ok()
    }
    let mut objects = Vec::new();
    for _ in 0..number(&mut header)? {
        let (offset, size, name_length) = (number(&mut header)?, number(&mut header)?, number(&mut header)?);
        if header.split_off(..name_length)?.starts_with(b"hip") {
            objects.push(file.get(offset..)?.get(..size)?);
        }
    }
    Some(objects)
}

/// The function whose address the variable `pointer` holds once the code is loaded.
pub fn symbol_pointed_to(code: &[u8], pointer: &str) -> Option<String> {
    let file = parse(code).ok()?;
    let address = file.symbol_by_name(pointer)?.address();
    let (_, relocation) = file.dynamic_relocations()?.find(|(offset, _)| *offset == address)?;
    let symbol = match relocation.target() {
        RelocationTarget::Symbol(index) => file.dynamic_symbol_table()?.symbol_by_index(index).ok()?,
        _ => file.symbols().find(|symbol| symbol.size() > 0 && symbol.address() == relocation.addend() as u64)?,
    };
    Some(symbol.name().ok()?.trim_end_matches(".kd").to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_runs_where_no_stated_feature_differs() {
        assert!(runs_on("gfx942", "gfx942:sramecc+:xnack-"));
        assert!(runs_on("gfx942:xnack-", "gfx942:sramecc+:xnack-"));
        assert!(!runs_on("gfx942:xnack+", "gfx942:sramecc+:xnack-"));
        assert!(!runs_on("gfx90a", "gfx942"));
    }

    #[test]
    fn a_bundle_whose_numbers_point_nowhere_is_an_error() {
        for numbers in [&[u64::MAX][..], &[1, u64::MAX, u64::MAX, 3], &[1, 0, 0, u64::MAX]] {
            let numbers = numbers.iter().flat_map(|number| number.to_le_bytes()).collect_vec();
            let file = [BUNDLE_MAGIC, &numbers, b"hip"].concat();
            assert!(unbundle(&file, "gfx942").unwrap_err().contains("cut short"));
        }
    }
}
