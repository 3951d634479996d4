//! Why a token was not compressed or restored. No error holds any part of a token.

use thiserror::Error;

/// Why a token travels as it came.
#[derive(Clone, Copy, Debug, Eq, Error, PartialEq)]
#[non_exhaustive]
pub enum CompressError {
    /// It is not three segments of which the first is a JSON object.
    #[error("not a signed JWT (three dot-separated segments)")]
    NotJwt,
    /// The format cannot carry it byte for byte.
    #[error("this format cannot carry the token's spelling exactly")]
    Inexact,
    /// The compressed token would be no shorter.
    #[error("the token would not get smaller")]
    NotSmaller,
    /// It is longer than the receiver restores, or than 1 MiB.
    #[error("the token is over the size limit")]
    TooLarge,
}

/// Why a compressed token cannot be restored.
#[derive(Clone, Copy, Debug, Eq, Error, PartialEq)]
#[non_exhaustive]
pub enum RestoreError {
    /// A character is outside the format's alphabet, or the text ends in mid-byte.
    #[error("damaged wire value: cut off, or a character outside its alphabet")]
    Characters,
    /// The value was cut off or altered.
    #[error("damaged wire value: wrong checksum, so cut off or altered")]
    Checksum,
    /// The value is intact, but no encoder wrote it.
    #[error("damaged wire value: its contents are malformed")]
    Malformed,
    /// The token would be over the size limit.
    #[error("the rebuilt token would be longer than max_token_bytes")]
    TooLarge,
    /// The marker came without the headers that carry the token.
    #[error("a side header of the split token is missing")]
    MissingHeader,
    /// The marker or a side header came twice.
    #[error("a header of the split token is doubled")]
    DoubledHeader,
    /// The value names a dictionary, by this id, that is not held here.
    #[error("unknown dictionary {0:08x}: add it to the receiver's dictionaries")]
    UnknownDictionary(u32),
    /// The value is of another version of the format.
    #[error("unknown format version: upgrade the receiver")]
    UnknownVersion,
    /// The side headers hold another token than the one that the marker names.
    #[error("damaged wire value: the token is not the one that was named")]
    WrongName,
    /// A name came alone, and no token is kept under it for this connection.
    #[error("no token is kept under this name: send the token itself")]
    UnknownName,
    /// The value names a dictionary that its caller learned, and that is not held here.
    #[error("the caller's learned dictionary is not held here: teach it again")]
    Untaught,
}

impl RestoreError {
    /// Whether the credential may be fine, so that the caller should try again.
    pub fn is_retryable(self) -> bool {
        matches!(
            self,
            Self::UnknownDictionary(_) | Self::UnknownVersion | Self::UnknownName | Self::Untaught
        )
    }
}
