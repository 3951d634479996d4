//! The steps that a packed text is made of.

use crate::labelled::labelled;

/// One piece of text, short of the bits that are the token's own.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct Step {
    pub(crate) kind: Kind,
    /// What it means depends on the kind; 0 for kinds that have none.
    pub(crate) argument: u32,
}

labelled! {
    /// Their order is part of the dictionary format.
    pub(crate) enum Kind {
        /// No text: the context did not foresee the step, which follows in the general context.
        Escape = "framing",
        End = "framing",
        /// Words, in a fixed prefix code.
        Text = "text",
        /// The argument is the phrase's number.
        Phrase = "dictionary",
        /// A repeat of earlier text. The argument is its length.
        Copy = "repeat",
        /// Ten digits. The argument is the zigzag-coded distance from the previous time.
        Time = "time",
        /// The argument tells the case and whether it is of version 4.
        Uuid = "uuid",
        // Runs of one alphabet. The argument is the length.
        Digits = "digits",
        Hex = "hex",
        UpperHex = "hex",
        Base64Url = "base64",
        Base64 = "base64",
        Bytes = "bytes",
    }
}

impl Kind {
    pub(crate) fn with(self, argument: usize) -> Step {
        Step { kind: self, argument: argument as u32 }
    }

    pub(crate) fn has_argument(self) -> bool {
        self > Self::Text
    }
}
