//! A dictionary that a caller learned from its own traffic.

use super::Dictionary;
use crate::wire::Name;

/// Any caller can teach one, so it goes by a cryptographic hash and not by its id.
pub(crate) struct Learned {
    pub(crate) name: Name,
    pub(crate) dictionary: Dictionary,
}

impl Learned {
    pub(crate) fn new(dictionary: Dictionary) -> Self {
        Self { name: dictionary.name(), dictionary }
    }
}
