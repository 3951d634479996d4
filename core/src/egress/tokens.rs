//! Finds the tokens in a request.

use alloc::vec::Vec;

use crate::config::{Config, Format};
use crate::wire::header::{Header, OFFER, PACKED, has};
use crate::wire::{search, span::Span, swap, terms::Terms};
use crate::{jws::Segments, metrics::EgressOutcome as Outcome};

pub(super) struct Tokens<'a> {
    /// What the credential headers hold after their schemes.
    pub(super) credentials: Vec<Span<'a>>,
    /// Every copy of every token, if they call for a list.
    pub(super) anywhere: Vec<Span<'a>>,
}

impl<'a> Tokens<'a> {
    /// A credential may yet be anything, such as a password or a marker.
    pub(super) fn find(request: &[Header<'a>], config: &Config, terms: &Terms) -> Self {
        let credentials = terms.headers.iter().flat_map(|name| Span::credentials(request, name));
        let anywhere = terms.lists.then(|| search::anywhere(request, |name| config.searches(name)));
        Self { credentials: credentials.collect(), anywhere: anywhere.unwrap_or_default() }
    }

    /// At least one JWT that could be compressed, or the reason that there is nothing to do.
    pub(super) fn usable(
        mut self,
        request: &[Header<'_>],
        config: &Config,
    ) -> Result<Self, Outcome> {
        let may_list = || {
            (config.negotiate && config.format == Format::Packed && swap::can_keep_order(request))
                && !(has(request, PACKED) || has(request, OFFER))
        };
        if !self.anywhere.is_empty() && !may_list() {
            self.anywhere.clear();
        }
        let mut reason = Outcome::NoCredential;
        self.credentials.retain(|span| {
            let copies = request.iter().filter(|(name, _)| *name == span.name).count();
            match Segments::parse(span.text) {
                Ok(_) if copies == 1 => return true,
                // Setting a header replaces all its copies.
                Ok(_) => reason = Outcome::NotJwt,
                Err(error) => reason = error.into(),
            }
            false
        });
        if self.credentials.is_empty() && self.anywhere.is_empty() {
            return Err(reason);
        }
        // Envoy hands the response to a failed handshake past its upstream filters, answer and all.
        if has(request, "upgrade") { Err(Outcome::Upgrade) } else { Ok(self) }
    }

    /// Whether they are all inside other values.
    pub(super) fn need_list(&self) -> bool {
        self.credentials.is_empty()
    }
}
