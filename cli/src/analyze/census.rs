//! What the traffic is like today: its tokens, their issuers and claims, and how they were sent.

use std::collections::BTreeMap;

use jwt_split_traffic::Request;

use super::report::{Lengths, Totals, Traffic, mean};
use super::tally::Tally;
use crate::distinct::Distinct;
use crate::jwt::Jwt;
use crate::output::count;

pub(super) struct Census {
    pub(super) requests: u64,
    tokens: u64,
    other_credentials: u64,
    unsigned: u64,
    signature_length: u64,
    distinct: Distinct,
    /// How many tokens have each length.
    lengths: BTreeMap<usize, u64>,
    issuers: Tally,
    claims: Tally,
    captured_tokens: u64,
    captured: Totals,
}

impl Census {
    pub(super) fn new(min_subjects: usize) -> Self {
        Self {
            requests: 0,
            tokens: 0,
            other_credentials: 0,
            unsigned: 0,
            signature_length: 0,
            distinct: Distinct::default(),
            lengths: BTreeMap::new(),
            issuers: Tally::new(min_subjects, &[""]),
            claims: Tally::new(min_subjects, REGISTERED_CLAIMS),
            captured_tokens: 0,
            captured: Totals::default(),
        }
    }

    pub(super) fn add(&mut self, request: &Request, jwt: Option<&Jwt<'_>>) {
        self.requests += 1;
        let Some(jwt) = jwt else {
            self.other_credentials += u64::from(request.credential().is_some());
            return;
        };
        self.tokens += 1;
        self.unsigned += u64::from(jwt.signature.is_empty());
        self.signature_length += jwt.signature.len() as u64;
        self.distinct.add(jwt.text);
        *self.lengths.entry(jwt.text.len()).or_default() += 1;

        let subject = jwt.subject();
        self.issuers.add(&jwt.claims.string("iss").unwrap_or_default(), jwt.text.len(), subject);
        jwt.claims.weights().for_each(|(name, length)| self.claims.add(name, length, subject));

        if let Some((captured, sent)) = request.captured.as_ref().zip(request.credentials.first()) {
            self.captured_tokens += 1;
            self.captured.bytes += sent.wire_bytes as u64;
            self.captured.evicted_bytes += captured.evicted_bytes as u64;
            self.captured.hits += u64::from(sent.hit);
        }
    }

    /// `None` if there was no token.
    pub(super) fn summary(&self) -> Option<Traffic> {
        let total_length = self.lengths.iter().map(|(&length, count)| length as u64 * count).sum();
        let distinct_tokens = self.distinct.count().min(self.tokens);
        Some(Traffic {
            requests: self.requests,
            requests_with_token: self.tokens,
            distinct_tokens,
            requests_per_token: mean(self.tokens, distinct_tokens),
            token_length: Lengths {
                min: self.percentile(0)?,
                median: self.percentile(50)?,
                p99: self.percentile(99)?,
                max: self.percentile(100)?,
                mean: mean(total_length, self.tokens),
            },
            issuers: self.issuers.heaviest(20),
            claims: self.claims.heaviest(8),
            signature_length: mean(self.signature_length, self.tokens),
            captured: (self.captured_tokens > 0)
                .then(|| self.captured.means(0, self.captured_tokens)),
        })
    }

    pub(super) fn caveats(&self) -> Vec<String> {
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
        if !self.distinct.is_exact() {
            caveats.push("The number of distinct tokens is an estimate, good to 1%.".to_owned());
        }
        if self.distinct.count() == self.tokens {
            let advice =
                "No token repeats here. If yours do, a capture or trace will show lower costs.";
            caveats.push(advice.to_owned());
        }
        caveats
    }

    fn percentile(&self, percent: u64) -> Option<usize> {
        let mut seen = 0;
        let reached = self.lengths.iter().find(|&(_, count)| {
            seen += count;
            seen * 100 >= self.tokens * percent
        });
        reached.map(|(&length, _)| length)
    }
}

/// These names say nothing about anyone (RFC 7519, RFC 8693).
const REGISTERED_CLAIMS: &[&str] =
    &["iss", "sub", "aud", "exp", "nbf", "iat", "jti", "scope", "client_id"];
