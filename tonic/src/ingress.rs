//! The server's layer.

use std::any::Any;
use std::borrow::Cow;
use std::future::ready;
use std::mem;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Request, Response, StatusCode};
use jwt_split_core::host::{Host, IngressHost};
use jwt_split_core::{Config, Counter, Ends, Ingress, IngressExchange, Rejection};
use tonic::{Code, Status, body::Body, transport::server::TcpConnectInfo};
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
        let mut call = Call::default();
        let list = headers::list(request.headers());
        let address = request.extensions().get().and_then(TcpConnectInfo::local_addr);
        match call.exchange.on_request(&self.ingress, None, &list, &Server::Request(address)) {
            Ok(edits) => headers::apply(request.headers_mut(), edits),
            Err(rejection) => return Box::pin(ready(Ok(refusal(rejection)))),
        }
        let response = self.inner.call(request);
        Box::pin(async move {
            let mut result = response.await.map(|response| response.map(Body::new));
            match &mut result {
                Ok(response) => call.answer(response),
                Err(error) => call.answer_error(error),
            }
            result
        })
    }
}

#[derive(Default)]
struct Call {
    exchange: IngressExchange,
}

impl Call {
    fn answer(&mut self, response: &mut Response<Body>) {
        let edits = self.exchange.on_response(&Server::Response(response));
        headers::apply_to_response(response, edits);
    }

    /// tonic turns an error into a response outside every layer, so the answer goes in its status.
    fn answer_error(&mut self, error: &mut dyn Any) {
        if let Some(status) = error.downcast_mut::<Status>() {
            self.answer_status(status);
        } else if let Some(boxed) = error.downcast_mut::<BoxError>() {
            *boxed = match Status::try_from_error(mem::replace(boxed, "".into())) {
                Ok(mut status) => {
                    self.answer_status(&mut status);
                    status.into()
                }
                Err(other) => other,
            };
        }
    }

    fn answer_status(&mut self, status: &mut Status) {
        let response = status.clone().into_http();
        let edits = self.exchange.on_response(&Server::Response(&response));
        let code = edits.iter().find(|edit| edit.name == "grpc-status");
        if let Some(code) = code.and_then(|edit| edit.value.as_deref()).map(Code::from_bytes) {
            *status = Status::with_metadata(code, status.message(), status.metadata().clone());
        }
        headers::apply(status.metadata_mut().as_mut(), edits);
    }
}

/// A layer sees no redirect and no connection's end, so it keeps no note and no token.
enum Server<'a> {
    /// With the address that it came to.
    Request(Option<SocketAddr>),
    Response(&'a Response<Body>),
}

impl Server<'_> {
    fn response(&self) -> Option<&Response<Body>> {
        match self {
            Self::Request(_) => None,
            Self::Response(response) => Some(response),
        }
    }
}

impl Host for Server<'_> {
    fn now(&self) -> Duration {
        Duration::ZERO
    }

    fn response_header(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        headers::of_response(self.response()?, name)
    }

    fn downstream_connection(&self) -> Option<u64> {
        None
    }

    fn leave_note(&self, _: Vec<u8>) {}

    fn note(&self) -> Option<Cow<'_, [u8]>> {
        None
    }

    fn count(&self, _: Counter, _: u64) {}
}

impl IngressHost for Server<'_> {
    fn ends(&self) -> Ends {
        let Self::Request(Some(address)) = self else { return Ends::default() };
        // A socket for both families sees an IPv4 caller at an IPv6 address.
        let address = SocketAddr::new(address.ip().to_canonical(), address.port());
        Ends::new(Some(address.to_string().as_bytes()), None)
    }

    fn response_size(&self) -> (usize, usize) {
        let headers = self.response().into_iter().flat_map(Response::headers);
        headers.fold((0, 0), |(count, bytes), (name, value)| {
            (count + 1, bytes + name.as_str().len() + value.len())
        })
    }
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
