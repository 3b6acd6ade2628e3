//! Kernels as users write them.

mod arguments;
mod command_references;
mod compile_errors;
mod docs;
mod examples;
mod kernel_references;
mod launches;
pub mod manifest;
mod ordinary_hip;
mod shipping;
mod toolchains;
mod two_versions;
mod weak_checks;
mod whole_files;
mod wrong_answers;
