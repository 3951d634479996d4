//! The server's layer.

use std::any::Any;
use std::future::ready;
use std::mem;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::{HeaderValue, Request, Response, StatusCode};
use jwt_split_core::{Config, Edit, Ingress, IngressExchange, Rejection};
use tonic::{Code, Status, body::Body, transport::server::TcpConnectInfo};
use tower_layer::Layer;
use tower_service::Service;

use crate::host::Call;
use crate::{BoxError, ResponseFuture, headers};

/// Restores compressed tokens before a server's services see them.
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
    S: Service<Request<In>, Response = Response<Out>, Future: Send + 'static>,
    S::Error: Send + 'static,
    Out: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = ResponseFuture<S::Error>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<In>) -> Self::Future {
        let mut exchange = IngressExchange::default();
        let list = headers::list(request.headers());
        let address = request.extensions().get().and_then(TcpConnectInfo::local_addr);
        match exchange.on_request(&self.ingress, None, &list, &Call { address, ..Call::default() })
        {
            Ok(edits) => headers::apply(request.headers_mut(), edits),
            Err(rejection) => return Box::pin(ready(Ok(refusal(rejection)))),
        }
        let response = self.inner.call(request);
        Box::pin(async move {
            let mut result = response.await.map(|response| response.map(Body::new));
            match &mut result {
                Ok(response) => headers::apply_to_response(response, answer(exchange, response)),
                Err(error) => answer_error(exchange, error),
            }
            result
        })
    }
}

fn answer(mut exchange: IngressExchange, response: &Response<Body>) -> Vec<Edit> {
    exchange.on_response(&Call { response: Some(response), ..Call::default() })
}

/// tonic turns an error into a response outside every layer, so the answer goes in its status.
fn answer_error(exchange: IngressExchange, error: &mut dyn Any) {
    if let Some(status) = error.downcast_mut::<Status>() {
        answer_status(exchange, status);
    } else if let Some(boxed) = error.downcast_mut::<BoxError>() {
        *boxed = match Status::try_from_error(mem::replace(boxed, "".into())) {
            Ok(mut status) => {
                answer_status(exchange, &mut status);
                status.into()
            }
            Err(other) => other,
        };
    }
}

fn answer_status(exchange: IngressExchange, status: &mut Status) {
    let edits = answer(exchange, &status.clone().into_http());
    let code = edits.iter().find(|edit| edit.name == "grpc-status");
    if let Some(code) = code.and_then(|edit| edit.value.as_deref()).map(Code::from_bytes) {
        *status = Status::with_metadata(code, status.message(), status.metadata().clone());
    }
    headers::apply(status.metadata_mut().as_mut(), edits);
}

fn refusal(Rejection { status, message, headers, .. }: Rejection) -> Response<Body> {
    let code =
        if status == StatusCode::UNAUTHORIZED { Code::Unauthenticated } else { Code::Unavailable };
    let mut response = Status::new(code, message).into_http();
    for (name, value) in headers {
        // The core writes only printable ASCII.
        if let Ok(value) = HeaderValue::try_from(value) {
            response.headers_mut().insert(name, value);
        }
    }
    response
}
