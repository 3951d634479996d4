//! The receiver's decisions. Start with [`exchange`], which is the path of one request.

mod exchange;
mod filter;
mod rejection;
mod restore;

pub use self::{exchange::IngressExchange, filter::Ingress, rejection::Rejection};
