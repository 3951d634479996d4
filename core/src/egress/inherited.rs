//! What a request already has of jwt-split's as it reaches the filter, and whose that is.

use alloc::vec::Vec;

use super::note::{Note, Place};
use super::tokens::Tokens;
use crate::host::EgressHost;
use crate::wire::header::{AUTHORIZATION, Edit, Header, OFFER, PACKED, PARTS, REDIRECTED, has};
use crate::wire::marker::{Marker, NAMED_PREFIX};
use crate::wire::{list, offer::Offer, span::Span};

pub(super) enum Inherited {
    Nothing,
    /// This filter saw an earlier attempt. These edits undo whatever is left of that.
    Own(Vec<Edit>),
    /// Tokens that someone else compressed, which go on with these edits.
    Compressed(Vec<Edit>),
    /// Someone else's offer, which these edits remove.
    Offer(Vec<Edit>),
}

impl Inherited {
    pub(super) fn find(
        request: &[Header<'_>],
        tokens: &Tokens<'_>,
        host: &impl EgressHost,
    ) -> Self {
        let offer = Offer::find(request);
        // An earlier attempt may have left no trace in the headers.
        let has_tokens = !tokens.credentials.is_empty() || !tokens.anywhere.is_empty();
        if (has_tokens || offer.is_some() || has(request, PACKED))
            && let Some(edits) = undo_own(request, host)
        {
            return Self::Own(edits);
        }

        let has_name = list::find(request).is_some()
            || Span::credentials(request, AUTHORIZATION).any(may_hold_name);
        let has_marker =
            has_name || tokens.credentials.iter().any(|span| Marker::parse(span.text).is_some());
        let no_offer = offer.iter().map(|_| Edit::remove(OFFER));
        match offer {
            // A route further on may yet drop the marker.
            Some(Offer::Parts) if has_marker => Self::Compressed(Vec::new()),
            // This filter's connections hold other clients' tokens. An offer keeps them out of reach.
            _ if has_name => Self::Compressed([Offer::Plain.edit()].into()),
            _ if has_marker => Self::Compressed(no_offer.collect()),
            // Without their offer, these could be taken for the thesis's bare parts.
            Some(Offer::Parts) => {
                Self::Offer(PARTS.map(Edit::remove).into_iter().chain(no_offer).collect())
            }
            Some(_) => Self::Offer(no_offer.collect()),
            None => Self::Nothing,
        }
    }
}

fn undo_own(request: &[Header<'_>], host: &impl EgressHost) -> Option<Vec<Edit>> {
    let (note, place) = (Note::find(host)?, Place::of(host.endpoint()));
    // With no redirect, a note from before routing is that of a second filter in the same chain.
    let runs_again = place == Place::AfterLoadBalancing || has(request, REDIRECTED);
    (runs_again && note.is_from(place)).then(|| note.undo(request))?
}

/// Looser than the ingress filter's reading, since HTTP/1.1 trims a value on the way there.
fn may_hold_name(credential: Span<'_>) -> bool {
    let trimmed = Span { text: credential.text.trim_ascii_start(), ..credential };
    trimmed.without_scheme().text.starts_with(NAMED_PREFIX)
}
