//! Turns the wire forms of one request back into tokens.

use alloc::{sync::Arc, vec::Vec};
use core::cell::OnceCell;

use super::reach::Reach;
use crate::{
    Config, Dictionary, Edit, Header, IngressOutcome, JoinError, TokenBytes,
    codec::codebook::Codebook,
    packed::{self, frame::Label},
    parts,
    wire::{self, Location, Marker, Name, Offer, has, listing, values},
};

/// What became of a request's credentials.
pub(super) struct Rejoined {
    pub(super) edits: Result<Vec<Edit>, JoinError>,
    pub(super) offer: Option<Offer>,
    pub(super) has_marker: bool,
    pub(super) bytes: TokenBytes,
    /// Whether a list can be read here.
    pub(super) may_list: bool,
    /// The tokens that its list asks to be kept.
    pub(super) listed_to_keep: Vec<(Name, Vec<u8>)>,
    /// Where a named token came from.
    pub(super) source: Option<Source>,
    /// The position of the edit whose token can be referred to, and that token's length.
    nameable: Option<(usize, usize)>,
}

/// Appends the token that is kept under a name.
pub(super) trait Resolve: FnMut(Name, &mut Vec<u8>) -> Result<(), JoinError> {}
impl<F: FnMut(Name, &mut Vec<u8>) -> Result<(), JoinError>> Resolve for F {}

type FindTaught<'a> = &'a dyn Fn(Name) -> Option<Arc<Codebook>>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Packed,
    Parts,
    Store,
}

impl Rejoined {
    pub(super) fn new(
        config: &Config,
        reach: &Reach,
        headers: &[Header<'_>],
        repeats_headers: bool,
        taught: FindTaught<'_>,
        resolve: impl Resolve,
    ) -> Self {
        let offer = Offer::find(headers);
        let rejoined = Self {
            edits: Ok(Vec::new()),
            offer,
            has_marker: false,
            bytes: TokenBytes::default(),
            may_list: reach.lists && repeats_headers,
            listed_to_keep: Vec::new(),
            source: None,
            nameable: None,
        };
        let mut work = Work { reach, headers, taught, resolve, rejoined };
        let edits = match listing::find(headers) {
            Some(list) => work.listed(list),
            None => work.all_credentials(config),
        };
        let Work { mut rejoined, .. } = work;

        // Ours go even without a marker: a route may have dropped the credential on purpose.
        // Applications use the `parts` names too, so those go only when known to be ours.
        let has_our_parts = rejoined.source == Some(Source::Parts) || offer == Some(Offer::Parts);
        let parts = wire::PARTS.into_iter().filter(|_| has_our_parts);
        let ours = [wire::OFFER, wire::PACKED].into_iter().chain(parts);
        rejoined.edits = edits.map(|mut edits| {
            edits.extend(ours.filter(|name| has(headers, name)).map(Edit::remove));
            edits
        });
        rejoined
    }

    pub(super) fn outcome(&self) -> IngressOutcome {
        match (&self.edits, self.source) {
            (Err(error), _) => (*error).into(),
            (_, Some(Source::Parts)) => IngressOutcome::Parts,
            (_, Some(Source::Store)) => IngressOutcome::Reference,
            _ if self.has_marker => IngressOutcome::Packed,
            _ if self.offer.is_some() => IngressOutcome::Offered,
            _ => IngressOutcome::Plain,
        }
    }

    /// The rebuilt token that a later request could name.
    pub(super) fn token(&self) -> Option<&[u8]> {
        let (position, len) = self.nameable?;
        let value = self.edits.as_ref().ok()?.get(position)?.value.as_deref()?;
        value.get(value.len().checked_sub(len)?..)
    }
}

pub(super) struct Work<'a, F> {
    pub(super) reach: &'a Reach,
    pub(super) headers: &'a [Header<'a>],
    taught: FindTaught<'a>,
    resolve: F,
    pub(super) rejoined: Rejoined,
}

