//! Whether tokens are split for a peer, and if not, why.

use crate::{EgressOutcome, wire::Support};

#[derive(Clone, Copy, PartialEq)]
pub(in crate::egress) enum Standing {
    Splitting,
    Unsupported,
    Doubted(Doubt),
}

/// Why a peer's terms are not known.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::egress) enum Doubt {
    /// It has yet to answer, or its terms have changed.
    Unasked,
    Unanswered,
    Unproven,
}

impl Standing {
    pub(super) fn on(terms: &Support) -> Self {
        if terms.has_any_header() { Self::Splitting } else { Self::Unsupported }
    }
}

impl From<Doubt> for EgressOutcome {
    fn from(doubt: Doubt) -> Self {
        match doubt {
            Doubt::Unasked => Self::Negotiating,
            Doubt::Unanswered => Self::Unanswered,
            Doubt::Unproven => Self::Unproven,
        }
    }
}
