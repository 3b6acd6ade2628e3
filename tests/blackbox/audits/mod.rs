//! A winner is right, and its time is of real work.

mod corpus;
mod empty_checks;
mod winners;
