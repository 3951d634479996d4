//! The ways to send a token.

use jwt_split_core::{Config, Format};
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Form {
    Plain,
    Parts,
    Packed,
    Trained,
    /// On top of `Trained`, or of `Packed` where there is no dictionary.
    References,
    /// The recommended install.
    Learned,
    /// The same, with references and endpoints chosen by a hash of the token.
    LearnedReferences,
    /// No filter, but HTTP/2 with oghttp2 and a large table.
    Tuned,
    /// The same, with endpoints chosen by a hash of the token.
    TunedHashed,
}

impl Form {
    pub(crate) const ALL: [Self; 9] = [
        Self::Plain,
        Self::Parts,
        Self::Packed,
        Self::Trained,
        Self::References,
        Self::Learned,
        Self::LearnedReferences,
        Self::Tuned,
        Self::TunedHashed,
    ];

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Plain => "whole token",
            Self::Parts => "parts",
            Self::Packed => "built-in dictionary",
            Self::Trained => "trained dictionary",
            Self::References => "the above + references",
            Self::Learned => "learned dictionary",
            Self::LearnedReferences => "learned + hash + references",
            Self::Tuned => "tuned Envoy",
            Self::TunedHashed => "tuned Envoy + hash",
        }
    }

    pub(crate) fn learns(self) -> bool {
        matches!(self, Self::Learned | Self::LearnedReferences)
    }

    pub(crate) fn is_tuned(self) -> bool {
        matches!(self, Self::Tuned | Self::TunedHashed)
    }

    pub(crate) fn is_hashed(self) -> bool {
        matches!(self, Self::LearnedReferences | Self::TunedHashed)
    }

    /// The filters' configuration for it, if it needs the filters. `config` has the dictionaries
    /// and `headers` of the forms that are set up by hand.
    pub(crate) fn configure(self, config: &Config) -> Option<Config> {
        let mut config = config.clone();
        config.learn = false;
        match self {
            Self::Plain | Self::Tuned | Self::TunedHashed => return None,
            Self::Parts => (config.format, config.dictionaries) = (Format::Parts, Vec::new()),
            Self::Packed => config.dictionaries.clear(),
            Self::Trained => {}
            Self::References => config.references = true,
            Self::Learned | Self::LearnedReferences => {
                config = Config::default();
                config.references = self == Self::LearnedReferences;
            }
        }
        Some(config)
    }
}
