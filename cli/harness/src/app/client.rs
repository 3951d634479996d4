use std::{io, net::SocketAddr};

use anyhow::{Result, ensure};
use bytes::Bytes;
use http::{Method, Response, Uri, Version};
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::TcpStream;
use tonic::{Code, client::Grpc};
use tower::util::BoxCloneSyncService;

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
        let connector = Connector::new(tower::service_fn(move |_| async move {
            let socket = TcpStream::connect(address).await?;
            socket.set_nodelay(true).map(|()| TokioIo::new(socket))
        }));
        let mut builder = legacy::Client::builder(TokioExecutor::new());
        let http1 = builder.build(connector.clone());
        let http2 = builder.http2_only(true).http2_max_header_list_size(MAX_HEADER_BYTES);
        let http2 = http2.build(connector);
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
        let (call, path) = (request.with_messages(message), request.path.parse()?);
        let reply = self.grpc().await?.unary(call, path, RawCodec).await;
        let (code, metadata, body) = match reply.map(tonic::Response::into_parts) {
            Ok((metadata, message, _)) => (Code::Ok, metadata, message),
            Err(it) => (it.code(), it.metadata().clone(), it.message().to_owned().into()),
        };
        Ok(Reply { status: Status::Grpc(code), headers: metadata.into_headers(), body })
    }

    /// For any other kind of gRPC call.
    pub async fn grpc(&self) -> Result<Grpc<legacy::Client<Connector, Body>>> {
        let mut grpc = Grpc::with_origin(self.http2.clone(), Uri::from_static(ORIGIN));
        grpc.ready().await?;
        Ok(grpc)
    }
}

/// Connects to one address, whatever the URI says.
type Connector = BoxCloneSyncService<Uri, TokioIo<TcpStream>, io::Error>;
