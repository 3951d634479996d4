//! The real filters, outside a proxy. The application behind them accepts every request.

mod filters;
mod host;
mod receiver;

pub use self::filters::{Departure, Filters, Sent};
pub(crate) use self::receiver::Receiver;
