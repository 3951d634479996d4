//! The configuration of both filters.

mod error;
mod parse;
#[cfg(feature = "schema")]
mod schema;
mod validate;

use alloc::{string::String, vec, vec::Vec};

use serde::{Deserialize, Serialize};

pub use self::error::ConfigError;
use crate::{Dictionary, wire::AUTHORIZATION};

/// The configuration of jwt-split's filters. Each filter ignores the keys that are the other's.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(title = "jwt-split"))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// Both filters: lines printed by `jwt-split train`, for several issuers or a rotation.
    #[cfg_attr(feature = "schema", schemars(length(max = MAX_DICTIONARIES)))]
    pub dictionaries: Vec<Dictionary>,
    /// Both filters: lines that receivers still read, but that no one offers or packs with.
    #[cfg_attr(feature = "schema", schemars(length(max = MAX_DICTIONARIES)))]
    pub retired_dictionaries: Vec<Dictionary>,
    /// Both filters: the headers that carry tokens.
    #[cfg_attr(feature = "schema", schemars(length(min = 1, max = MAX_CREDENTIAL_HEADERS)))]
    pub headers: Vec<String>,
    /// Both filters: the longest token to split or rebuild.
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = crate::jws::MAX_TOKEN_LEN)))]
    pub max_token_bytes: u32,
    /// Both filters: put each request's outcome and bytes in filter state, for access logs and
    /// Istio's Telemetry.
    pub filter_state: bool,
    /// Egress: the wire format.
    pub format: Format,
    /// Egress: whether a packed token goes in a header that HPACK indexes.
    pub index: Index,
    /// Egress: the size of the hop's HPACK table, for `index: auto`.
    pub hpack_table_size: u32,
    /// Egress: where to split. Patterns, with `*` for any text, on the host of an Istio cluster
    /// name or on the whole name of any other cluster.
    pub destinations: Vec<String>,
    /// Egress: patterns for destinations to leave alone even so.
    pub exclude_destinations: Vec<String>,
    /// Egress: split only for destinations that have shown they can rejoin.
    pub negotiate: bool,
    /// Egress: count what would be saved, and change nothing.
    pub observe_only: bool,
    /// Ingress: build `authorization` from the three `parts` headers when it is absent.
    pub accept_bare_parts: bool,
    /// Both filters: let the receiver keep tokens, so that a repeat sends only the token's name.
    pub references: bool,
    /// Ingress: the longest that a kept token stays in memory.
    #[cfg_attr(feature = "schema", schemars(range(min = MIN_REFERENCE_SECONDS, max = MAX_REFERENCE_SECONDS)))]
    pub reference_seconds: u32,
    /// Ingress: the most memory that kept tokens take.
    pub reference_store_bytes: u32,
}

impl Config {
    /// The dictionaries to pack with: the configured ones, then the built-in one.
    pub(crate) fn active_dictionaries(&self) -> Vec<Dictionary> {
        self.dictionaries.iter().cloned().chain([Dictionary::built_in()]).collect()
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            dictionaries: Vec::new(),
            retired_dictionaries: Vec::new(),
            headers: vec![AUTHORIZATION.into()],
            max_token_bytes: 64 * 1024,
            filter_state: false,
            format: Format::Packed,
            index: Index::Auto,
            hpack_table_size: 4096,
            destinations: vec!["*.svc.cluster.local".into()],
            exclude_destinations: Vec::new(),
            negotiate: true,
            observe_only: false,
            accept_bare_parts: false,
            references: false,
            reference_seconds: 60,
            reference_store_bytes: 32 << 20,
        }
    }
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

/// Whether a packed token goes in a header that HPACK indexes.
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
const MIN_REFERENCE_SECONDS: u32 = 2;
const MAX_REFERENCE_SECONDS: u32 = 3600;
