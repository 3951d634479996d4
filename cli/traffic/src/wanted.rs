//! Which headers count as credentials.

use crate::request::AUTHORIZATION;
use crate::scan;

/// The headers that were named. With none, any header may hold a token.
#[derive(Default)]
pub(crate) struct Wanted(Vec<String>);

impl Wanted {
    pub(crate) fn new(headers: &[String]) -> Self {
        let are_all = headers.iter().any(|header| header == "*");
        Self(
            headers.iter().filter(|_| !are_all).map(|header| header.to_ascii_lowercase()).collect(),
        )
    }

    pub(crate) fn named(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// The header of a token that comes without one.
    pub(crate) fn usual(&self) -> &str {
        self.named().next().unwrap_or(AUTHORIZATION)
    }

    /// Whether this header is a credential whatever it holds.
    pub(crate) fn names(&self, name: &[u8]) -> bool {
        name == self.usual().as_bytes() || self.0.iter().any(|named| named.as_bytes() == name)
    }

    /// Whether this header is a credential if it holds a token.
    pub(crate) fn allows(&self, name: &[u8]) -> bool {
        self.names(name) || (self.0.is_empty() && name != b"cookie" && !name.starts_with(b":"))
    }

    pub(crate) fn takes(&self, name: &[u8], value: &[u8]) -> bool {
        name != b"cookie" && (self.names(name) || (self.allows(name) && scan::is_credential(value)))
    }

    /// Whether tokens inside this header's value count.
    pub(crate) fn searches(&self, name: &[u8]) -> bool {
        self.names(name) || (self.0.is_empty() && !name.starts_with(b":"))
    }
}
