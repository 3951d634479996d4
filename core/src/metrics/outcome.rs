//! What a filter did with a request. Each outcome's label is part of a metric's name.

use crate::error::{CompressError, RestoreError};
use crate::labelled::labelled;

labelled! {
    /// What [`Egress`](crate::Egress) did with a request.
    #[non_exhaustive]
    pub enum EgressOutcome {
        /// Packed inside the credential header.
        Inline = "rewritten_inline",
        /// Packed into a header that HPACK indexes.
        Indexed = "rewritten_indexed",
        /// Carried in three headers.
        Parts = "rewritten_parts",
        /// It would have been compressed, but for `observe_only`.
        Observed = "untouched_observed",
        /// There is no credential header.
        NoCredential = "untouched_no_credential",
        /// The credential is not one signed JWT.
        NotJwt = "untouched_not_jwt",
        /// An earlier filter compressed it.
        AlreadySplit = "untouched_already_split",
        /// The destination is outside `destinations`, or excluded.
        OtherDestination = "untouched_other_destination",
        /// The receiver has yet to answer an offer.
        Negotiating = "untouched_negotiating",
        /// The receiver's last response had no answer.
        Unanswered = "untouched_unanswered",
        /// Its last answer did not prove to come from the other end of the connection.
        Unproven = "untouched_unproven",
        /// The filter cannot see the connection, and the destination is not in
        /// `covered_destinations`, or the tokens are all inside other values.
        ConnectionUnknown = "untouched_connection_unknown",
        /// The destination does not restore this header or this version.
        Unsupported = "untouched_unsupported",
        /// The format cannot carry the token exactly.
        Inexact = "untouched_inexact",
        /// The token would not get smaller.
        NotSmaller = "untouched_not_smaller",
        /// The token is longer than `max_token_bytes`, here or at the destination.
        TooLarge = "untouched_too_large",
        /// A header that is needed is taken, or one more might pass Envoy's limits.
        NoRoom = "untouched_no_room",
        /// Only its name was sent, since the receiver holds the token.
        Reference = "rewritten_reference",
        /// A retry, hedge or redirect, which carries the token as the application wrote it.
        LaterAttempt = "untouched_later_attempt",
        /// The router may choose another cluster than the one that is known ahead of it.
        UnsureRoute = "untouched_unsure_route",
        /// A handshake, such as a WebSocket's, whose response the filter might not get to see.
        Upgrade = "untouched_upgrade",
    }
}

labelled! {
    /// What [`Ingress`](crate::Ingress) did with a request.
    #[non_exhaustive]
    pub enum IngressOutcome {
        /// A packed token was restored.
        Packed = "rejoined_packed",
        /// A token in three headers was restored.
        Parts = "rejoined_parts",
        /// No token was compressed, and the caller made an offer.
        Offered = "untouched_offered",
        /// No token was compressed, and the caller made no offer.
        Plain = "untouched_plain",
        /// The compressed token was cut off, altered or malformed.
        Damaged = "rejected_damaged",
        /// A side header was missing or doubled.
        SideHeaders = "rejected_side_headers",
        /// The token would be longer than `max_token_bytes`.
        TooLarge = "rejected_too_large",
        /// The token was packed with a dictionary that is not held here.
        UnknownDictionary = "rejected_unknown_dictionary",
        /// The token was compressed by a later version of the format.
        UnknownVersion = "rejected_unknown_version",
        /// A kept token took the place of its name.
        Reference = "rejoined_reference",
        /// No token is kept under the name.
        UnknownName = "rejected_unknown_name",
        /// The token was packed with a learned dictionary that is not held here.
        Untaught = "rejected_untaught",
    }
}

labelled! {
    /// What is counted besides outcomes.
    #[non_exhaustive]
    pub enum Total {
        /// Characters of the credentials that a filter replaced, without their schemes.
        BytesBefore = "token_bytes_before",
        /// Characters of what it put in their place.
        BytesAfter = "token_bytes_after",
        /// [`Self::BytesBefore`] as it would be without `observe_only`.
        ObservedBefore = "observed_bytes_before",
        /// [`Self::BytesAfter`] as it would be without `observe_only`.
        ObservedAfter = "observed_bytes_after",
        /// Upstream responses with no answer to an offer or a compressed token.
        Unanswered = "responses_unanswered",
        /// Refusals of a compressed token that were made retryable.
        MadeRetryable = "responses_made_retryable",
        /// References to a token that the receiver did not hold.
        Missed = "references_missed",
        /// Tokens that the receiver was asked to keep, and kept.
        Kept = "tokens_kept",
        /// Those that it had no room for.
        NotKept = "tokens_not_kept",
        /// Tokens that went without references, since their connection was not known.
        ConnectionUnknown = "references_connection_unknown",
        /// Refusals that an application passed back from a call of its own, and that were kept
        /// from asking for a retry.
        PassedBack = "responses_passed_back",
        /// Dictionaries that the caller learned.
        Learned = "dictionaries_learned",
        /// Those that crossed to a receiver whole, which then held them.
        Taught = "dictionaries_taught",
        /// Lessons that the receiver had no room for, or whose dictionary was damaged.
        Declined = "lessons_declined",
        /// Characters of the lessons that taught them.
        LessonBytes = "lesson_bytes",
        /// Requests with a token that a learned dictionary packed.
        PackedWithLearned = "learned_used",
        /// Those whose receiver did not hold that dictionary.
        LearnedMissed = "learned_missed",
    }
}

impl From<CompressError> for EgressOutcome {
    fn from(error: CompressError) -> Self {
        match error {
            CompressError::NotJwt => Self::NotJwt,
            CompressError::Inexact => Self::Inexact,
            CompressError::NotSmaller => Self::NotSmaller,
            CompressError::TooLarge => Self::TooLarge,
        }
    }
}

impl From<RestoreError> for IngressOutcome {
    fn from(error: RestoreError) -> Self {
        use RestoreError::{Characters, Checksum, Malformed, WrongName};
        match error {
            Characters | Checksum | Malformed | WrongName => Self::Damaged,
            RestoreError::MissingHeader | RestoreError::DoubledHeader => Self::SideHeaders,
            RestoreError::TooLarge => Self::TooLarge,
            RestoreError::UnknownDictionary(_) => Self::UnknownDictionary,
            RestoreError::UnknownVersion => Self::UnknownVersion,
            RestoreError::UnknownName => Self::UnknownName,
            RestoreError::Untaught => Self::Untaught,
        }
    }
}
