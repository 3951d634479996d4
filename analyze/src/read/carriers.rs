//! The `headers` list that would cover all tokens.

use std::collections::BTreeSet;

use jwt_split_core::Config;
use jwt_split_traffic::Request;
use serde_json::json;

use super::jwt::Jwt;
use super::sums::{Share, Weight};
use super::tokens::{AUTHORIZATION, Token};
use super::words::count;

/// The headers that tokens came in.
pub(crate) struct Carriers {
    /// `authorization`, then others as they are seen, up to as many as `headers` takes.
    pub(crate) names: Vec<String>,
    weights: Vec<Weight>,
    uncovered: u64,
    nameless: u64,
    /// With `--header`, the other headers that held a JWT.
    left_out: Option<BTreeSet<String>>,
}

impl Carriers {
    pub(crate) fn new(are_chosen: bool) -> Self {
        Self {
            names: vec![AUTHORIZATION.to_owned()],
            weights: vec![Weight::default()],
            uncovered: 0,
            nameless: 0,
            left_out: are_chosen.then(BTreeSet::new),
        }
    }

    pub(crate) fn add(&mut self, request: &Request, tokens: &[Token<'_>]) {
        for token in tokens {
            self.nameless += u64::from(token.credential.header.is_none());
            match self.position(token.header) {
                Some(position) => self.weights[position].add(token.jwt.text.len()),
                None => self.uncovered += 1,
            }
        }
        for (header, tokens) in [("cookie", &request.cookie_tokens), ("*", &request.inner_tokens)] {
            if !tokens.is_empty() && self.position(header).is_none() {
                self.uncovered += tokens.len() as u64;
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

    pub(crate) fn shares(&self) -> Vec<Share> {
        let used = self.names.iter().zip(&self.weights).filter(|(_, weight)| weight.count > 0);
        used.map(|(name, weight)| weight.share(Some(name.clone()))).collect()
    }

    pub(crate) fn has_authorization(&self) -> bool {
        self.weights[0].count > 0
    }

    pub(crate) fn has_embedded(&self) -> bool {
        self.names.iter().any(|name| name == "cookie" || name == "*")
    }

    /// The `headers` key. It replaces the default, so it keeps `authorization` wherever that is used.
    pub(crate) fn list(&self) -> Vec<String> {
        let is_left_out = self.left_out.iter().any(|names| names.contains(AUTHORIZATION));
        self.names[usize::from(!self.has_authorization() && !is_left_out)..].to_vec()
    }

    pub(crate) fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if let Some(names) = self.left_out.as_ref().filter(|names| !names.is_empty()) {
            let names: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
            caveats.push(format!(
                "The JWTs in {} are not counted as tokens. Drop --header to count them all.",
                names.join(", ")
            ));
        }
        if self.nameless > 0 {
            caveats.push(format!(
                "{} came in a header whose name was sent before the capture began. It was taken \
                 for `authorization`; if it is another, name it with --header.",
                count(self.nameless, "token")
            ));
        }
        caveats
    }

    /// For the forms that list their headers by name.
    pub(crate) fn list_caveat(&self) -> Option<String> {
        (self.uncovered > 0).then(|| {
            format!(
                "Outside the recommended install, {} would not shrink: `headers` takes {MOST} \
                 names, of letters, digits and `-_.`.",
                count(self.uncovered, "token")
            )
        })
    }
}

/// Accepts what the filters' `headers` key does.
pub fn header_name(name: &str) -> Result<String, &'static str> {
    let config = Config::from_json(json!({ "headers": [name] }).to_string().as_bytes());
    let accepted = config.ok().and_then(|mut config| config.headers.pop());
    accepted.ok_or("not the name of a header that can carry a token")
}

/// As many as the `headers` key takes.
const MOST: usize = 16;
