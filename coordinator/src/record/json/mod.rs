//! The JSON report's schema, for its writer and its reader alike. Fields are only ever added.

mod case;
mod device;

pub use case::CaseJson;
pub use device::DeviceJson;

pub const FORMAT: u32 = 1;
