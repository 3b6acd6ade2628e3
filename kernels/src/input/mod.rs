//! Users' files and the built-in ones, as bytes and as TOML.

pub mod blob;
pub mod builtin;
pub mod document;
pub mod files;
pub mod python;
