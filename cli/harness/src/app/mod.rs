//! The applications at the two ends: gRPC through tonic, and REST through hyper.

mod client;
mod codec;
mod echo;
mod message;
mod server;

pub use client::Client;
pub use codec::RawCodec;
pub use echo::ECHO_PATH;
pub use message::{Protocol, Reply, Request, Status};
pub use server::Server;
pub use tonic::body::Body;

/// Far above Envoy's limit, so that an application is never what refuses a header.
const MAX_HEADER_BYTES: u32 = 1 << 20;
