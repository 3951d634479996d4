//! The steps that a packed text is made of.

/// One piece of text, short of the bits that are the token's own.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct Step {
    pub(crate) kind: Kind,
    /// What it means depends on the kind; 0 for kinds that have none.
    pub(crate) argument: u32,
}

/// The numbers are part of the dictionary format.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) enum Kind {
    /// No text: the context did not foresee the step, which follows in the general context.
    Escape = 0,
    End = 1,
    /// Words, in a fixed prefix code.
    Text = 2,
    /// The argument is the phrase's number.
    Phrase = 3,
    /// A repeat of earlier text. The argument is its length.
    Copy = 4,
    /// Ten digits. The argument is the zigzag-coded distance from the previous time.
    Time = 5,
    /// The argument tells the case and whether it is of version 4.
    Uuid = 6,
    // Runs of one alphabet. The argument is the length.
    Digits = 7,
    Hex = 8,
    UpperHex = 9,
    Base64Url = 10,
    Base64 = 11,
    Bytes = 12,
}

impl Kind {
    pub(crate) const ALL: [Self; 13] = [
        Self::Escape,
        Self::End,
        Self::Text,
        Self::Phrase,
        Self::Copy,
        Self::Time,
        Self::Uuid,
        Self::Digits,
        Self::Hex,
        Self::UpperHex,
        Self::Base64Url,
        Self::Base64,
        Self::Bytes,
    ];

    pub(crate) fn with(self, argument: usize) -> Step {
        Step { kind: self, argument: argument as u32 }
    }

    pub(crate) fn has_argument(self) -> bool {
        self > Self::Text
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Escape | Self::End => "framing",
            Self::Text => "text",
            Self::Phrase => "dictionary",
            Self::Copy => "repeat",
            Self::Time => "time",
            Self::Uuid => "uuid",
            Self::Digits => "digits",
            Self::Hex | Self::UpperHex => "hex",
            Self::Base64Url | Self::Base64 => "base64",
            Self::Bytes => "bytes",
        }
    }
}
