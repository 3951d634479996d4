//! What the traffic is like today: its tokens, their issuers and claims, and how they were sent.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jwt_split_traffic::{Request, Summary};
use serde::Serialize;

use super::carriers::Carriers;
use super::distinct::Distinct;
use super::sums::{Hpack, Share, Totals, Weight, mean};
use super::tally::Tally;
use super::tokens::{Found, Token};
use super::words::count;

pub(crate) struct Census {
    pub(crate) requests: u64,
    requests_with_token: u64,
    /// Those of texts that give no size for their response.
    unsized_requests: u64,
    /// Those with a token whose header the input does not name.
    guessed_headers: u64,
    tokens: Weight,
    cookies: Weight,
    /// In cookies, and inside other values.
    embedded: u64,
    other_credentials: u64,
    unsigned: u64,
    signature_length: u64,
    distinct: Distinct,
    /// How many tokens have each length.
    lengths: BTreeMap<usize, u64>,
    issuers: Tally<Weight>,
    claims: Tally<Weight>,
    captured_requests: u64,
    captured: Totals,
}

impl Census {
    pub(crate) fn new(min_subjects: usize) -> Self {
        Self {
            requests: 0,
            requests_with_token: 0,
            unsized_requests: 0,
            guessed_headers: 0,
            tokens: Weight::default(),
            cookies: Weight::default(),
            embedded: 0,
            other_credentials: 0,
            unsigned: 0,
            signature_length: 0,
            distinct: Distinct::default(),
            lengths: BTreeMap::new(),
            issuers: Tally::new(min_subjects, &[""]),
            claims: Tally::new(min_subjects, REGISTERED_CLAIMS),
            captured_requests: 0,
            captured: Totals::default(),
        }
    }

    pub(crate) fn add(
        &mut self,
        request: &Request,
        Found { tokens, others, embedded }: &Found<'_>,
    ) {
        self.requests += 1;
        self.unsized_requests +=
            u64::from(request.captured.is_none() && request.response_bytes.is_none());
        self.other_credentials += others.len() as u64;
        self.embedded += embedded.len() as u64;
        request.cookie_tokens.iter().for_each(|token| self.cookies.add(token.len()));
        let Some(main) = tokens.first() else { return };

        self.requests_with_token += 1;
        let is_nameless = tokens.iter().any(|token| token.credential.header.is_none());
        self.guessed_headers += u64::from(request.is_header_guessed || is_nameless);
        tokens.iter().for_each(|token| self.add_token(token));
        if let Some(captured) = &request.captured {
            self.captured_requests += 1;
            self.captured.bytes +=
                tokens.iter().map(|t| t.credential.wire_bytes as u64).sum::<u64>();
            self.captured.evicted_bytes += captured.evicted_bytes as u64;
            self.captured.hits += u64::from(main.credential.hit);
        }
    }

    fn add_token(&mut self, Token { jwt, .. }: &Token<'_>) {
        self.tokens.add(jwt.text.len());
        self.unsigned += u64::from(jwt.signature.is_empty());
        self.signature_length += jwt.signature.len() as u64;
        self.distinct.add(jwt.text);
        *self.lengths.entry(jwt.text.len()).or_default() += 1;

        let subject = &[jwt.subject()];
        let issuer = jwt.claims.string("iss").unwrap_or_default();
        self.issuers.entry(&issuer, subject).add(jwt.text.len());
        for (name, length) in jwt.claims.weights() {
            self.claims.entry(name, subject).add(length);
        }
    }

    pub(crate) fn has_tokens(&self) -> bool {
        self.tokens.count + self.embedded > 0
    }

    /// Whether the size of every response is known.
    pub(crate) fn has_responses(&self, summary: &Summary) -> bool {
        self.unsized_requests == 0 && !is_one_way(summary)
    }

