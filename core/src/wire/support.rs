//! An ingress filter's terms, as an egress filter goes by them.

use crate::dictionary::Held;

/// What a peer can rejoin.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct Support {
    /// It reads `split1` and `split2`. Without that, the rest allows nothing.
    pub(crate) restores: bool,
    /// A bit for each of the egress filter's credential headers, by position.
    pub(super) headers: u32,
    pub(crate) dictionaries: Held,
    pub(crate) max_token_len: usize,
    pub(crate) keeps: bool,
    pub(crate) learns: bool,
    /// It reads `split3`, in any header.
    pub(crate) lists: bool,
    /// How receipts refer to these terms.
    pub(crate) tag: u32,
}

impl Support {
    /// What is taken on trust where there is no negotiation: all but references, learning and lists.
    pub(crate) const ASSUMED: Self = Self {
        restores: true,
        headers: u32::MAX,
        dictionaries: Held::All,
        max_token_len: usize::MAX,
        keeps: false,
        learns: false,
        lists: false,
        tag: 0,
    };

    /// What `observe_only` takes every peer to restore.
    pub(crate) fn observed(learns: bool) -> Self {
        Self { lists: true, learns, ..Self::ASSUMED }
    }

    /// Keeps only what `other` allows too.
    pub(crate) fn narrow_to(&mut self, other: &Self) {
        self.restores &= other.restores;
        self.headers &= other.headers;
        self.dictionaries.narrow_to(&other.dictionaries);
        self.max_token_len = self.max_token_len.min(other.max_token_len);
        self.keeps &= other.keeps;
        self.learns &= other.learns;
        self.lists &= other.lists;
    }

    pub(crate) fn has_header(&self, position: usize) -> bool {
        self.restores && self.headers >> position & 1 == 1
    }

    /// The same terms, for a request in which only these headers were rewritten, or a list written.
    pub(crate) fn for_headers(self, headers: u32, lists: bool) -> Self {
        Self { headers, lists, ..self }
    }

    pub(crate) fn has_headers_of(&self, other: &Self) -> bool {
        self.restores && self.headers & other.headers == other.headers && self.lists >= other.lists
    }

    pub(crate) fn has_several_headers(&self) -> bool {
        self.headers.count_ones() > 1
    }

    pub(crate) fn has_any_header(&self) -> bool {
        self.restores && self.headers != 0
    }
}
