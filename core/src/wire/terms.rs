//! What a receiver can restore. It states them, and a caller goes by what both sides allow.

use alloc::{string::String, sync::Arc};
use core::fmt;

/// Clones are cheap.
#[derive(Clone, PartialEq)]
pub(crate) struct Terms {
    /// It reads `split1` and `split2`.
    pub(crate) restores: bool,
    /// It reads `split3`, in any header.
    pub(crate) lists: bool,
    pub(crate) max_token_len: usize,
    /// The headers whose whole value, but for a scheme, may be a token.
    pub(crate) headers: Arc<[String]>,
    /// The ids of trained dictionaries.
    pub(crate) dictionaries: Arc<[u32]>,
    /// It keeps tokens for references.
    pub(crate) keeps: bool,
    /// It can be taught dictionaries.
    pub(crate) learns: bool,
}

impl Terms {
    /// What these and the `other` both allow.
    pub(crate) fn and(&self, other: &Self) -> Self {
        Self {
            restores: self.restores && other.restores,
            lists: self.lists && other.lists,
            max_token_len: self.max_token_len.min(other.max_token_len),
            headers: only(&self.headers, |name| other.headers.contains(name)),
            dictionaries: only(&self.dictionaries, |id| other.dictionaries.contains(id)),
            keeps: self.keeps && other.keeps,
            learns: self.learns && other.learns,
        }
    }

    pub(crate) fn has_header(&self, name: &[u8]) -> bool {
        self.restores && self.headers.iter().any(|other| other.as_bytes() == name)
    }
}

/// Its words in an answer.
impl fmt::Display for Terms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word_if = |is_so, word| if is_so { word } else { "" };
        write!(f, "split1 split2{} max={}", word_if(self.lists, " split3"), self.max_token_len)?;
        self.headers.iter().try_for_each(|name| write!(f, " header={name}"))?;
        self.dictionaries.iter().try_for_each(|id| write!(f, " dict={id:08x}"))?;
        write!(f, "{}{}", word_if(self.keeps, " keep"), word_if(self.learns, " learn"))
    }
}

/// Allocates nothing if all are wanted, as they nearly always are.
pub(crate) fn only<T: Clone>(items: &Arc<[T]>, is_wanted: impl Fn(&T) -> bool) -> Arc<[T]> {
    match items.iter().all(&is_wanted) {
        true => Arc::clone(items),
        false => items.iter().filter(|item| is_wanted(item)).cloned().collect(),
    }
}
