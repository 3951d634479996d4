//! A request's JWTs, and the `headers` list that would cover them all.

use std::collections::BTreeSet;

use jwt_split_traffic::{Credential, Request};

use super::report::{Share, Weight};
use crate::jwt::Jwt;
use crate::output::count;
use crate::source::header_name;

pub(super) const AUTHORIZATION: &str = "authorization";

pub(super) struct Token<'a> {
    pub(super) header: &'a str,
    pub(super) credential: &'a Credential,
    pub(super) jwt: Jwt<'a>,
}

/// A request's credentials.
pub(super) struct Found<'a> {
    /// The one in `authorization` comes first.
    pub(super) tokens: Vec<Token<'a>>,
    /// The names and values of those that are not JWTs.
    pub(super) others: Vec<(&'a str, &'a [u8])>,
}

impl<'a> Found<'a> {
    pub(super) fn new(request: &'a Request) -> Self {
        let names = || request.credentials.iter().map(|credential| credential.header.as_deref());
        // The likeliest name for a header whose own was sent before the capture began.
        let mut guess = names().all(|name| name != Some(AUTHORIZATION)).then_some(AUTHORIZATION);
        let (mut tokens, mut others) = (Vec::new(), Vec::new());
        for (credential, name) in request.credentials.iter().zip(names()) {
            let header = name.or_else(|| guess.take()).unwrap_or_default();
            match Jwt::parse(&credential.value) {
                Some(jwt) => tokens.push(Token { header, credential, jwt }),
                None => others.push((header, &*credential.value)),
            }
        }
        tokens.sort_by_key(|token| token.header != AUTHORIZATION);
        Self { tokens, others }
    }
}

/// The headers that tokens came in.
pub(super) struct Carriers {
    /// `authorization`, then others as they are seen, up to as many as `headers` takes.
    pub(super) names: Vec<String>,
    weights: Vec<Weight>,
    uncovered: u64,
    nameless: u64,
    /// With `--header`, the other headers that held a JWT.
    left_out: Option<BTreeSet<String>>,
}

impl Carriers {
    pub(super) fn new(are_chosen: bool) -> Self {
        Self {
            names: vec![AUTHORIZATION.to_owned()],
            weights: vec![Weight::default()],
            uncovered: 0,
            nameless: 0,
            left_out: are_chosen.then(BTreeSet::new),
        }
    }

    pub(super) fn add(&mut self, request: &Request, tokens: &[Token<'_>]) {
        for token in tokens {
            self.nameless += u64::from(token.credential.header.is_none());
            match self.position(token.header) {
                Some(position) => self.weights[position].add(token.jwt.text.len()),
                None => self.uncovered += 1,
            }
        }
        let (Some(left_out), Some(captured)) = (&mut self.left_out, &request.captured) else {
            return;
        };
        for (name, value) in &captured.other_headers {
            let name = String::from_utf8_lossy(name);
            if !left_out.contains(&*name) && left_out.len() < MOST && Jwt::parse(value).is_some() {
                left_out.extend(header_name(&name));
            }
        }
    }

    fn position(&mut self, header: &str) -> Option<usize> {
        if let Some(position) = self.names.iter().position(|name| name == header) {
            return Some(position);
        }
        let name = (self.names.len() < MOST).then(|| header_name(header))?.ok()?;
        self.names.push(name);
        self.weights.push(Weight::default());
        Some(self.names.len() - 1)
    }

    pub(super) fn shares(&self) -> Vec<Share> {
        let used = self.names.iter().zip(&self.weights).filter(|(_, weight)| weight.count > 0);
        used.map(|(name, weight)| weight.share(Some(name.clone()))).collect()
    }

    pub(super) fn has_authorization(&self) -> bool {
        self.weights[0].count > 0
    }

    /// The `headers` key. It replaces the default, so it keeps `authorization` wherever that is used.
    pub(super) fn list(&self) -> Vec<String> {
        let is_left_out = self.left_out.iter().any(|names| names.contains(AUTHORIZATION));
        self.names[usize::from(!self.has_authorization() && !is_left_out)..].to_vec()
    }

    pub(super) fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if let Some(names) = self.left_out.as_ref().filter(|names| !names.is_empty()) {
            let names: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
            caveats.push(format!(
                "The figures leave out the JWTs in {}. Drop --header to count them all.",
                names.join(", ")
            ));
        }
        if self.nameless > 0 {
            caveats.push(format!(
                "{} came in a header whose name was sent before the capture began. It was taken \
                 for `authorization`; if it is another, put that in `headers`.",
                count(self.nameless, "token")
            ));
        }
        if self.uncovered > 0 {
            caveats.push(format!(
                "{} would not shrink: `headers` takes {MOST} names, of letters, digits and `-_.`.",
                count(self.uncovered, "token")
            ));
        }
        caveats
    }
}

/// As many as the `headers` key takes.
const MOST: usize = 16;
