//! Counts a request's bytes on the hop in each way to send it, as HTTP/1.1 and as HTTP/2.

use std::collections::HashSet;
use std::time::Duration;

use hashlink::LruCache;
use jwt_split_core::Config;
use jwt_split_traffic::hpack::Encoder;
use jwt_split_traffic::{Departure, Filters, Header};

use super::headers::http1_bytes;
use super::outgoing::Outgoing;
use super::usage::{Filtered, Heads, Usage};

pub(super) struct Hop {
    /// Those of each lane in [`FILTERED`].
    filters: [Filters; 3],
    encoders: LruCache<(Lane, u64), Encoder>,
    /// The latest request's headers, without its tokens.
    latest: Vec<Header>,
    /// How long the filters have run before the input's first request.
    head_start: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Lane {
    Bare,
    Whole,
    Compressed,
    References,
    Hashed,
}

const FILTERED: [Lane; 3] = [Lane::Compressed, Lane::References, Lane::Hashed];

impl Hop {
    /// Lets the filters learn from `requests`, up to `most_passes` times over. A recording is
    /// short, and a mesh that runs all month has learned long since.
    pub(super) fn rehearsed(requests: &[Outgoing], most_passes: usize) -> Self {
        let filters = FILTERED.map(|lane| {
            let mut config = Config::default();
            config.references = lane != Lane::Compressed;
            Filters::new(config)
        });
        let encoders = LruCache::new(MAX_ENCODERS);
        let mut hop = Self { filters, encoders, latest: Vec::new(), head_start: Duration::ZERO };

        let connections =
            HashSet::<_>::from_iter(requests.iter().map(|it| it.balanced.connection()));
        let passes = (connections.len() * CALLS_TO_TEACH).div_ceil(requests.len().max(1));
        // The pause lets every reference expire, or the same tokens would seem to return.
        let pause = Duration::from_secs(u64::from(Config::default().reference_seconds) + 1);
        let length = requests.last().map_or(pause, |last| last.balanced.time.saturating_add(pause));
        let requests = || requests.iter().filter(|request| request.is_compressible());

        // Sampling comes first, on connections of its own, or the others would be taught a first
        // draft and keep it long.
        for request in requests().take(CALLS_TO_SAMPLE) {
            let aside =
                Departure { pool: request.balanced.service, endpoint: 0, ..request.balanced };
            hop.filters.iter_mut().for_each(|it| _ = it.send(&request.headers, aside));
        }
        for _ in 0..passes.min(most_passes) {
            hop.head_start = hop.head_start.saturating_add(length);
            for request in requests() {
                let departures = FILTERED.map(|lane| hop.departure(lane, request));
                for (filters, departure) in hop.filters.iter_mut().zip(departures) {
                    filters.send(&request.headers, departure);
                }
            }
        }
        hop.head_start = hop.head_start.saturating_add(length);
        hop
    }

    /// References expire, so this must see requests in the input's order.
    pub(super) fn send(&mut self, request: &Outgoing) -> Usage {
        let without_tokens = request.without_tokens();
        let bare = self.heads(Lane::Bare, request, &without_tokens, 0);
        let whole = self.heads(Lane::Whole, request, &request.headers, 0);
        let [compressed, references, hashed] = std::array::from_fn(|position| {
            if !request.is_compressible() {
                return whole;
            }
            let departure = self.departure(FILTERED[position], request);
            let sent = self.filters[position].send(&request.headers, departure);
            self.heads(FILTERED[position], request, &sent.headers, sent.answer_bytes)
        });
        self.latest = without_tokens;

        let requests = f64::from(request.is_compressible());
        let native = Filtered { requests, compressed, references, hashed };
        let unfiltered =
            Filtered { requests: 0.0, compressed: whole, references: whole, hashed: whole };
        // A gateway runs the native module or nothing.
        let wasm = if request.is_from_gateway { unfiltered } else { native };
        Usage { bare, whole, wasm, native, ..request.usage }
    }

    fn departure(&self, lane: Lane, request: &Outgoing) -> Departure {
        let departure = if lane == Lane::Hashed { request.hashed } else { request.balanced };
        Departure { time: departure.time.saturating_add(self.head_start), ..departure }
    }

    fn heads(&mut self, lane: Lane, request: &Outgoing, sent: &[Header], answer: usize) -> Heads {
        let send = |encoder: &mut Encoder, headers: &[Header]| -> usize {
            headers.iter().map(|(name, value)| encoder.send(name, value)).sum()
        };
        let key = (lane, self.departure(lane, request).connection());
        // A connection was open before the input began, and has sent the usual headers.
        let mut encoder = self.encoders.remove(&key).unwrap_or_else(|| {
            let mut encoder = Encoder::default();
            send(&mut encoder, &self.latest);
            encoder
        });
        // HPACK sends an answer as an index.
        let http2 = send(&mut encoder, sent) + usize::from(answer > 0);
        self.encoders.insert(key, encoder);
        let http1 = sent.iter().map(http1_bytes).sum::<usize>() + "\r\n".len() + answer;
        request.heads(http1 as f64, http2 as f64)
    }
}

const MAX_ENCODERS: usize = 65_536;
const CALLS_TO_SAMPLE: usize = 2048;
/// A connection that has carried this many has been taught all but the least useful dictionaries.
const CALLS_TO_TEACH: usize = 64;
