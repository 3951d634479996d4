//! The applications at the two ends: gRPC through tonic, and REST through hyper.

mod client;
mod codec;
mod echo;
mod message;
mod server;

pub use client::{Client, Duplex};
pub use echo::ECHO_PATH;
pub use message::{Protocol, Reply, Request, Status};
pub use server::Server;
pub use tonic::body::Body;
