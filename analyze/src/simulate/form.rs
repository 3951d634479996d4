//! The ways to send a token.

use jwt_split_core::{Config, Format};
use serde::Serialize;

/// Simplest first.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Form {
    Plain,
    Parts,
    Packed,
    Trained,
    /// On top of `Trained`, or of `Packed` where there is no dictionary.
    References,
}

impl Form {
    pub(crate) const ALL: [Self; 5] =
        [Self::Plain, Self::Parts, Self::Packed, Self::Trained, Self::References];

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Parts => "parts",
            Self::Packed => "packed",
            Self::Trained => "packed, trained",
            Self::References => "with references",
        }
    }

    /// The filters' configuration for it, if it needs the filters.
    pub(crate) fn configure(self, config: &Config) -> Option<Config> {
        let mut config = config.clone();
        match self {
            Self::Plain => return None,
            Self::Parts => (config.format, config.dictionaries) = (Format::Parts, Vec::new()),
            Self::Packed => config.dictionaries.clear(),
            Self::Trained => {}
            Self::References => config.references = true,
        }
        Some(config)
    }
}
