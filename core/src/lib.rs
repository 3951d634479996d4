//! Compresses JWTs into far fewer HTTP header bytes, and restores them byte for byte.
//!
//! This crate makes every decision of jwt-split's Envoy filters and does no I/O. To carry tokens
//! across a hop, implement the traits in [`host`], and pass each request through an
//! [`EgressExchange`] and an [`IngressExchange`]: headers go in, [`Edit`]s come out. `jwt-split-tonic`
//! is a small example of that. For the formats alone see [`packed`] and [`parts`], and [`Trainer`]
//! for dictionaries.
//!
//! ```
//! use std::{borrow::Cow, time::Duration};
//!
//! use jwt_split_core::host::{Host, IngressHost};
//! use jwt_split_core::{Config, Counter, Dictionary, Ends, Ingress, IngressExchange, packed};
//!
//! /// Answers the filter's questions about the request in hand. It never redirects one.
//! struct Proxy;
//!
//! impl Host for Proxy {
//!     fn now(&self) -> Duration { Duration::ZERO }
//!     fn downstream_connection(&self) -> Option<u64> { Some(1) }
//!     fn response_header(&self, _: &str) -> Option<Cow<'_, [u8]>> { None }
//!     fn leave_note(&self, _: Vec<u8>) {}
//!     fn note(&self) -> Option<Cow<'_, [u8]>> { None }
//!     fn count(&self, _: Counter, _: u64) {}
//! }
//! impl IngressHost for Proxy {
//!     fn ends(&self) -> Ends { Ends::new(Some(b"10.0.0.7:8080"), None) }
//!     fn response_size(&self) -> (usize, usize) { (0, 0) }
//! }
//!
//! let token = b"eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJhZGEifQ.c2ln";
//! let compressed = packed::pack(token, &Dictionary::built_in())?;
//! assert!(compressed.len() < token.len());
//!
//! let (ingress, request) = (Ingress::new(Config::default()), [(&b"authorization"[..], &*compressed)]);
//! let edits = IngressExchange::default().on_request(&ingress, None, &request, &Proxy).unwrap();
//! assert_eq!(edits[0].value.as_deref(), Some(&token[..]));
//! # Ok::<(), jwt_split_core::CompressError>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

extern crate alloc;

mod codec;
mod config;
mod dictionary;
mod egress;
mod error;
pub mod host;
mod ingress;
mod jws;
mod labelled;
mod learn;
mod memory;
mod metrics;
pub mod packed;
pub mod parts;
mod report;
mod retry;
mod shared;
mod time;
mod train;
mod wire;

pub use crate::config::{Config, ConfigError, Format, Index};
pub use crate::dictionary::{Dictionary, DictionaryError};
pub use crate::egress::{Egress, EgressExchange};
pub use crate::error::{CompressError, RestoreError};
pub use crate::ingress::{Ingress, IngressExchange, Rejection};
pub use crate::learn::{Learner, Trained, Training};
pub use crate::memory::{Store, Taught};
pub use crate::metrics::{Counter, Counters, EgressOutcome, IngressOutcome, Side, Total};
pub use crate::shared::SharedData;
pub use crate::train::{TrainError, Trainer};
pub use crate::wire::ends::{ConnectionIds, Endpoint, Ends, Identities};
pub use crate::wire::header::{Edit, Header};
pub use crate::wire::{marker::Marker, search::tokens_in};
