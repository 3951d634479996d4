//! What one attempt at a request leaves for its response to settle.

use alloc::vec::Vec;

use super::{learning::Learning, note::Place, peers::Contact, references::Use, refusal::Authority};
use crate::wire::terms::Terms;

#[derive(Default)]
pub(super) enum Attempt {
    /// Whatever comes back is left alone.
    #[default]
    Done,
    /// The request carries this filter's offer or compressed tokens.
    Sent(Sent),
    /// It carries tokens that someone else compressed.
    Relayed(Place),
    /// It came with someone else's offer, and left with none.
    Screened,
    /// It left as it came, under `observe_only`, and its tokens may be learned from.
    Observed(Learning),
}

pub(super) struct Sent {
    pub(super) contact: Contact,
    pub(super) authority: Authority,
    /// Its tokens are all where a receiver that reads no lists would not see them.
    pub(super) needs_list: bool,
    /// What its compressed tokens ask of the receiver, and the tag of the terms that allowed it.
    pub(super) used: Option<(Terms, u32)>,
    pub(super) store_uses: Vec<Use>,
    pub(super) learning: Option<Learning>,
}

impl Sent {
    /// With its tokens whole.
    pub(super) fn new(contact: Contact, authority: Authority, needs_list: bool) -> Self {
        Self { contact, authority, needs_list, used: None, store_uses: Vec::new(), learning: None }
    }
}
