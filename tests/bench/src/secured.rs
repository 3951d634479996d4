//! One hop as Istio secures it: with mutual TLS, and a receiver that verifies RS256.

use anyhow::Result;
use jwt_split_harness::{Algorithm, Hop, Issuer};
use jwt_split_tests::{istio, provider::Provider, tls::Authority};

use crate::crowd::Crowd;

pub(crate) struct Secured {
    issuer: Issuer,
    authority: Authority,
    /// Keycloak's, of 1.7 KB.
    tokens: Vec<String>,
}

impl Secured {
    pub(crate) fn new() -> Result<Self> {
        let issuer = Issuer::new(Algorithm::RS256)?;
        let tokens = (0..USERS).map(|user| issuer.mint(&Provider::Keycloak.claims(user)));
        let tokens = tokens.collect::<Result<_>>()?;
        Ok(Self { issuer, authority: Authority::new()?, tokens })
    }

    pub(crate) fn hop(&self, mut hop: Hop) -> Result<Hop> {
        self.authority.secure(("frontend", &mut hop.egress), ("cart", &mut hop.ingress))?;
        hop.ingress.filters.push(istio::jwt_authn(&Issuer::jwks([&self.issuer])));
        Ok(hop)
    }

    pub(crate) fn crowd(&self) -> Crowd {
        Crowd::keeping(&self.tokens)
    }
}

/// So many that a token seldom returns while the egress filter remembers it.
const USERS: u64 = 3000;
