//! Why a variant is slow: `explain`, the figures that it shares with `build`, and `replay`.

mod figures;
mod occupancy;
mod replay;
