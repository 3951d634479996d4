//! A token is a range in a header's value, and so is the marker that takes its place.

use core::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::header::Header;

#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    /// The header's position in the request.
    pub(crate) header: usize,
    pub(crate) name: &'a [u8],
    pub(crate) start: usize,
    pub(crate) text: &'a [u8],
}

/// The bytes of some tokens.
#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Sizes {
    pub(crate) whole: usize,
    pub(crate) compressed: usize,
}

impl<'a> Span<'a> {
    /// The whole value of each header.
    pub(crate) fn values(request: &[Header<'a>]) -> impl Iterator<Item = Self> {
        let headers = request.iter().enumerate();
        headers.map(|(header, &(name, text))| Self { header, name, start: 0, text })
    }

    /// The value of each header called `name`, less its scheme.
    pub(crate) fn credentials(request: &[Header<'a>], name: &str) -> impl Iterator<Item = Self> {
        Self::values(request).filter(move |value| value.is_in(name)).map(Self::without_scheme)
    }

    pub(crate) fn without_scheme(self) -> Self {
        let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'-';
        let word = self.text.iter().take(LONGEST_SCHEME).take_while(is_in_word).count();
        let spaces = self.text.iter().skip(word).take_while(|&&byte| byte == b' ').count();
        match self.text.get(word + spaces..) {
            Some(text) if spaces > 0 => Self { start: self.start + word + spaces, text, ..self },
            _ => self,
        }
    }

    pub(crate) fn is_in(&self, header: &str) -> bool {
        self.name == header.as_bytes()
    }

    pub(crate) fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

impl AddAssign for Sizes {
    fn add_assign(&mut self, other: Self) {
        self.whole += other.whole;
        self.compressed += other.compressed;
    }
}

const LONGEST_SCHEME: usize = 32;
