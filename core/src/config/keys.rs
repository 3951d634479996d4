//! The keys, each declared once.

use alloc::{string::String, vec, vec::Vec};

use serde::Serialize;
use serde_json::Value;

use super::setting::{Format, Index, Problems, Setting};
use crate::{dictionary::Dictionary, jws::MAX_TOKEN_LEN};

/// Makes the struct, its defaults and its reader. A key is its documentation, name, type and
/// default, then any limits.
macro_rules! keys {
    (
        $(#[doc = $about:literal])*
        pub struct Config;
        $(
            $(#[doc = $doc:literal])+
            $key:ident: $type:ty = $default:expr
            $(, length($($length:tt)+))?
            $(, range($min:expr, $max:expr))?;
        )+
    ) => {
        $(#[doc = $about])*
        #[derive(Clone, Debug, Eq, PartialEq, Serialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(title = "jwt-split"))]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct Config {$(
            $(#[doc = $doc])+
            $(#[cfg_attr(feature = "schema", schemars(length($($length)+)))])?
            $(#[cfg_attr(feature = "schema", schemars(range(min = $min, max = $max)))])?
            pub $key: $type,
        )+}

        impl Default for Config {
            fn default() -> Self {
                Self { $($key: $default),+ }
            }
        }

        impl Config {
            pub(super) const KEYS: &[&str] = &[$(stringify!($key)),+];

            /// Tells whether there is such a key. A wrong value leaves it as it was.
            pub(super) fn set(&mut self, key: &str, value: &Value, problems: &mut Problems) -> bool {
                match key {
                    $(stringify!($key) => self.$key.read(key, value, problems),)+
                    _ => return false,
                }
                true
            }

            pub(super) fn reset_numbers_out_of_range(&mut self, problems: &mut Problems) {
                $($(if !($min..=$max).contains(&self.$key) {
                    problems.add(stringify!($key), format_args!("expected {} to {}", $min, $max));
                    self.$key = Self::default().$key;
                })?)+
            }
        }
    };
}

keys! {
    /// The configuration of jwt-split's filters. Each filter ignores the keys that are the other's.
    pub struct Config;

    /// Both filters: lines printed by `jwt-split train`, for several issuers or a rotation.
    dictionaries: Vec<Dictionary> = Vec::new(), length(max = super::setting::MAX_DICTIONARIES);
    /// Both filters: lines that receivers still read, but that callers no longer use.
    retired_dictionaries: Vec<Dictionary> = Vec::new(), length(max = super::setting::MAX_DICTIONARIES);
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

pub(super) const EVERY_HEADER: &str = "*";
pub(super) const MAX_CREDENTIAL_HEADERS: usize = 16;
