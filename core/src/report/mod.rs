//! What the filters report, under the same names in every host.

mod outcome;
mod side;

pub use self::outcome::{EgressOutcome, IngressOutcome, Total};
pub use self::side::{Counter, Counters, Side};
