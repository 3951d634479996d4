//! What the traffic is like today: its tokens, their issuers and claims, and what it leaves open.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use datasketches::theta::ThetaSketch;
use derive_more::AddAssign;
use jwt_split_traffic::{Request, Summary};
use serde::Serialize;

use super::tally::Tally;
use super::tokens::{Found, Token};
use crate::output::count;
use crate::sums::{distinct, mean};

pub(crate) struct Census {
    pub(crate) requests: u64,
    counts: Counts,
    tokens: Weight,
    distinct: ThetaSketch,
    /// How many tokens have each length.
    lengths: BTreeMap<usize, u64>,
    headers: Tally<Weight>,
    issuers: Tally<Weight>,
    claims: Tally<Weight>,
}

#[derive(Default)]
struct Counts {
    requests_with_token: u64,
    /// Requests of texts that give no size for their response.
    unsized_requests: u64,
    /// Requests with a token whose header the input does not name.
    guessed_headers: u64,
    cookies: u64,
    /// In cookies, and inside other values.
    embedded: u64,
    other_credentials: u64,
    unsigned: u64,
}

#[derive(Clone, Copy, Default, AddAssign)]
struct Weight {
    count: u64,
    length: u64,
}

#[derive(Serialize)]
pub(crate) struct Traffic {
    pub(crate) requests: u64,
    pub(crate) requests_with_token: u64,
    pub(crate) lost_requests: u64,
    pub(crate) tokens: u64,
    pub(crate) distinct_tokens: u64,
    pub(crate) token_length: Lengths,
    pub(crate) cookie_tokens: u64,
    pub(crate) headers: Vec<Share>,
    pub(crate) issuers: Vec<Share>,
    pub(crate) claims: Vec<Share>,
    /// Sentences on what limits the result.
    pub(crate) notes: Vec<String>,
    /// What is unknown of too many requests for a verdict, and how to tell it.
    #[serde(skip)]
    pub(crate) doubts: Vec<&'static str>,
    /// Whether the size of every response is known.
    #[serde(skip)]
    pub(crate) has_responses: bool,
}

#[derive(Serialize)]
pub(crate) struct Lengths {
    pub(crate) min: usize,
    pub(crate) median: usize,
    pub(crate) p99: usize,
    pub(crate) max: usize,
    pub(crate) mean: f64,
}

/// A header or an issuer with its tokens, or a claim with its part of them.
#[derive(Serialize)]
pub(crate) struct Share {
    /// `None` gathers all whose names are withheld.
    pub(crate) name: Option<String>,
    pub(crate) requests: u64,
    pub(crate) mean_length: f64,
}

impl Census {
    pub(crate) fn new(min_subjects: usize) -> Self {
        Self {
            requests: 0,
            counts: Counts::default(),
            tokens: Weight::default(),
            distinct: distinct(),
            lengths: BTreeMap::new(),
            headers: Tally::new(1, &[]),
            issuers: Tally::new(min_subjects, &[""]),
            claims: Tally::new(min_subjects, REGISTERED_CLAIMS),
        }
    }

    pub(crate) fn add(&mut self, request: &Request, found: &Found<'_>) {
        let is_nameless = found.tokens.iter().any(|token| token.credential.header.is_none());
        let is_unsized = request.captured.is_none() && request.response_bytes.is_none();
        let counts = &mut self.counts;
        self.requests += 1;
        counts.requests_with_token += u64::from(!found.tokens.is_empty());
        counts.unsized_requests += u64::from(is_unsized);
        counts.guessed_headers +=
            u64::from(is_nameless || request.is_header_guessed && !found.tokens.is_empty());
        counts.cookies += request.cookie_tokens.len() as u64;
        counts.embedded += found.embedded.len() as u64;
        counts.other_credentials += found.others.len() as u64;

        for Token { header, jwt, .. } in &found.tokens {
            let weight = |length: usize| Weight { count: 1, length: length as u64 };
            let (subject, whole) = (&[jwt.subject()], weight(jwt.text.len()));
            counts.unsigned += u64::from(jwt.signature.is_empty());
            self.tokens += whole;
            self.distinct.update(jwt.text);
            *self.lengths.entry(jwt.text.len()).or_default() += 1;
            *self.headers.entry(header, subject) += whole;
            *self.issuers.entry(&jwt.claims.string("iss").unwrap_or_default(), subject) += whole;
            for (name, length) in jwt.claims.weights() {
                *self.claims.entry(name, subject) += weight(length);
            }
        }
    }

