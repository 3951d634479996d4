//! One filter's configuration, and where it was found.

use jwt_split_core::Config;

pub(super) struct Plugin {
    /// How messages call it.
    pub(super) place: String,
    pub(super) role: Option<Role>,
    pub(super) config: Result<Config, String>,
    pub(super) warnings: Vec<&'static str>,
}

impl Plugin {
    pub(super) fn parse(place: String, role: Option<Role>, json: &str) -> Self {
        let config = Config::from_json(json.as_bytes()).map_err(|error| error.to_string());
        Self { place, role, config, warnings: Vec::new() }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Egress,
    Ingress,
}

impl Role {
    /// The role that the last part of a path, URL or name mentions last. What comes earlier may be
    /// about something else, as in `ingress-gateway-jwt-split-egress`.
    pub(super) fn named_by(name: &str) -> Option<Self> {
        let name = name.rsplit('/').next()?.to_ascii_lowercase();
        match (name.rfind("egress"), name.rfind("ingress")) {
            (None, None) => None,
            (egress, ingress) => Some(if egress > ingress { Self::Egress } else { Self::Ingress }),
        }
    }

    /// How the schema's description of a key starts if only this filter reads it.
    pub(super) fn description_prefix(self) -> &'static str {
        match self {
            Self::Egress => "Egress:",
            Self::Ingress => "Ingress:",
        }
    }
}
