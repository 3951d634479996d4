use std::net::IpAddr;
use std::time::Duration;

/// A header's name and value.
pub type Header = (Vec<u8>, Vec<u8>);

/// One request. It has no `Debug`, so that its token cannot reach a log by accident.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// When it was sent, from an origin that the input chooses. Lists have no times.
    pub time: Option<Duration>,
    /// Its `:path`. Lists have none.
    pub path: Option<String>,
    /// The size of its body. Only traces have one.
    pub body_bytes: Option<u64>,
    /// The whole value of its credential header, such as `Bearer eyJ...`, with a split token
    /// rejoined.
    pub credential: Option<Vec<u8>>,
    /// What only a capture can tell.
    pub captured: Option<Captured>,
}

/// How a request looked on the wire.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Captured {
    /// The host that sent it.
    pub client: IpAddr,
    /// Its headers in order, but for those that carry the token.
    pub other_headers: Vec<Header>,
    /// The HPACK bytes of the headers that carry the token.
    pub token_bytes: usize,
    /// Whether the longest of those was sent as an index into the HPACK table.
    pub token_hit: bool,
    /// The bytes that all its headers pushed out of the HPACK table.
    pub evicted_bytes: usize,
}
