//! The client's layer.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll},
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body::Frame;
use http_body_util::BodyExt;
use jwt_split_core::{Config, Egress, EgressOutcome, Route, Ticket, TokenBytes};
use tonic::body::Body;
use tower_layer::Layer;
use tower_service::Service;

use crate::{BoxError, ResponseFuture, headers};

/// Splits the tokens of one channel's calls. Clones share what negotiation has learned.
#[derive(Clone)]
pub struct EgressLayer(Arc<Shared>);

struct Shared {
    host: String,
    created: Instant,
    state: Mutex<State>,
}

struct State {
    egress: Egress,
    requests: HashMap<EgressOutcome, u64>,
    bytes: TokenBytes,
}

impl EgressLayer {
    /// Uses the egress keys of `config`. Nothing is split unless `host`, the name of the channel's
    /// server without a port, matches its `destinations`.
    pub fn new(config: Config, host: impl Into<String>) -> Self {
        let state = State {
            egress: Egress::new(config),
            requests: HashMap::new(),
            bytes: TokenBytes::default(),
        };
        Self(Arc::new(Shared {
            host: host.into(),
            created: Instant::now(),
            state: Mutex::new(state),
        }))
    }

    /// How many requests have had this outcome.
    pub fn requests(&self, outcome: EgressOutcome) -> u64 {
        self.0.state().requests.get(&outcome).copied().unwrap_or(0)
    }

    /// The total length of the tokens that were rewritten or observed.
    pub fn token_bytes(&self) -> TokenBytes {
        self.0.state().bytes
    }
}

impl<S> Layer<S> for EgressLayer {
    type Service = EgressService<S>;

    fn layer(&self, inner: S) -> Self::Service {
        EgressService { inner, shared: Arc::clone(&self.0) }
    }
}

/// A channel behind an [`EgressLayer`].
#[derive(Clone)]
pub struct EgressService<S> {
    inner: S,
    shared: Arc<Shared>,
}

impl<S, In, Out> Service<Request<In>> for EgressService<S>
where
    S: Service<Request<In>, Response = Response<Out>, Future: Send + 'static>,
    Out: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = ResponseFuture<S::Error>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<In>) -> Self::Future {
        let ticket = self.shared.on_request(&mut request);
        let (response, shared) = (self.inner.call(request), Arc::clone(&self.shared));
        Box::pin(async move {
            let response = response.await?.map(Body::new);
            Ok(match ticket {
                Some(ticket) => shared.on_response(ticket, response),
                None => response,
            })
        })
    }
}

impl Shared {
    fn on_request<In>(&self, request: &mut Request<In>) -> Option<Ticket> {
        let mut state = self.state();
        let outbound = state.egress.on_request(&headers::list(request.headers()), self);
        *state.requests.entry(outbound.outcome).or_default() += 1;
        state.bytes.whole = state.bytes.whole.wrapping_add(outbound.bytes.whole);
        state.bytes.split = state.bytes.split.wrapping_add(outbound.bytes.split);
        drop(state);
        headers::apply(request.headers_mut(), outbound.edits);
        outbound.ticket
    }

    fn on_response(&self, ticket: Ticket, mut response: Response<Body>) -> Response<Body> {
        let returning = self.state().egress.on_response(ticket, &Upstream(&response));
        let status = returning
            .edits
            .iter()
            .find(|edit| edit.name == STATUS)
            .and_then(|edit| edit.value.as_deref());
        if let Some(Ok(status)) = status.map(StatusCode::from_bytes) {
            *response.status_mut() = status;
        }
        headers::apply(response.headers_mut(), returning.edits);
        if returning.wants_trailers {
            response.map(|body| Body::new(body.map_frame(retryable_trailers)))
        } else {
            response
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Route for Shared {
    fn cluster(&self) -> Option<Vec<u8>> {
        Some(self.host.clone().into_bytes())
    }

    fn now(&self) -> Duration {
        self.created.elapsed()
    }
}

struct Upstream<'a>(&'a Response<Body>);

impl jwt_split_core::Response for Upstream<'_> {
    fn header(&self, name: &str) -> Option<Vec<u8>> {
        match name {
            STATUS => Some(self.0.status().as_str().into()),
            _ => self.0.headers().get(name).map(|value| value.as_bytes().into()),
        }
    }

    /// A channel reports its own failures as errors, never as responses.
    fn is_local(&self) -> bool {
        false
    }

    fn endpoint(&self) -> Option<Vec<u8>> {
        None
    }
}

fn retryable_trailers(mut frame: Frame<Bytes>) -> Frame<Bytes> {
    if let Some(trailers) = frame.trailers_mut() {
        let edits =
            trailers.get("grpc-status").map(|status| Egress::on_trailers(status.as_bytes()));
        headers::apply(trailers, edits.unwrap_or_default());
    }
    frame
}

const STATUS: &str = ":status";