    /// `None` if there was no JWT.
    pub(crate) fn finish(self, summary: &Summary) -> Option<Traffic> {
        let (counts, tokens) = (&self.counts, self.tokens.count);
        let distinct_tokens = (self.distinct.estimate() as u64).min(tokens);
        let captured = summary.total();
        let is_one_way = captured.sent > 0 && captured.received == 0;
        let lacks_sizes = counts.unsized_requests * 10 > self.requests || is_one_way;
        let lacks_names = counts.guessed_headers * 10 > counts.requests_with_token;
        let doubts = [
            lacks_names.then_some("which header the tokens travel in. Name it with --header."),
            lacks_sizes.then_some(
                "the size of responses. Give a capture of both directions, an access log, or a \
                 trace with `response_bytes`.",
            ),
        ];
        let never_repeated = if distinct_tokens == tokens { tokens } else { 0 };
        let taken_for_empty = if lacks_sizes { 0 } else { counts.unsized_requests };
        let notes = [
            (counts.other_credentials, "credential", "cut off, encrypted or not a JWT: no saving."),
            (counts.unsigned, "token", "had no signature, so the costs are too low."),
            (summary.lost_requests, "request", "could not be decoded, and counted with no saving."),
            (taken_for_empty, "response", "of unknown size counted as empty."),
            (never_repeated, "token", "and no repeat. If yours repeat, references save more."),
        ];
        let notes = notes.into_iter().filter(|&(number, ..)| number > 0);
        (tokens + counts.embedded > 0).then(|| Traffic {
            requests: self.requests,
            requests_with_token: counts.requests_with_token,
            lost_requests: summary.lost_requests,
            tokens,
            distinct_tokens,
            token_length: Lengths {
                min: percentile(&self.lengths, 0),
                median: percentile(&self.lengths, 50),
                p99: percentile(&self.lengths, 99),
                max: percentile(&self.lengths, 100),
                mean: mean(self.tokens.length, tokens),
            },
            cookie_tokens: counts.cookies,
            headers: heaviest(self.headers, 20),
            issuers: heaviest(self.issuers, 20),
            claims: heaviest(self.claims, 8),
            notes: notes.map(|(n, noun, rest)| format!("{} {rest}", count(n, noun))).collect(),
            doubts: doubts.into_iter().flatten().collect(),
            has_responses: counts.unsized_requests == 0 && !is_one_way,
        })
    }
}

fn percentile(lengths: &BTreeMap<usize, u64>, percent: u64) -> usize {
    let (all, mut seen) = (lengths.values().sum::<u64>(), 0);
    let reached = lengths.iter().find(|&(_, count)| {
        seen += count;
        seen * 100 >= all * percent
    });
    reached.map_or(0, |(&length, _)| length)
}

/// The `most` names with the most bytes in all.
fn heaviest(mut tally: Tally<Weight>, most: usize) -> Vec<Share> {
    tally.merge_withheld();
    let mut rows = tally.into_rows();
    rows.sort_by_key(|(_, weight)| Reverse(weight.length));
    let share = |(name, Weight { count, length })| Share {
        name,
        requests: count,
        mean_length: mean(length, count),
    };
    rows.into_iter().take(most).map(share).collect()
}

/// These names say nothing about anyone (RFC 7519, RFC 8693).
const REGISTERED_CLAIMS: &[&str] =
    &["iss", "sub", "aud", "exp", "nbf", "iat", "jti", "scope", "client_id"];
