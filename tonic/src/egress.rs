//! The client's layer.

use std::borrow::Cow;
use std::sync::{
    Arc, Mutex, MutexGuard, PoisonError,
    atomic::{AtomicU64, Ordering},
};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use jwt_split_core::host::{EgressHost, Host};
use jwt_split_core::{
    Config, Counter, Counters, Egress, EgressExchange, EgressOutcome, Endpoint, Identities, Side,
    Total,
};
use tonic::body::Body;
use tower_layer::Layer;
use tower_service::Service;

use crate::{BoxError, ResponseFuture, headers};

/// Splits the tokens of one channel's calls. Clones share what negotiation has learned.
#[derive(Clone)]
pub struct EgressLayer(Arc<Shared>);

/// The length of some tokens, before HPACK.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct TokenBytes {
    /// As the application wrote them.
    pub whole: usize,
    /// Compressed: markers and the values of side headers.
    pub split: usize,
}

struct Shared {
    host: String,
    created: Instant,
    egress: Mutex<Egress>,
    counters: Counters<AtomicU64>,
}

impl EgressLayer {
    /// Uses the egress keys of `config`. Nothing is split unless `host`, the name of the channel's
    /// server without a port, matches its `destinations`.
    ///
    /// A layer cannot see its connections. So to put it on a channel is to say what
    /// `covered_destinations` says: every endpoint has the ingress layer or filter, with no HTTP
    /// proxy on the way.
    pub fn new(mut config: Config, host: impl Into<String>) -> Self {
        config.covered_destinations = vec!["*".into()];
        Self(Arc::new(Shared {
            host: host.into(),
            created: Instant::now(),
            egress: Mutex::new(Egress::new(config)),
            counters: Counters::new(Side::Egress, |_| AtomicU64::new(0)),
        }))
    }

    /// How many requests have had this outcome.
    pub fn requests(&self, outcome: EgressOutcome) -> u64 {
        self.read(Counter::Egress(outcome))
    }

    /// The total length of the tokens that were rewritten or observed.
    pub fn token_bytes(&self) -> TokenBytes {
        // One layer either rewrites or observes, so one of each pair is 0.
        let sum = |totals: [Total; 2]| {
            totals.map(|total| self.read(Counter::Total(total))).iter().sum::<u64>() as usize
        };
        TokenBytes {
            whole: sum([Total::BytesBefore, Total::ObservedBefore]),
            split: sum([Total::BytesAfter, Total::ObservedAfter]),
        }
    }

    fn read(&self, counter: Counter) -> u64 {
        self.0.counters.get(counter).map_or(0, |count| count.load(Ordering::Relaxed))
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
        let call = Call::start(Arc::clone(&self.shared), request.headers_mut());
        let response = self.inner.call(request);
        Box::pin(async move { Ok(call.finish(response.await?.map(Body::new))) })
    }
}

struct Call {
    shared: Arc<Shared>,
    exchange: EgressExchange,
}

impl Call {
    fn start(shared: Arc<Shared>, request: &mut HeaderMap) -> Self {
        let mut exchange = EgressExchange::default();
        let channel = Channel { shared: &shared, response: None };
        let edits = exchange.on_request(&mut shared.egress(), &headers::list(request), &channel);
        headers::apply(request, edits);
        Self { shared, exchange }
    }

    fn finish(mut self, mut response: Response<Body>) -> Response<Body> {
        if self.exchange.is_open() {
            let channel = Channel { shared: &self.shared, response: Some(&response) };
            let edits = self.exchange.on_response(&mut self.shared.egress(), &channel);
            headers::apply_to_response(&mut response, edits);
        }
        response
    }
}

impl Shared {
    fn egress(&self) -> MutexGuard<'_, Egress> {
        self.egress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A layer sees neither its endpoints nor its connections.
struct Channel<'a> {
    shared: &'a Shared,
    response: Option<&'a Response<Body>>,
}

impl Host for Channel<'_> {
    fn now(&self) -> Duration {
        self.shared.created.elapsed()
    }

    fn response_header(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        headers::of_response(self.response?, name)
    }

    fn downstream_connection(&self) -> Option<u64> {
        None
    }

    /// A retry gets the request as the application wrote it, so there is nothing to undo.
    fn leave_note(&self, _: Vec<u8>) {}

    fn note(&self) -> Option<Cow<'_, [u8]>> {
        None
    }

    fn count(&self, counter: Counter, amount: u64) {
        if let Some(count) = self.shared.counters.get(counter) {
            count.fetch_add(amount, Ordering::Relaxed);
        }
    }
}

impl EgressHost for Channel<'_> {
    fn cluster(&self) -> Option<Cow<'_, [u8]>> {
        Some(self.shared.host.as_bytes().into())
    }

    fn cluster_may_be_stale(&self) -> bool {
        false
    }

    fn endpoint(&self) -> Option<Endpoint> {
        None
    }

    fn connection(&self) -> Option<u64> {
        None
    }

    fn identities(&self) -> Option<Identities<'_>> {
        None
    }

    /// A channel reports its own failures as errors.
    fn is_local_reply(&self) -> bool {
        false
    }
}
