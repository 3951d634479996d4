//! The ends of a hop, for tests that put something between them or have several.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use http::Response;
use jwt_split_harness::{Body, Envoy, Hop, Options, Server, Sidecar};
use serde_json::Value;

use crate::witness;

/// An application behind its sidecar.
pub struct Pod {
    /// The application.
    pub server: Server,
    /// Its sidecar.
    pub sidecar: Envoy,
}

impl Pod {
    /// The standard application, behind a [`receiver`].
    pub async fn start(config: &Value, options: &Options) -> Result<Self> {
        Self::running(Server::start().await?, &receiver(config, options)).await
    }

    /// Any application behind any sidecar.
    pub async fn running(server: Server, sidecar: &Sidecar) -> Result<Self> {
        Ok(Self { sidecar: sidecar.start(&[server.address()]).await?, server })
    }

    /// Where its sidecar listens.
    pub fn address(&self) -> SocketAddr {
        self.sidecar.address()
    }
}

/// A server with no sidecar, which counts the requests that show any trace of a compressed token.
pub struct BarePod {
    /// The application.
    pub server: Server,
    compressed_tokens: Arc<AtomicU64>,
}

impl BarePod {
    /// It gives every request this status, or with `None` the standard application's reply.
    pub async fn start(status: Option<u16>) -> Result<Self> {
        let compressed_tokens = Arc::new(AtomicU64::new(0));
        let count = Arc::clone(&compressed_tokens);
        let server = Server::custom(move |request| {
            let is_compressed = request.headers().iter().any(|(name, value)| {
                value.as_bytes().starts_with(witness::MARKER.as_bytes())
                    || value.to_str().is_ok_and(|text| text.contains("=split3."))
                    || ["x-jwt-packed", "x-jwt-sig"].contains(&name.as_str())
            });
            count.fetch_add(is_compressed.into(), Ordering::Relaxed);
            async move {
                let Some(status) = status else { return Server::echo(request).await };
                Response::builder().status(status).body(Body::empty()).expect("a valid status")
            }
        });
        Ok(Self { server: server.await?, compressed_tokens })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }

    /// How many compressed tokens it has received.
    pub fn compressed_tokens(&self) -> u64 {
        self.compressed_tokens.load(Ordering::Relaxed)
    }
}

/// A sidecar with the egress filter.
pub fn caller(config: &Value, options: &Options) -> Sidecar {
    Hop::compressing(config).with_options(options).egress
}

/// An Envoy with no jwt-split.
pub fn proxy(options: &Options) -> Sidecar {
    Hop::plain().with_options(options).egress
}

/// A sidecar with the [`witness`] and the ingress filter.
pub fn receiver(config: &Value, options: &Options) -> Sidecar {
    witness::watch(Hop::compressing(config)).with_options(options).ingress
}
