//! Puts markers in the places of tokens, and tokens back in the places of markers.
//!
//! The caller compresses and undoes with this, and the receiver restores.

use alloc::{borrow::Cow, string::String, vec::Vec};

use super::header::{AUTHORIZATION, Edit, Header, OFFER, PACKED};
use super::{list, name::Name, span::Span};

/// Spans, and what takes the place of each.
pub(crate) struct Swaps<'a> {
    /// Those of one header are in order.
    pub(crate) swaps: Vec<(Span<'a>, &'a [u8])>,
    /// They are for a [`list`], so they may be in any header.
    pub(crate) is_list: bool,
}

/// Where a token goes back.
#[derive(Clone, Copy)]
pub(crate) enum Home<'a> {
    At(Span<'a>),
    /// Wherever a list's marker has this name.
    Listed(Name),
}

impl<'a> Swaps<'a> {
    /// Those that take each token home.
    pub(crate) fn homing(
        request: &[Header<'a>],
        tokens: &'a [(Home<'a>, impl AsRef<[u8]>)],
    ) -> Self {
        let (mut swaps, mut listed) = (Vec::new(), Vec::new());
        for (home, token) in tokens {
            match *home {
                Home::At(span) => swaps.push((span, token.as_ref())),
                Home::Listed(name) => listed.push((name, token.as_ref())),
            }
        }
        let is_list = !listed.is_empty();
        for (span, name) in is_list.then(|| list::markers(request)).into_iter().flatten() {
            let is_free = (swaps.last())
                .is_none_or(|(last, _)| (last.header, last.end()) <= (span.header, span.start));
            let token = listed.iter().find(|(other, _)| *other == name).map(|&(_, token)| token);
            let token = token.filter(|token| is_free && list::may_stand_in(span.name, token));
            swaps.extend(token.map(|token| (span, token)));
        }
        Self { swaps, is_list }
    }

    /// The length of the spans, and of what takes their places.
    pub(crate) fn lengths(&self) -> (usize, usize) {
        let lengths = self.swaps.iter().map(|(span, text)| (span.text.len(), text.len()));
        lengths.fold((0, 0), |(spans, texts), (span, text)| (spans + span, texts + text))
    }

    pub(crate) fn edits(&self, request: &[Header<'_>]) -> Vec<Edit> {
        let edit = |position| Some(self.edit(position, *request.get(position)?));
        match self.is_list {
            true => self.moved(request).filter_map(edit).collect(),
            false => self.swaps.iter().filter_map(|(span, _)| edit(span.header)).collect(),
        }
    }

    /// Envoy moves a header to the end as it sets it, and drops its other copies. So every header
    /// from the first that changes is set again, and they keep their order.
    fn moved(&self, request: &[Header<'_>]) -> impl Iterator<Item = usize> {
        let changed = || self.swaps.iter().map(|(span, _)| span);
        let mut first = changed().map(|span| span.header).min().unwrap_or(request.len());
        for (position, (name, _)) in request.iter().enumerate().take(first).rev() {
            if request.iter().skip(first).any(|(later, _)| later == name) {
                first = position;
            }
        }
        // If something on the way has added an empty one, it is better out of order than lost.
        let has_empty = !can_keep_order(request);
        let must_stay = move |name: &[u8]| {
            has_empty && request.contains(&(name, b"")) && changed().all(|span| span.name != name)
        };
        let later = Span::values(request).skip(first);
        let later = later.filter(|value| !value.is_in(PACKED) && !value.is_in(OFFER));
        later.filter(move |value| !must_stay(value.name)).map(|value| value.header)
    }

    fn edit(&self, position: usize, (name, old): Header<'_>) -> Edit {
        let swaps = self.swaps.iter().filter(|(span, _)| span.header == position);
        let added: usize = swaps.clone().map(|(_, text)| text.len()).sum();
        let removed: usize = swaps.clone().map(|(span, _)| span.text.len()).sum();
        let (mut value, mut done) = (Vec::with_capacity(old.len() + added - removed), 0);
        for (span, text) in swaps {
            value.extend_from_slice(old.get(done..span.start).unwrap_or_default());
            value.extend_from_slice(text);
            done = span.end();
        }
        value.extend_from_slice(old.get(done..).unwrap_or_default());
        let name = match name == AUTHORIZATION.as_bytes() {
            true => Cow::Borrowed(AUTHORIZATION),
            false => Cow::Owned(String::from_utf8_lossy(name).into_owned()),
        };
        Edit { name, value: Some(value) }
    }
}

/// Envoy lets no dynamic module write an empty value, so such a header cannot be set again.
pub(crate) fn can_keep_order(request: &[Header<'_>]) -> bool {
    request.iter().all(|(_, value)| !value.is_empty())
}
