use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

/// A header's name and value.
pub type Header = (Vec<u8>, Vec<u8>);

/// One request. It has no `Debug`, so that its tokens cannot reach a log by accident.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// When it was sent, from an origin that the input chooses. Lists have no times.
    pub time: Option<Duration>,
    /// Its `:path`. Lists have none.
    pub path: Option<String>,
    /// What a trace or an access log calls its sender.
    pub caller: Option<String>,
    /// What an access log calls the pod that served it, in the same terms.
    pub endpoint: Option<String>,
    /// Its `:authority` or `Host` in lower case, or else the server's address. Lists have none.
    pub destination: Option<String>,
    /// Whether an access log shows that a gateway or a waypoint sent it.
    pub is_from_gateway: bool,
    /// Whether an access log shows that it went to no Kubernetes Service, or through a tunnel.
    pub is_out_of_reach: bool,
    /// Captures always tell it, and traces may.
    pub protocol: Option<Protocol>,
    /// The size of its body. Captures and lists have none.
    pub body_bytes: Option<u64>,
    /// The size of its response. Captures and lists have none.
    pub response_bytes: Option<u64>,
    /// Its credential headers, in order.
    pub credentials: Vec<Credential>,
    /// Whether the input does not say which header a token was in, so `authorization` was assumed.
    pub is_header_guessed: bool,
    /// The JWTs in its cookies.
    pub cookie_tokens: Vec<Vec<u8>>,
    /// Those inside the values of other headers, as in JSON.
    pub inner_tokens: Vec<Vec<u8>>,
    /// Its headers in order and in lower case, but for the credentials, where the input lists them.
    /// An HTTP/1 request line and `Host` are given as pseudo-headers.
    pub other_headers: Vec<Header>,
    /// What only a capture can tell.
    pub captured: Option<Captured>,
}

impl Request {
    /// The JWTs that are only a part of a header's value.
    pub fn embedded_tokens(&self) -> impl Iterator<Item = &[u8]> {
        self.cookie_tokens.iter().chain(&self.inner_tokens).map(Vec::as_slice)
    }

    pub(crate) fn has_tokens(&self) -> bool {
        !self.credentials.is_empty() || self.embedded_tokens().next().is_some()
    }

    /// The value of `authorization`, or else of the first credential.
    pub fn credential(&self) -> Option<&[u8]> {
        let usual = self.credentials.iter().find(|c| c.header.as_deref() == Some(AUTHORIZATION));
        usual.or(self.credentials.first()).map(|credential| &*credential.value)
    }
}

/// The version of HTTP that a request was sent in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Protocol {
    /// HTTP/1.1 or 1.0.
    Http1,
    /// HTTP/2.
    Http2,
}

/// A header that holds a JWT, or that is meant to.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Credential {
    /// Its name in lower case, unless that entered the HPACK table before the capture began.
    pub header: Option<String>,
    /// Its whole value, such as `Bearer eyJ...`, with a compressed token restored.
    pub value: Vec<u8>,
}

/// How a request looked on the wire.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Captured {
    /// The host that sent it.
    pub client: IpAddr,
    /// Where its packets went.
    pub server: SocketAddr,
    /// Tells its connection from every other, even one with the same ports.
    pub connection: u64,
    /// The size of its header block, or of its HTTP/1 head.
    pub head_bytes: usize,
}

/// What opens a captured request, in HTTP/2's terms, before its credentials are told from the rest.
pub(crate) struct Head {
    pub(crate) protocol: Protocol,
    /// Its stream, or its place among its connection's HTTP/1 requests.
    pub(crate) number: u32,
    pub(crate) bytes: usize,
    pub(crate) fields: Vec<Header>,
}

impl Head {
    pub(crate) fn values(&self, name: &[u8]) -> impl Iterator<Item = &[u8]> {
        self.fields.iter().filter(move |field| field.0 == name).map(|field| &*field.1)
    }

    /// Whether it draws on HPACK entries that the capture lacks.
    pub(crate) fn is_partial(&self) -> bool {
        self.values(UNKNOWN).next().is_some()
    }
}

/// An authority, spelt one way and cut to the length of a DNS name.
pub(crate) fn destination(authority: &[u8]) -> String {
    let start = authority.get(..255).unwrap_or(authority);
    start.iter().map(|&b| if b.is_ascii() { b.to_ascii_lowercase().into() } else { '?' }).collect()
}

pub(crate) const AUTHORIZATION: &str = "authorization";
/// Stands for a name or value in an HPACK entry from before the capture.
pub(crate) const UNKNOWN: &[u8] = b"";
