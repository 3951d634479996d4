//! The server's layer.

use std::{
    future::ready,
    sync::Arc,
    task::{Context, Poll},
};

use bytes::Bytes;
use http::{HeaderValue, Request, Response, StatusCode};
use jwt_split_core::{Config, Ingress, Rejection};
use tonic::{Status, body::Body};
use tower_layer::Layer;
use tower_service::Service;

use crate::{BoxError, ResponseFuture, headers};

/// Rejoins split tokens before a server's services see them.
#[derive(Clone)]
pub struct IngressLayer(Arc<Ingress>);

impl IngressLayer {
    /// Uses the ingress keys of `config`.
    pub fn new(config: Config) -> Self {
        Self(Arc::new(Ingress::new(config)))
    }
}

impl<S> Layer<S> for IngressLayer {
    type Service = IngressService<S>;

    fn layer(&self, inner: S) -> Self::Service {
        IngressService { inner, ingress: Arc::clone(&self.0) }
    }
}

/// A service behind an [`IngressLayer`].
#[derive(Clone)]
pub struct IngressService<S> {
    inner: S,
    ingress: Arc<Ingress>,
}

impl<S, In, Out> Service<Request<In>> for IngressService<S>
where
    S: Service<
            Request<In>,
            Response = Response<Out>,
            Error: Send + 'static,
            Future: Send + 'static,
        >,
    Out: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = ResponseFuture<S::Error>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<In>) -> Self::Future {
        let inbound = self.ingress.on_request(&headers::list(request.headers()));
        let answerer = inbound.wants_answer.then(|| Arc::clone(&self.ingress));
        match inbound.action {
            Ok(edits) => {
                headers::apply(request.headers_mut(), edits);
                let response = self.inner.call(request);
                Box::pin(async move { Ok(answered(response.await?.map(Body::new), answerer)) })
            }
            Err(rejection) => Box::pin(ready(Ok(answered(refusal(rejection), answerer)))),
        }
    }
}

fn refusal(Rejection { status, message, .. }: Rejection) -> Response<Body> {
    let is_retryable = status == StatusCode::SERVICE_UNAVAILABLE;
    if is_retryable { Status::unavailable(message) } else { Status::unauthenticated(message) }
        .into_http()
}

fn answered(mut response: Response<Body>, answerer: Option<Arc<Ingress>>) -> Response<Body> {
    let headers = headers::list(response.headers());
    let bytes = headers.iter().map(|(name, value)| name.len() + value.len()).sum();
    if let Some((name, value)) =
        answerer.as_ref().and_then(|ingress| ingress.answer(headers.len(), bytes))
        && let Ok(value) = HeaderValue::from_str(value)
    {
        response.headers_mut().insert(name, value);
    }
    response
}
