//! An ingress filter's terms, as an egress filter goes by them.

use super::Version;
use crate::dictionary::{Held, Shelf};

/// What a peer can rejoin.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct Support {
    pub(crate) version: Option<Version>,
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
    /// All that this release can send, references and learning aside.
    pub(crate) const ALL: Self = {
        let mut all = Self::assumed(Version::LATEST);
        all.lists = true;
        all
    };

    /// What is taken on trust where there is no negotiation.
    pub(crate) const fn assumed(version: Version) -> Self {
        Self {
            version: Some(version),
            headers: u32::MAX,
            dictionaries: Held::All,
            max_token_len: usize::MAX,
            keeps: false,
            learns: false,
            lists: false,
            tag: 0,
        }
    }

    /// Keeps only what `other` allows too.
    pub(crate) fn narrow_to(&mut self, other: &Self) {
        self.version = self.version.min(other.version);
        self.headers &= other.headers;
        self.dictionaries.narrow_to(&other.dictionaries);
        self.max_token_len = self.max_token_len.min(other.max_token_len);
        self.keeps &= other.keeps;
        self.learns &= other.learns;
        self.lists &= other.lists;
    }

    /// Whether all that was packed from this shelf on `earlier` terms can be rejoined on these.
    pub(crate) fn covers(&self, earlier: &Self, shelf: &Shelf) -> bool {
        let mut used = shelf.trained().iter().filter(|it| earlier.dictionaries.has(it));
        self.version >= earlier.version
            && self.has_headers_of(earlier)
            && self.max_token_len >= earlier.max_token_len
            && self.keeps >= earlier.keeps
            && self.learns >= earlier.learns
            && used.all(|dictionary| self.dictionaries.has(dictionary))
    }

    pub(crate) fn has_header(&self, position: usize) -> bool {
        self.version.is_some() && self.headers >> position & 1 == 1
    }

    /// The same terms, for a request in which only these headers were rewritten, or a list written.
    pub(crate) fn for_headers(self, headers: u32, lists: bool) -> Self {
        Self { headers, lists, ..self }
    }

    pub(crate) fn has_headers_of(&self, other: &Self) -> bool {
        self.version.is_some()
            && self.headers & other.headers == other.headers
            && self.lists >= other.lists
    }

    pub(crate) fn has_several_headers(&self) -> bool {
        self.headers.count_ones() > 1
    }

    pub(crate) fn has_any_header(&self) -> bool {
        self.version.is_some() && self.headers != 0
    }
}
