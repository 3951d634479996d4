//! Splits JWTs into far fewer HTTP/2 header bytes, and rejoins them byte for byte.
//!
//! This crate makes every decision of jwt-split's Envoy filters and does no I/O. To carry tokens
//! across a hop, start with [`Egress`] and [`Ingress`]: headers go in, [`Edit`]s come out. For the
//! formats alone see [`packed`] and [`parts`], and [`Trainer`] for dictionaries. A proxy that has
//! retries, redirects or connections to offer goes through [`host`], as the Envoy filters do.
//!
//! ```
//! use std::time::Duration;
//!
//! use jwt_split_core::{Config, Egress, Ingress, Route};
//!
//! struct Cart;
//!
//! impl Route for Cart {
//!     fn cluster(&self) -> Option<Vec<u8>> {
//!         Some(b"outbound|7070||cart.shop.svc.cluster.local".to_vec())
//!     }
//!     fn now(&self) -> Duration {
//!         Duration::ZERO
//!     }
//! }
//!
//! let config = Config::from_json(br#"{"negotiate": false, "index": "never"}"#)?;
//! let sent = b"Bearer eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJhZGEifQ.c2ln";
//!
//! let outbound = Egress::new(config.clone()).on_request(&[(b"authorization", sent)], &Cart);
//! let on_the_wire = outbound.edits[0].value.as_deref().unwrap();
//! assert!(on_the_wire.starts_with(b"Bearer split1.") && on_the_wire.len() < sent.len());
//!
//! let inbound = Ingress::new(config).on_request(&[(b"authorization", on_the_wire)]);
//! assert_eq!(inbound.action.unwrap()[0].value.as_deref(), Some(&sent[..]));
//! # Ok::<(), jwt_split_core::ConfigError>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]
#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unreachable,
    clippy::unwrap_used
)]

extern crate alloc;

mod clock;
mod codec;
mod config;
mod dictionary;
mod egress;
mod error;
pub mod host;
mod ingress;
mod jws;
mod outcome;
pub mod packed;
pub mod parts;
mod train;
mod wire;

pub use crate::{
    config::{Config, ConfigError, Format, Index},
    dictionary::{Dictionary, DictionaryError},
    egress::{Egress, Outbound, Response, Returning, Route, Ticket},
    error::{JoinError, SplitError},
    ingress::{Inbound, Ingress, Rejection},
    outcome::{EgressOutcome, IngressOutcome, TokenBytes},
    train::{TrainError, Trainer},
    wire::{Edit, Header},
};
