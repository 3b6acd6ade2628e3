//! The JSON report's schema, for its writer and its reader alike. Fields are only ever added.

pub const FORMAT: u32 = 1;