impl<'a, F: Resolve> Work<'a, F> {
    fn all_credentials(&mut self, config: &Config) -> Result<Vec<Edit>, JoinError> {
        let headers = self.headers;
        let mut edits = Vec::new();
        for header in &self.reach.headers {
            let marked = Location::all_in(headers, header)
                .find_map(|location| Some((location, Marker::parse(location.text())?)));
            if let Some((location, marker)) = marked {
                self.rejoined.has_marker = true;
                self.only(header)?;
                self.rejoined.bytes.split += location.text().len();
                self.rebuild(location, &marker, &mut edits)?;
            }
        }
        // With an offer they came from an egress filter, and a route then removed the credential.
        let bearer = Location::NEW_BEARER;
        if config.accept_bare_parts
            && wire::PARTS.iter().all(|name| has(headers, name))
            && ![bearer.header, wire::PACKED, wire::OFFER].iter().any(|name| has(headers, name))
        {
            self.rebuild(bearer, &Marker::Bare, &mut edits)?;
        }
        Ok(edits)
    }

    fn rebuild(
        &mut self,
        location: Location<'_>,
        marker: &Marker<'_>,
        edits: &mut Vec<Edit>,
    ) -> Result<(), JoinError> {
        let (edit, len) = location.replace(|out| match marker {
            Marker::OtherVersion => Err(JoinError::UnknownVersion),
            Marker::Inline(data) => self.unpack(data, self.reach.max_token_len, out),
            _ if !location.takes_names() => Err(JoinError::MissingHeader),
            Marker::Bare => self.append_from_side_headers(out),
            Marker::Named(name) => {
                self.append_named(Name::parse(name).ok_or(JoinError::Characters)?, out)
            }
        })?;
        self.rejoined.bytes.whole += len;
        if location.takes_names() {
            self.rejoined.nameable = Some((edits.len(), len));
        }
        edits.push(edit);
        Ok(())
    }

    fn append_named(&mut self, name: Name, out: &mut Vec<u8>) -> Result<(), JoinError> {
        // An application may have headers with the `parts` names of its own.
        let has_parts = || wire::PARTS.iter().all(|name| has(self.headers, name));
        if self.rejoined.offer == Some(Offer::Parts)
            || has(self.headers, wire::PACKED)
            || has_parts()
        {
            let start = out.len();
            self.append_from_side_headers(out)?;
            let is_the_one = out.get(start..).is_some_and(|token| Name::of(token) == name);
            return if is_the_one { Ok(()) } else { Err(JoinError::WrongName) };
        }
        self.rejoined.source = Some(Source::Store);
        self.append_kept(name, out)
    }

    pub(super) fn append_kept(&mut self, name: Name, out: &mut Vec<u8>) -> Result<(), JoinError> {
        match self.rejoined.offer {
            None => (self.resolve)(name, out),
            Some(_) => Err(JoinError::UnknownName),
        }
    }

    fn append_from_side_headers(&mut self, out: &mut Vec<u8>) -> Result<(), JoinError> {
        if has(self.headers, wire::PACKED) {
            self.rejoined.source = Some(Source::Packed);
            let data = self.side_header(wire::PACKED)?;
            return self.unpack(data, self.reach.max_token_len, out);
        }
        self.rejoined.source = Some(Source::Parts);
        let [header, payload, signature] = wire::PARTS.map(|name| self.side_header(name));
        parts::append_token([header?, payload?, signature?], self.reach.max_token_len, out)
    }

    pub(super) fn unpack(
        &self,
        data: &[u8],
        max_len: usize,
        out: &mut Vec<u8>,
    ) -> Result<(), JoinError> {
        let taught = OnceCell::new();
        let find = |label| match label {
            Label::Id(id) => self.reach.shelf.get(id).map(Dictionary::codebook),
            Label::Name(name) => taught.get_or_init(|| (self.taught)(name)).as_deref(),
        };
        packed::append_token(data, find, max_len, out)
    }

    pub(super) fn side_header(&mut self, name: &str) -> Result<&'a [u8], JoinError> {
        self.only(name).inspect(|value| self.rejoined.bytes.split += value.len())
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
