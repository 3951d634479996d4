//! Tower layers that compress JWTs in a tonic client and restore them in a tonic server.
//!
//! They make the same decisions as jwt-split's Envoy filters, from the same configuration, so
//! either end of a hop can be a layer or a sidecar.
//!
//! ```no_run
//! use jwt_split_tonic::{Config, EgressLayer, IngressLayer};
//! use tonic::transport::{Channel, Server};
//! use tonic_health::pb::health_client::HealthClient;
//! use tower::Layer;
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let config = Config::from_json(&std::fs::read("jwt-split.json")?)?;
//!
//! // Interceptors that add the token go outside the layer.
//! let channel = Channel::from_static("http://cart.shop.svc.cluster.local:7070").connect_lazy();
//! let layer = EgressLayer::new(config.clone(), "cart.shop.svc.cluster.local");
//! let client = HealthClient::new(layer.layer(channel));
//!
//! // Layers that read the token go after it.
//! Server::builder()
//!     .layer(IngressLayer::new(config))
//!     .add_service(tonic_health::server::health_reporter().1)
//!     .serve("127.0.0.1:7070".parse()?)
//!     .await?;
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod egress;
mod headers;
mod host;
mod ingress;

use std::pin::Pin;

pub use jwt_split_core::{
    Config, ConfigError, Dictionary, DictionaryError, EgressOutcome, Format, Index,
};

pub use crate::egress::{EgressLayer, EgressService, TokenBytes};
pub use crate::ingress::{IngressLayer, IngressService};

type BoxError = Box<dyn std::error::Error + Send + Sync>;
type ResponseFuture<E> =
    Pin<Box<dyn Future<Output = Result<http::Response<tonic::body::Body>, E>> + Send>>;
