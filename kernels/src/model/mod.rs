//! The plain types that everything else is made of: values, devices, settings, outcomes and errors.

pub mod arch;
pub mod device;
pub mod dtype;
pub mod error;
pub mod instruction_mix;
pub mod outcome;
pub mod resources;
pub mod samples;
pub mod settings;
pub mod terminal;
pub mod value;
