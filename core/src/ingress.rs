//! The receiver's decisions.

use alloc::{format, string::String, vec::Vec};

use crate::{
    Config, Dictionary, Edit, Header, IngressOutcome, JoinError, TokenBytes, answer, packed, parts,
    wire::{self, AUTHORIZATION, Credential, Marker, has, values},
};

/// Rejoins split tokens and answers offers. It keeps no state between requests.
pub struct Ingress {
    config: Config,
    dictionaries: Vec<Dictionary>,
    answer: String,
}

/// What to do with a request that arrives.
#[derive(Debug)]
#[non_exhaustive]
pub struct Inbound {
    /// The changes to its headers, or the reply to send in its place.
    pub action: Result<Vec<Edit>, Rejection>,
    /// Whether the response, a rejection too, is to carry [`Ingress::answer`].
    pub wants_answer: bool,
    /// What to count.
    pub outcome: IngressOutcome,
    /// The length of the rejoined tokens.
    pub bytes: TokenBytes,
}

/// The reply to a request whose token cannot be rebuilt.
#[derive(Debug)]
#[non_exhaustive]
pub struct Rejection {
    /// 401 (gRPC `UNAUTHENTICATED`), or 503 (`UNAVAILABLE`) if trying again may help.
    pub status: u16,
    /// The cause, for the caller.
    pub message: String,
}

impl Ingress {
    /// Uses the ingress keys of `config`.
    pub fn new(config: Config) -> Self {
        Self { dictionaries: config.all_dictionaries(), answer: answer::write(&config), config }
    }

    /// Decides on a request from all its headers.
    pub fn on_request(&self, headers: &[Header<'_>]) -> Inbound {
        let offer = values(headers, wire::OFFER).next();
        let mut rejoin = Rejoin {
            ingress: self,
            headers,
            edits: Vec::new(),
            bytes: TokenBytes::default(),
            has_marker: false,
            took_parts: false,
        };
        let result = rejoin.all_credentials();
        let Rejoin { mut edits, bytes, has_marker, took_parts, .. } = rejoin;
        let outcome = match result {
            Err(error) => error.into(),
            Ok(()) if took_parts => IngressOutcome::Parts,
            Ok(()) if has_marker => IngressOutcome::Packed,
            Ok(()) if offer.is_some() => IngressOutcome::Offered,
            Ok(()) => IngressOutcome::Plain,
        };

        // Ours go even without a marker: a route may have dropped the credential on purpose.
        // Applications use the `parts` names too, so those go only when known to be ours.
        let parts =
            wire::PARTS.into_iter().filter(|_| took_parts || offer == Some(wire::PARTS_OFFER));
        let ours = [wire::OFFER, wire::PACKED].into_iter().chain(parts);
        edits.extend(ours.filter(|name| has(headers, name)).map(Edit::remove));

        let action = result.map(|()| edits).map_err(|error| Rejection {
            status: if error.is_retryable() { 503 } else { 401 },
            message: format!("jwt-split: {error}"),
        });
        Inbound { action, wants_answer: has_marker || offer.is_some(), outcome, bytes }
    }

    /// The name and value to set on a response that has this many headers, with this many bytes
    /// of names and values. `None` if one more might pass the caller's limits.
    pub fn answer(&self, header_count: usize, header_bytes: usize) -> Option<(&'static str, &str)> {
        wire::has_room(header_count, header_bytes).then_some((wire::ANSWER, &self.answer))
    }
}

/// The work on one request.
struct Rejoin<'a> {
    ingress: &'a Ingress,
    headers: &'a [Header<'a>],
    edits: Vec<Edit>,
    bytes: TokenBytes,
    has_marker: bool,
    took_parts: bool,
}

impl<'a> Rejoin<'a> {
    fn all_credentials(&mut self) -> Result<(), JoinError> {
        let (config, headers) = (&self.ingress.config, self.headers);
        for (_, name) in config.credential_headers() {
            let marked = values(headers, name)
                .map(Credential::parse)
                .find_map(|credential| Some((credential, Marker::parse(credential.token)?)));
            if let Some((credential, marker)) = marked {
                self.has_marker = true;
                self.only(name)?;
                self.bytes.split += credential.token.len();
                self.rebuild(name, credential.scheme, &marker)?;
            }
        }
        let is_bare_parts =
            || !has(headers, AUTHORIZATION) && wire::PARTS.iter().all(|name| has(headers, name));
        // With an offer they came from an egress filter, and a route then removed the credential.
        if config.accept_bare_parts
            && is_bare_parts()
            && !has(headers, wire::PACKED)
            && !has(headers, wire::OFFER)
        {
            self.rebuild(AUTHORIZATION, b"Bearer ", &Marker::Bare)?;
        }
        Ok(())
    }

    fn rebuild(&mut self, name: &str, scheme: &[u8], marker: &Marker<'_>) -> Result<(), JoinError> {
        let Ingress { config, dictionaries, .. } = self.ingress;
        let max_len = config.max_token_bytes as usize;
        let mut value = scheme.to_vec();
        match marker {
            Marker::OtherVersion => Err(JoinError::UnknownVersion),
            Marker::Inline(data) => packed::append_token(data, dictionaries, max_len, &mut value),
            Marker::Bare if name != AUTHORIZATION => Err(JoinError::MissingHeader),
            Marker::Bare if has(self.headers, wire::PACKED) => packed::append_token(
                self.side_header(wire::PACKED)?,
                dictionaries,
                max_len,
                &mut value,
            ),
            Marker::Bare => {
                self.took_parts = true;
                let [header, payload, signature] = wire::PARTS.map(|name| self.side_header(name));
                parts::append_token([header?, payload?, signature?], max_len, &mut value)
            }
        }?;
        self.bytes.whole += value.len() - scheme.len();
        self.edits.push(Edit::set_credential(name, value));
        Ok(())
    }

    fn side_header(&mut self, name: &str) -> Result<&'a [u8], JoinError> {
        self.only(name).inspect(|value| self.bytes.split += value.len())
    }

    fn only(&self, name: &str) -> Result<&'a [u8], JoinError> {
        let mut found = values(self.headers, name);
        match (found.next(), found.next()) {
            (Some(value), None) => Ok(value),
            (Some(_), Some(_)) => Err(JoinError::DoubledHeader),
            (None, _) => Err(JoinError::MissingHeader),
        }
    }
}
