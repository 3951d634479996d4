//! The server's layer.

use std::{
    any::Any,
    future::ready,
    mem,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode};
use jwt_split_core::{
    Config, Ingress, Rejection,
    host::{Counter, Host, IngressExchange, IngressHost},
};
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
        let mut call = Call { ingress: Arc::clone(&self.ingress), exchange: Default::default() };
        let list = headers::list(request.headers());
        match call.exchange.on_request(&self.ingress, None, &list, &Server(request.headers())) {
            Ok(edits) => headers::apply(request.headers_mut(), edits),
            Err(rejection) => return Box::pin(ready(Ok(refusal(rejection)))),
        }
        let response = self.inner.call(request);
        Box::pin(async move {
            let mut result = response.await.map(|response| response.map(Body::new));
            match &mut result {
                Ok(response) => call.answer(response.headers_mut()),
                Err(error) => call.answer_error(error),
            }
            result
        })
    }
}

struct Call {
    ingress: Arc<Ingress>,
    exchange: IngressExchange,
}

impl Call {
    fn answer(&mut self, response: &mut HeaderMap) {
        if let Some((name, value)) = self.exchange.on_response(&self.ingress, &Server(response)) {
            insert(response, name, &value);
        }
    }

    /// tonic turns an error into a response outside every layer, so the answer goes in its status.
    fn answer_error(&mut self, error: &mut dyn Any) {
        if let Some(status) = error.downcast_mut::<Status>() {
            self.answer(status.metadata_mut().as_mut());
        } else if let Some(boxed) = error.downcast_mut::<BoxError>() {
            *boxed = match Status::try_from_error(mem::replace(boxed, "".into())) {
                Ok(mut status) => {
                    self.answer(status.metadata_mut().as_mut());
                    status.into()
                }
                Err(other) => other,
            };
        }
    }
}

/// Holds the response's headers, once there are any. A layer sees no redirect and no connection,
/// so it keeps no note and no token.
struct Server<'a>(&'a HeaderMap);

impl Host for Server<'_> {
    fn now(&self) -> Duration {
        Duration::ZERO
    }

    fn count(&self, _: Counter, _: u64) {}
}

impl IngressHost for Server<'_> {
    fn response_size(&self) -> (usize, usize) {
        let bytes = self.0.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
        (self.0.len(), bytes)
    }
}

fn refusal(Rejection { status, message, headers, .. }: Rejection) -> Response<Body> {
    let is_retryable = status == StatusCode::SERVICE_UNAVAILABLE;
    let status =
        if is_retryable { Status::unavailable(message) } else { Status::unauthenticated(message) };
    let mut response = status.into_http();
    headers.iter().for_each(|(name, value)| insert(response.headers_mut(), name, value));
    response
}

fn insert(headers: &mut HeaderMap, name: &'static str, value: &str) {
    // The core writes only printable ASCII.
    if let Ok(value) = HeaderValue::from_str(value) {
        headers.insert(name, value);
    }
}
