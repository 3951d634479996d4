//! Real Envoys, gRPC services and a byte tap for the demo, the tests and the benchmarks.
//!
//! ```text
//! Client -> Envoy (egress.yaml) -> Tap -> Envoy (ingress.yaml) -> Server
//! ```
//!
//! A [`Hop`] describes that whole line. For any other shape, start its pieces yourself:
//! [`Sidecar`], [`Tap`], [`Server`] and [`Client`]. Each listens on a free loopback port and stops
//! when dropped.
//!
//! ```no_run
//! use jwt_split_harness::{Algorithm, Hop, Issuer, workload};
//!
//! # async fn example() -> anyhow::Result<()> {
//! let issuer = Issuer::new(Algorithm::RS256)?;
//! let requests = workload::requests(&workload::tokens(&issuer, 0..100)?, 1000)?;
//! let traffic = Hop::compressing(&serde_json::json!({})).traffic(&requests).await?;
//! println!("{} bytes of request headers", traffic.request_header_bytes);
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod app;
mod envoy;
mod hop;
mod listener;
mod process;
mod tap;
mod tokens;
mod wait;
pub mod workload;

pub use app::{Body, Client, ECHO_PATH, Protocol, RawCodec, Reply, Request, Server, Status};
pub use envoy::{Codec, Envoy, Options, Place, Runtime, Sidecar, binary, filter};
pub use hop::{Cost, Hop, RunningHop};
pub use jsonwebtoken::Algorithm;
pub use jwt_split_modules as modules;
pub use process::Process;
pub use tap::{Tap, Traffic};
pub use tokens::{Issuer, Verifier};
pub use wait::wait_for;
