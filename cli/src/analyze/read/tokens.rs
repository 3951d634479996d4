//! A request's JWTs.

use jwt_split_traffic::{Credential, Request};

use crate::jwt::Jwt;

pub(crate) const AUTHORIZATION: &str = "authorization";

pub(crate) struct Token<'a> {
    pub(crate) header: &'a str,
    pub(crate) credential: &'a Credential,
    pub(crate) jwt: Jwt<'a>,
}

/// A request's credentials.
pub(crate) struct Found<'a> {
    /// The one in `authorization` comes first.
    pub(crate) tokens: Vec<Token<'a>>,
    /// The JWTs in cookies, and inside other values.
    pub(crate) embedded: Vec<Jwt<'a>>,
    /// The names and values of those that are not JWTs.
    pub(crate) others: Vec<(&'a str, &'a [u8])>,
}

impl<'a> Found<'a> {
    pub(crate) fn new(request: &'a Request) -> Self {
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
        let embedded = request.embedded_tokens().filter_map(Jwt::parse).collect();
        Self { tokens, embedded, others }
    }

    pub(crate) fn jwts(&self) -> impl Iterator<Item = &Jwt<'a>> {
        self.tokens.iter().map(|token| &token.jwt).chain(&self.embedded)
    }
}
