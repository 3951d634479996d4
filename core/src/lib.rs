//! Compresses JWTs into far fewer HTTP header bytes, and restores them byte for byte.
//!
//! This crate makes every decision of jwt-split's Envoy filters and does no I/O. To carry tokens
//! across a hop, start with the exchanges in [`host`]: headers go in, [`Edit`]s come out. For the
//! formats alone see [`packed`] and [`parts`], and [`Trainer`] for dictionaries.
//!
//! In this API, to *split* or *pack* a token is to compress it, to *join* or *rejoin* it is to restore
//! it, and a *wire form* is a compressed token. `docs/format.md` in the repository defines the rest.
//!
//! ```
//! use std::{borrow::Cow, time::Duration};
//!
//! use jwt_split_core::host::{Counter, EgressExchange, EgressHost, Host, IngressExchange, IngressHost};
//! use jwt_split_core::{Config, Egress, Ingress};
//!
//! /// Answers the filters' questions about the request in hand.
//! struct Proxy;
//!
//! impl Host for Proxy {
//!     fn now(&self) -> Duration { Duration::ZERO }
//!     fn count(&self, _: Counter, _: u64) {}
//! }
//! impl EgressHost for Proxy {
//!     fn cluster(&self) -> Option<Cow<'_, [u8]>> { Some(b"cart.shop.svc.cluster.local".into()) }
//!     fn response_header(&self, _: &str) -> Option<Cow<'_, [u8]>> { None }
//! }
//! impl IngressHost for Proxy {
//!     fn response_size(&self) -> (usize, usize) { (0, 0) }
//! }
//!
//! let config = Config::from_json(br#"{"negotiate": false, "index": "never"}"#)?;
//! let (mut egress, ingress) = (Egress::new(config.clone()), Ingress::new(config));
//! let sent = b"Bearer eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJhZGEifQ.c2ln";
//!
//! let edits = EgressExchange::default().on_request(&mut egress, &[(b"authorization", sent)], &Proxy);
//! let on_the_wire = edits[0].value.as_deref().unwrap();
//! assert!(on_the_wire.starts_with(b"Bearer split1.") && on_the_wire.len() < sent.len());
//!
//! let arrived = [(&b"authorization"[..], on_the_wire)];
//! let edits = IngressExchange::default().on_request(&ingress, None, &arrived, &Proxy).unwrap();
//! assert_eq!(edits[0].value.as_deref(), Some(&sent[..]));
//! # Ok::<(), jwt_split_core::ConfigError>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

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
mod learn;
mod outcome;
pub mod packed;
pub mod parts;
mod train;
mod wire;

pub use crate::{
    config::{Config, ConfigError, Format, Index},
    dictionary::{Dictionary, DictionaryError},
    egress::Egress,
    error::{JoinError, SplitError},
    ingress::{Ingress, Rejection},
    outcome::{EgressOutcome, IngressOutcome, TokenBytes},
    train::{TrainError, Trainer},
    wire::{Edit, Header, Marker, tokens_in},
};
