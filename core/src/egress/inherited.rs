//! What a request already has of jwt-split's as it reaches the filter, and whose that is.

use alloc::vec::Vec;

use super::note;
use crate::{
    Config, Edit, Header,
    host::{EgressHost, Place},
    wire::{self, Location, Marker, Offer, has, listing},
};

pub(super) enum Inherited {
    Nothing,
    /// This filter saw an earlier attempt. These edits undo whatever is left of that.
    Own(Vec<Edit>),
    /// Someone else's wire form, which goes on with these edits.
    WireForm(Vec<Edit>),
    /// Someone else's offer, which these edits remove.
    Offer(Vec<Edit>),
}

impl Inherited {
    pub(super) fn find(
        headers: &[Header<'_>],
        config: &Config,
        has_embedded: bool,
        host: &impl EgressHost,
    ) -> Self {
        let offer = Offer::find(headers);
        let has_name = Location::in_authorization(headers).any(Location::may_hold_name)
            || listing::find(headers).is_some();
        let credentials = || Location::credentials(headers, &config.headers);
        let has_marker = has_name || credentials().any(|it| Marker::parse(it.text()).is_some());
        // An earlier attempt may have left no trace in the headers.
        if (offer.is_some()
            || has_embedded
            || credentials().next().is_some()
            || has(headers, wire::PACKED))
            && let Some(edits) = undo_own(headers, host)
        {
            return Self::Own(edits);
        }

        let no_offer = offer.map(|_| Edit::remove(wire::OFFER));
        match offer {
            // A route further on may yet drop the marker.
            Some(Offer::Parts) if has_marker => Self::WireForm(Vec::new()),
            // This filter's connections hold other clients' tokens. An offer keeps them out of reach.
            _ if has_name => Self::WireForm([Offer::Plain.edit()].into()),
            _ if has_marker => Self::WireForm(no_offer.into_iter().collect()),
            // Without their offer, these could be taken for the thesis's bare parts.
            Some(Offer::Parts) => {
                Self::Offer(wire::PARTS.map(Edit::remove).into_iter().chain(no_offer).collect())
            }
            Some(_) => Self::Offer(no_offer.into_iter().collect()),
            None => Self::Nothing,
        }
    }
}

fn undo_own(headers: &[Header<'_>], host: &impl EgressHost) -> Option<Vec<Edit>> {
    let note = host.note()?;
    let place = host.place();
    // With no redirect, a note ahead of the router is from a second filter in the same chain.
    let runs_again = place != Place::AheadOfRouter || has(headers, wire::REDIRECTED);
    (runs_again && note::is_from(place, &note)).then(|| note::undo(&note, headers))?
}
