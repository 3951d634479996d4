//! The caller's decisions. Start with [`request`], which is the path of one request.

mod compress;
mod exchange;
mod filter;
mod form;
mod indexing;
mod inherited;
mod learning;
mod note;
mod openings;
mod packer;
mod peer;
mod peers;
mod references;
mod refusal;
mod reliance;
mod repeats;
mod request;
mod response;
mod service;
mod tokens;
mod warnings;

pub use self::{exchange::EgressExchange, filter::Egress};
