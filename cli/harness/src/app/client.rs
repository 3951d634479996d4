use std::net::SocketAddr;
use std::task::{self, Poll};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::{HeaderMap, Method, Response, Uri, Version};
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tonic::client::Grpc;
use tonic::metadata::MetadataMap;
use tonic::{Code, Streaming};

use super::codec::RawCodec;
use super::{Body, MAX_HEADER_BYTES, Protocol, Reply, Request, Status};

/// The same on every run, unlike a port, so that byte counts repeat.
const ORIGIN: &str = "http://cart.shop:7070";

/// Makes requests to one address. It and its clones share one HTTP/2 connection, and open as many
/// HTTP/1.1 connections as there are requests at once.
#[derive(Clone)]
pub struct Client {
    address: SocketAddr,
    http1: legacy::Client<Connector, Body>,
    http2: legacy::Client<Connector, Body>,
}

impl Client {
    /// Connects when first used.
    pub fn new(address: SocketAddr) -> Self {
        let mut builder = legacy::Client::builder(TokioExecutor::new());
        let http1 = builder.build(Connector(address));
        let http2 = builder
            .http2_only(true)
            .http2_max_header_list_size(MAX_HEADER_BYTES)
            .build(Connector(address));
        Self { address, http1, http2 }
    }

    /// Where it connects.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Makes a unary gRPC call or a REST request, and reads the whole reply.
    ///
    /// A broken connection is an error for REST. gRPC reports it as a status.
    pub async fn send(&self, request: &Request) -> Result<Reply> {
        let body = Bytes::from(vec![b'x'; request.body_bytes]);
        match request.protocol {
            Protocol::Grpc => self.unary(request, body).await,
            Protocol::Http1 => self.rest(request, Version::HTTP_11, body).await,
            Protocol::Http2 => self.rest(request, Version::HTTP_2, body).await,
        }
    }

    /// The same, for a request that must succeed.
    pub async fn send_ok(&self, request: &Request) -> Result<()> {
        let reply = self.send(request).await?;
        ensure!(reply.is_ok(), "a request got {:?}: {}", reply.status, reply.text());
        Ok(())
    }

    /// Opens a bidirectional gRPC stream with the request's path and headers.
    pub async fn open(&self, request: &Request) -> Result<Duplex> {
        let (sender, mut queue) = mpsc::channel(1);
        let messages = futures_util::stream::poll_fn(move |context| queue.poll_recv(context));
        let (call, path) = (with_metadata(messages, request), request.path.parse()?);
        let replies = self.grpc().await?.streaming(call, path, RawCodec).await?.into_inner();
        Ok(Duplex { sender, replies })
    }

    /// Sends any other request, in the HTTP version that it names, and returns at the response's
    /// headers. Only the path and query of its URI count.
    pub async fn http(&self, mut request: http::Request<Body>) -> Result<Response<Body>> {
        let mut uri = Uri::from_static(ORIGIN).into_parts();
        uri.path_and_query = request.uri().path_and_query().cloned();
        *request.uri_mut() = Uri::from_parts(uri)?;
        let client = if request.version() == Version::HTTP_2 { &self.http2 } else { &self.http1 };
        Ok(client.request(request).await?.map(Body::new))
    }

    async fn rest(&self, request: &Request, version: Version, body: Bytes) -> Result<Reply> {
        let method = if body.is_empty() { Method::GET } else { Method::POST };
        let head = http::Request::builder().method(method).version(version).uri(&request.path);
        let mut sent = head.body(Body::new(Full::new(body)))?;
        *sent.headers_mut() = request.headers.clone();
        let (head, body) = self.http(sent).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        Ok(Reply { status: Status::Http(head.status.as_u16()), headers: head.headers, body })
    }

    async fn unary(&self, request: &Request, message: Bytes) -> Result<Reply> {
        let (call, path) = (with_metadata(message, request), request.path.parse()?);
        let (code, metadata, body) = match self.grpc().await?.unary(call, path, RawCodec).await {
            Ok(reply) => {
                let (metadata, message, _) = reply.into_parts();
                (Code::Ok, metadata, message)
            }
            Err(error) => {
                (error.code(), error.metadata().clone(), error.message().to_owned().into())
            }
        };
        Ok(Reply { status: Status::Grpc(code), headers: metadata.into_headers(), body })
    }

    async fn grpc(&self) -> Result<Grpc<legacy::Client<Connector, Body>>> {
        let mut grpc = Grpc::with_origin(self.http2.clone(), Uri::from_static(ORIGIN));
        grpc.ready().await?;
        Ok(grpc)
    }
}

fn with_metadata<T>(message: T, request: &Request) -> tonic::Request<T> {
    let metadata = MetadataMap::from_headers(request.headers.clone());
    tonic::Request::from_parts(metadata, tonic::Extensions::new(), message)
}

/// An open bidirectional gRPC stream.
pub struct Duplex {
    sender: mpsc::Sender<Bytes>,
    replies: Streaming<Bytes>,
}

impl Duplex {
    /// Sends one message and waits for one, leaving the stream open.
    pub async fn exchange(&mut self, message: impl Into<Bytes>) -> Result<Reply> {
        self.sender.send(message.into()).await?;
        let body = self.replies.message().await?.context("the server ended the stream")?;
        Ok(Reply { status: Status::Grpc(Code::Ok), headers: HeaderMap::new(), body })
    }

    /// Ends the stream and returns its trailers. Any status but OK is an error.
    pub async fn finish(self) -> Result<HeaderMap> {
        let Self { sender, mut replies } = self;
        drop(sender);
        Ok(replies.trailers().await?.unwrap_or_default().into_headers())
    }
}

/// Connects to one address, whatever the URI says.
#[derive(Clone)]
struct Connector(SocketAddr);

impl tower::Service<Uri> for Connector {
    type Response = TokioIo<TcpStream>;
    type Error = std::io::Error;
    type Future = futures_util::future::BoxFuture<'static, std::io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<std::io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        let address = self.0;
        Box::pin(async move {
            let socket = TcpStream::connect(address).await?;
            socket.set_nodelay(true)?;
            Ok(TokioIo::new(socket))
        })
    }
}
