//! The versions of the wire format.

/// Each adds forms to those before it.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Version {
    /// The inline form, and the bare marker.
    Split1,
    /// Names, and receipts.
    Split2,
}

impl Version {
    pub(crate) const ALL: [Self; 2] = [Self::Split1, Self::Split2];
    pub(crate) const LATEST: Self = Self::Split2;

    /// How markers and answers spell it.
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Split1 => "split1",
            Self::Split2 => "split2",
        }
    }
}
