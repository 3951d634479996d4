//! Which headers count as credentials.

use jwt_split_core::tokens_in;

use crate::request::{AUTHORIZATION, UNKNOWN, destination};
use crate::{Credential, Header, Request, scan};

/// The headers that were named. With none, any header may hold a token.
#[derive(Default)]
pub(crate) struct Wanted(Vec<String>);

impl Wanted {
    pub(crate) fn new(headers: &[String]) -> Self {
        let are_all = headers.iter().any(|header| header == "*");
        let named = headers.iter().filter(|_| !are_all);
        Self(named.map(|header| header.to_ascii_lowercase()).collect())
    }

    /// Tells a request's credentials, and the tokens inside its other headers, from the rest.
    pub(crate) fn sort(&self, headers: Vec<Header>, request: &mut Request) {
        for (name, value) in headers {
            if name == b":path" {
                request.path = Some(String::from_utf8_lossy(&value).into());
            }
            if self.takes(&name, &value) {
                let header = (name != UNKNOWN).then(|| String::from_utf8_lossy(&name).into());
                request.credentials.push(Credential { header, value });
            } else if name != UNKNOWN {
                if self.searches(&name) {
                    let Request { cookie_tokens, inner_tokens, .. } = request;
                    let tokens = if name == b"cookie" { cookie_tokens } else { inner_tokens };
                    tokens.extend(tokens_in(&value).map(|(_, token)| token.to_vec()));
                }
                request.other_headers.push((name, value));
            }
        }
    }

    /// A request whose headers a file lists one by one.
    pub(crate) fn request<'a>(&self, headers: impl Iterator<Item = (&'a str, &'a str)>) -> Request {
        let (mut request, mut fields) = (Request::default(), Vec::new());
        for (name, value) in headers {
            let mut name = name.to_ascii_lowercase();
            if name == "host" || name == ":authority" {
                name = ":authority".to_owned();
                request.destination = Some(destination(value.as_bytes()));
            } else if name == "content-length" {
                request.body_bytes = value.trim().parse().ok();
            }
            fields.push((name.into(), value.into()));
        }
        self.sort(fields, &mut request);
        request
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