    /// What is unknown of too many requests for a verdict, and how to tell it.
    pub(crate) fn doubts(&self, summary: &Summary) -> Vec<&'static str> {
        let header = (self.guessed_headers * 10 > self.requests_with_token)
            .then_some("which header the tokens travel in. Name it with --header.");
        let size = self.lacks_many_sizes(summary).then_some(
            "the size of responses. Give a capture of both directions, an access log, or a trace \
             with `response_bytes`.",
        );
        header.into_iter().chain(size).collect()
    }

    fn lacks_many_sizes(&self, summary: &Summary) -> bool {
        self.unsized_requests * 10 > self.requests || is_one_way(summary)
    }

    pub(crate) fn finish(self, carriers: &Carriers, summary: &Summary) -> Traffic {
        let tokens = self.tokens.count;
        let distinct_tokens = self.distinct.count().min(tokens);
        Traffic {
            requests: self.requests,
            requests_with_token: self.requests_with_token,
            lost_requests: summary.lost_requests,
            tokens,
            distinct_tokens,
            requests_per_token: mean(tokens, distinct_tokens),
            token_length: Lengths {
                min: self.percentile(0),
                median: self.percentile(50),
                p99: self.percentile(99),
                max: self.percentile(100),
                mean: self.tokens.mean_length(),
            },
            headers: carriers.shares(),
            cookie_tokens: self.cookies.count,
            cookie_token_length: self.cookies.mean_length(),
            issuers: heaviest(self.issuers, 20),
            claims: heaviest(self.claims, 8),
            signature_length: mean(self.signature_length, tokens),
            captured: (self.captured_requests > 0)
                .then(|| self.captured.means(0, self.captured_requests)),
        }
    }

    pub(crate) fn caveats(&self, summary: &Summary) -> Vec<String> {
        let mut caveats = Vec::new();
        if self.other_credentials > 0 {
            let credentials = count(self.other_credentials, "credential");
            caveats
                .push(format!("Left as they are: {credentials} cut off, encrypted or not a JWT."));
        }
        if self.unsigned > 0 {
            let tokens = count(self.unsigned, "token");
            caveats.push(format!("{tokens} had no signature, so the costs are too low."));
        }
        if summary.lost_requests > 0 {
            caveats.push(format!(
                "{} could not be decoded. The hop's bytes include theirs and the savings do not.",
                count(summary.lost_requests, "request")
            ));
        }
        if !self.distinct.is_exact() {
            caveats.push("The number of distinct tokens is an estimate, good to 1%.".to_owned());
        }
        if self.tokens.count > 0 && self.distinct.count() == self.tokens.count {
            let advice =
                "No token repeats here. If yours do, a capture or trace will show lower costs.";
            caveats.push(advice.to_owned());
        }
        if self.unsized_requests > 0 && !self.lacks_many_sizes(summary) {
            let responses = count(self.unsized_requests, "response");
            caveats.push(format!("{responses} of unknown size counted as empty."));
        }
        caveats
    }

    fn percentile(&self, percent: u64) -> usize {
        let mut seen = 0;
        let reached = self.lengths.iter().find(|&(_, count)| {
            seen += count;
            seen * 100 >= self.tokens.count * percent
        });
        reached.map_or(0, |(&length, _)| length)
    }
}

#[derive(Serialize)]
pub(crate) struct Traffic {
    pub(crate) requests: u64,
    pub(crate) requests_with_token: u64,
    pub(crate) lost_requests: u64,
    pub(crate) tokens: u64,
    pub(crate) distinct_tokens: u64,
    pub(crate) requests_per_token: f64,
    pub(crate) token_length: Lengths,
    pub(crate) headers: Vec<Share>,
    pub(crate) cookie_tokens: u64,
    pub(crate) cookie_token_length: f64,
    pub(crate) issuers: Vec<Share>,
    pub(crate) claims: Vec<Share>,
    pub(crate) signature_length: f64,
    pub(crate) captured: Option<Hpack>,
}

#[derive(Serialize)]
pub(crate) struct Lengths {
    pub(crate) min: usize,
    pub(crate) median: usize,
    pub(crate) p99: usize,
    pub(crate) max: usize,
    pub(crate) mean: f64,
}

fn is_one_way(summary: &Summary) -> bool {
    let captured = summary.total();
    captured.sent > 0 && captured.received == 0
}

/// The `count` names with the most bytes in all.
fn heaviest(mut tally: Tally<Weight>, count: usize) -> Vec<Share> {
    tally.merge_withheld();
    let mut rows = tally.into_rows();
    rows.sort_by_key(|(_, weight)| Reverse(weight.length));
    rows.into_iter().take(count).map(|(name, weight)| weight.share(name)).collect()
}

/// These names say nothing about anyone (RFC 7519, RFC 8693).
const REGISTERED_CLAIMS: &[&str] =
    &["iss", "sub", "aud", "exp", "nbf", "iat", "jti", "scope", "client_id"];
