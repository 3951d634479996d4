use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use http::{HeaderMap, Request, Response};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;

use super::{Body, MAX_HEADER_BYTES, echo};
use crate::Verifier;
use crate::listener::Listener;

const MAX_HEADERS: usize = 256;

/// An application that takes gRPC, HTTP/1.1 and cleartext HTTP/2 on one port.
pub struct Server {
    listener: Listener,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Default)]
struct Seen {
    requests: u64,
    last_headers: HeaderMap,
}

impl Server {
    /// Starts the standard application, which [`ECHO_PATH`](super::ECHO_PATH) describes.
    pub async fn start() -> Result<Self> {
        Self::custom(echo::respond).await
    }

    /// The standard application's response, for a [custom](Self::custom) one to fall back on.
    pub async fn echo(request: Request<Body>) -> Response<Body> {
        echo::respond(request).await
    }

    /// The standard application, but it answers 401 or UNAUTHENTICATED unless the bearer token verifies.
    pub async fn verifying(verifier: Verifier) -> Result<Self> {
        Self::custom(move |request| {
            let verdict = verifier.verify_bearer(request.headers());
            async move {
                match verdict {
                    Ok(()) => echo::respond(request).await,
                    Err(error) => echo::unauthenticated(&request, error.to_string()),
                }
            }
        })
        .await
    }

    /// Starts any other application. It may upgrade a connection with `hyper::upgrade::on`.
    pub async fn custom<F>(
        respond: impl Fn(Request<Body>) -> F + Send + Sync + 'static,
    ) -> Result<Self>
    where
        F: Future<Output = Response<Body>> + Send + 'static,
    {
        let seen = Arc::new(Mutex::new(Seen::default()));
        let shared = Arc::new((Arc::clone(&seen), respond));
        let service = service_fn(move |request: Request<Incoming>| {
            let (seen, respond) = &*shared;
            let mut seen = seen.lock().expect("nothing panics under this lock");
            *seen = Seen { requests: seen.requests + 1, last_headers: request.headers().clone() };
            drop(seen);
            let response = respond(request.map(Body::new));
            async { Ok::<_, Infallible>(response.await) }
        });

        let mut http = Builder::new(TokioExecutor::new());
        http.http1().max_headers(MAX_HEADERS);
        http.http2().max_header_list_size(MAX_HEADER_BYTES).max_concurrent_streams(None);
        let listener = Listener::start(move |socket| {
            let (http, service) = (http.clone(), service.clone());
            async move {
                let _ = http.serve_connection_with_upgrades(TokioIo::new(socket), service).await;
            }
        });
        Ok(Self { listener: listener.await?, seen })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.listener.address()
    }

    /// How many requests have arrived.
    pub fn requests(&self) -> u64 {
        self.seen.lock().expect("nothing panics under this lock").requests
    }

    /// The headers of the latest request.
    pub fn last_headers(&self) -> HeaderMap {
        self.seen.lock().expect("nothing panics under this lock").last_headers.clone()
    }
}
