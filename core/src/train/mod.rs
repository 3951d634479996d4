//! Learns a dictionary from sample tokens.

mod candidates;
mod claims;
mod codes;
mod draft;
mod exclusion;
mod joins;
pub(crate) mod pace;
mod personal;
mod reservoir;
mod sample;
mod selection;
mod tally;
mod trainer;

pub(crate) use self::sample::Sample;
pub use self::trainer::{TrainError, Trainer};
