//! Finds signed JWTs anywhere in header values, in one pass.

use alloc::{string::String, vec::Vec};
use core::iter;

use super::{AUTHORIZATION, Header, Location, PACKED};
use crate::jws::{Segments, starts_object};

pub(crate) const COOKIE: &str = "cookie";
pub(crate) const EVERY_HEADER: &str = "*";

/// The headers that are searched.
pub(crate) enum Search {
    Off,
    Named(Vec<String>),
    All,
}

/// A token, and where it is.
#[derive(Clone, Copy)]
pub(crate) struct Embedded<'a> {
    /// The header's position in the request.
    pub(crate) header: usize,
    pub(crate) start: usize,
    pub(crate) token: &'a [u8],
}

impl Search {
    /// Leaves in `headers` the names of those whose whole value may be a token.
    pub(crate) fn take_from(headers: &mut Vec<String>) -> Self {
        let has = |headers: &[String], wanted| headers.iter().any(|name| name == wanted);
        if !has(headers, EVERY_HEADER) {
            return if has(headers, COOKIE) { Self::Named(headers.clone()) } else { Self::Off };
        }
        headers.retain(|name| name != EVERY_HEADER);
        if !has(headers, AUTHORIZATION) {
            headers.push(AUTHORIZATION.into());
        }
        Self::All
    }

    pub(crate) fn is_on(&self) -> bool {
        !matches!(self, Self::Off)
    }

    /// None if the only one is all of `authorization`, which has smaller forms of its own.
    pub(crate) fn find<'a>(&self, request: &[Header<'a>]) -> Vec<Embedded<'a>> {
        if !self.is_on() {
            return Vec::new();
        }
        let search = |in_authorization: bool| {
            let headers = request.iter().enumerate().filter(move |(_, (name, _))| {
                (*name == AUTHORIZATION.as_bytes()) == in_authorization && self.includes(name)
            });
            headers.flat_map(|(header, &(name, value))| {
                let found = tokens_in(value).filter(move |(_, token)| may_stand_in(name, token));
                found.map(move |(start, token)| Embedded { header, start, token })
            })
        };
        let elsewhere: Vec<_> = search(false).take(MAX_PLACES).collect();
        let mut credentials = Location::in_authorization(request);
        let is_usual = credentials.next().is_none_or(|it| Segments::parse(it.text()).is_ok());
        if elsewhere.is_empty() && is_usual && credentials.next().is_none() {
            return elsewhere;
        }
        // The credential comes first, so that no look-alikes can crowd it out.
        search(true).chain(elsewhere).take(MAX_PLACES).collect()
    }

    fn includes(&self, name: &[u8]) -> bool {
        match self {
            Self::Off => false,
            Self::Named(names) => names.iter().any(|other| other.as_bytes() == name),
            Self::All => may_hold_markers(name),
        }
    }
}

pub(super) fn may_hold_markers(name: &[u8]) -> bool {
    !name.starts_with(b":") && name != PACKED.as_bytes()
}

/// A token's padding could end a cookie's name, and so make another cookie of it.
pub(super) fn may_stand_in(header: &[u8], token: &[u8]) -> bool {
    header != COOKIE.as_bytes() || !token.contains(&b'=')
}

/// The signed JWTs that the filters find in a header's value, each with its start.
pub fn tokens_in(value: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    // A dot ends a segment, so no byte is read more than a few times.
    let searched = if value.len() < SHORTEST_TOKEN { &[] } else { value };
    let (mut dots, mut taken) = (memchr::memchr_iter(b'.', searched), 0);
    iter::from_fn(move || {
        dots.find_map(|dot| {
            let rest = value.get(dot + 1..).filter(|rest| starts_object(rest))?;
            let start = taken + header_start(value.get(taken..dot)?)?;
            let signature = rest.get(segment_len(rest)..)?.strip_prefix(b".")?;
            let signature_len = Some(segment_len(signature)).filter(|&len| len > 0)?;
            let end = value.len() - signature.len() + signature_len;
            let token = value.get(start..end).filter(|token| token.len() >= SHORTEST_TOKEN)?;
            taken = end;
            Some((start, token))
        })
    })
}

/// Where the JOSE header that ends `text` starts.
fn header_start(text: &[u8]) -> Option<usize> {
    let unpadded = text.strip_suffix(b"==").or_else(|| text.strip_suffix(b"=")).unwrap_or(text);
    let start = match unpadded.iter().rposition(|&byte| !is_base64url(byte)) {
        // The digits of an escape, as in `Bearer%20`.
        Some(percent) if unpadded.get(percent) == Some(&b'%') => percent + 3,
        other => other.map_or(0, |before| before + 1),
    };
    starts_object(unpadded.get(start..)?).then_some(start)
}

/// With its padding, if it has just what it needs.
fn segment_len(text: &[u8]) -> usize {
    let len = text.iter().take_while(|&&byte| is_base64url(byte)).count();
    let padding = text.get(len..len.next_multiple_of(4)).filter(|it| it.iter().all(|&b| b == b'='));
    len + padding.map_or(0, <[u8]>::len)
}

fn is_base64url(byte: u8) -> bool {
    #[expect(clippy::indexing_slicing, reason = "evaluated by the compiler")]
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
            byte += 1;
        }
        table
    };
    TABLE.get(usize::from(byte)) == Some(&true)
}

/// No shorter one repays its name.
const SHORTEST_TOKEN: usize = 96;
const MAX_PLACES: usize = 32;
