//! Predicts what jwt-split would save on recorded traffic. This is `jwt-split analyze`.
//!
//! Start with [`Analysis`], which takes requests and gives a [`Report`]. It has three layers, and
//! each uses only those before it:
//!
//! 1. `read` finds the tokens in each request, and counts what the traffic is like today.
//! 2. `simulate` runs the real filters over a model of the hop, and prices each plan.
//! 3. `present` turns the plans into advice, as text, JSON or a page.
//!
//! The other commands share some of their parts, such as [`Jwt`], [`Filters`] and [`Table`].

mod analysis;
mod present;
mod read;
mod simulate;

pub use crate::analysis::{Analysis, Options};
pub use crate::present::report::Report;
pub use crate::present::table::{Table, printable};
pub use crate::read::jwt::Jwt;
pub use crate::read::sums::hash;
pub use crate::read::words::count;
pub use crate::simulate::filters::{Departure, Filters};
