use anyhow::{Context, Result};
use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};

/// How a request is made. The sidecars keep its HTTP version on the hop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// A gRPC call.
    Grpc,
    /// REST over HTTP/1.1: a GET, or a POST if there is a body.
    Http1,
    /// The same over cleartext HTTP/2.
    Http2,
}

/// What a [`Client`](super::Client) sends.
#[derive(Clone, Debug)]
pub struct Request {
    /// How it is made.
    pub protocol: Protocol,
    /// The path, which for gRPC is `/package.Service/Method`.
    pub path: String,
    /// The size of the body, or of the gRPC message.
    pub body_bytes: usize,
    /// Every header but those that the protocol adds.
    pub headers: HeaderMap,
    /// The header that holds the token; by default `authorization`.
    pub credential_header: HeaderName,
}

impl Request {
    /// A request with no body and no headers.
    pub fn new(protocol: Protocol, path: &str) -> Self {
        let (path, headers) = (path.to_owned(), HeaderMap::new());
        Self { protocol, path, body_bytes: 0, headers, credential_header: AUTHORIZATION }
    }

    /// Adds a header, beside any of the same name. The value need not be UTF-8.
    pub fn header(mut self, name: &str, value: impl AsRef<[u8]>) -> Result<Self> {
        let value = HeaderValue::from_bytes(value.as_ref())
            .with_context(|| format!("the value for {name} holds a control character"))?;
        self.headers.append(HeaderName::try_from(name)?, value);
        Ok(self)
    }

    /// Adds `authorization: Bearer TOKEN`.
    pub fn bearer(self, token: &str) -> Result<Self> {
        self.header("authorization", format!("Bearer {token}"))
    }

    /// As a gRPC call.
    pub fn with_messages<T>(&self, messages: T) -> tonic::Request<T> {
        let metadata = tonic::metadata::MetadataMap::from_headers(self.headers.clone());
        tonic::Request::from_parts(metadata, tonic::Extensions::new(), messages)
    }
}

/// How a request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// A REST request's status code.
    Http(u16),
    /// A gRPC call's status.
    Grpc(tonic::Code),
}

/// What a [`Client`](super::Client) got back.
#[derive(Clone, Debug)]
pub struct Reply {
    /// How the request ended.
    pub status: Status,
    /// The response headers, and for gRPC the trailers too.
    pub headers: HeaderMap,
    /// The body, the gRPC message, or the text of a gRPC error.
    pub body: Bytes,
}

impl Reply {
    /// Whether the status is 200 or OK.
    pub fn is_ok(&self) -> bool {
        matches!(self.status, Status::Http(200) | Status::Grpc(tonic::Code::Ok))
    }

    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}
