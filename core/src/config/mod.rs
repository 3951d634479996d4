//! The configuration of both filters.

mod error;
mod keys;
mod parse;
#[cfg(feature = "schema")]
mod schema;
mod validate;

use alloc::{string::String, vec, vec::Vec};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::error::ConfigError;
use self::{error::Problems, keys::keys, parse::Setting};
use crate::{Dictionary, jws::MAX_TOKEN_LEN, wire::EVERY_HEADER};

keys! {
    /// The configuration of jwt-split's filters. Each filter ignores the keys that are the other's.
    pub struct Config;

    /// Both filters: lines printed by `jwt-split train`, for several issuers or a rotation.
    dictionaries: Vec<Dictionary> = Vec::new(), length(max = MAX_DICTIONARIES);
    /// Both filters: lines that receivers still read, but that callers no longer use.
    retired_dictionaries: Vec<Dictionary> = Vec::new(), length(max = MAX_DICTIONARIES);
    /// Both filters: the headers that carry tokens. With `cookie` among them, or `*` for every
    /// header, tokens are found anywhere in their values.
    headers: Vec<String> = vec![EVERY_HEADER.into()], length(min = 1, max = MAX_CREDENTIAL_HEADERS);
    /// Both filters: the longest token to compress or restore.
    max_token_bytes: u32 = 64 << 10, range(1, MAX_TOKEN_LEN as u32);
    /// Both filters: put each request's outcome and bytes in filter state, for access logs and
    /// Istio's Telemetry.
    filter_state: bool = false;
    /// Egress: the wire format.
    format: Format = Format::Packed;
    /// Egress: whether a compressed token goes in a header that HPACK indexes.
    index: Index = Index::Auto;
    /// Egress: the size of the hop's HPACK table, for `index: auto`.
    hpack_table_size: u32 = 4096;
    /// Egress: where to compress tokens. Patterns, with `*` for any text, on the host of an Istio
    /// cluster name or on the whole name of any other cluster.
    destinations: Vec<String> = vec!["*.svc.cluster.local".into()];
    /// Egress: patterns for destinations to leave alone even so.
    exclude_destinations: Vec<String> = Vec::new();
    /// Egress: patterns for destinations whose every endpoint has the ingress filter, with no HTTP
    /// proxy on the way. Their answers need no proof that they come from the next hop.
    covered_destinations: Vec<String> = Vec::new();
    /// Egress: compress only for receivers that have answered that they can restore.
    negotiate: bool = true;
    /// Egress: count what would be saved, and change nothing.
    observe_only: bool = false;
    /// Ingress: build `authorization` from the three `parts` headers when it is absent.
    accept_bare_parts: bool = false;
    /// Both filters: let the receiver cache tokens, so that a repeat sends only the token's hash.
    references: bool = false;
    /// Ingress: the longest that a cached token stays in memory.
    reference_seconds: u32 = 60, range(2, 3600);
    /// Ingress: the most memory that cached tokens take.
    reference_store_bytes: u32 = 32 << 20;
    /// Both filters: let the caller learn dictionaries from its traffic, and teach them to receivers.
    learn: bool = true;
    /// Egress: claims whose values are kept out of what is learned, such as `groups` or
    /// `realm_access.roles`.
    exclude_claims: Vec<String> = Vec::new();
}

/// How a token travels.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Format {
    /// Only what a dictionary cannot predict.
    Packed,
    /// Three headers: the JOSE header, the decoded claims and the signature.
    Parts,
}

/// Whether a compressed token goes in a header that HPACK indexes.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Index {
    /// Where tokens repeat often enough to pay for what they evict.
    Auto,
    /// For every token.
    Always,
    /// For none.
    Never,
}

const MAX_DICTIONARIES: usize = 31;
const MAX_CREDENTIAL_HEADERS: usize = 16;
