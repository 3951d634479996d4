//! The client's layer.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::Instant;

use bytes::Bytes;
use http::{Request, Response};
use jwt_split_core::{
    Config, Counter, Counters, Egress, EgressExchange, EgressOutcome, Side, Total,
};
use tonic::body::Body;
use tower_layer::Layer;
use tower_service::Service;

use crate::host::Call;
use crate::{BoxError, ResponseFuture, headers};

/// Compresses the tokens of one channel's calls. Clones share what negotiation has learned.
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
    /// Uses the egress keys of `config`. Nothing is compressed unless `host`, the name of the channel's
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

    /// The total length of the tokens that were compressed or observed.
    pub fn token_bytes(&self) -> TokenBytes {
        // One layer either compresses or observes, so one of each pair is 0.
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
        let (shared, mut exchange) = (Arc::clone(&self.shared), EgressExchange::default());
        let list = headers::list(request.headers());
        let edits = exchange.on_request(&mut shared.egress(), &list, &shared.call(None));
        headers::apply(request.headers_mut(), edits);
        let response = self.inner.call(request);
        Box::pin(async move {
            let mut response = response.await?.map(Body::new);
            if exchange.is_open() {
                let call = shared.call(Some(&response));
                let edits = exchange.on_response(&mut shared.egress(), &call);
                headers::apply_to_response(&mut response, edits);
            }
            Ok(response)
        })
    }
}

impl Shared {
    fn egress(&self) -> MutexGuard<'_, Egress> {
        self.egress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn call<'a>(&'a self, response: Option<&'a Response<Body>>) -> Call<'a> {
        let (now, counters) = (self.created.elapsed(), Some(&self.counters));
        Call { now, counters, host: &self.host, address: None, response }
    }
}
