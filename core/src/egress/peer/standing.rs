//! Whether tokens are split for a peer, and if not, why.

use crate::wire::Support;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::egress) enum Standing {
    Splitting,
    Unanswered,
    Unsupported,
    Rerouted,
}

impl Standing {
    pub(super) fn on(terms: &Support) -> Self {
        if terms.has_any_header() { Self::Splitting } else { Self::Unsupported }
    }
}
