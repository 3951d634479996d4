//! The part of every dictionary that is frozen with `split1`. It holds public things only.

use alloc::vec::Vec;

use crate::codec::codebook::Codebook;
use crate::codec::context::{Choice, Context, ContextId};
use crate::codec::phrases::Phrase;
use crate::codec::step::Kind;

/// One a line, numbered from 0, with `~` for the byte between a token's header and its payload.
const PHRASES: &str = include_str!("built_in.txt");

pub(crate) fn phrases() -> impl Iterator<Item = Phrase> {
    PHRASES.lines().map(|line| Phrase {
        text: line.bytes().map(|byte| if byte == b'~' { 0 } else { byte }).collect(),
        // A claim that the trained phrases do not know starts here.
        enters: line.contains("\":").then_some(ContextId::GENERAL),
    })
}

/// The built-in phrases and context, followed by a dictionary's own.
pub(crate) fn codebook_with(own_phrases: Vec<Phrase>, mut contexts: Vec<Context>) -> Codebook {
    let mut phrases = Vec::from_iter(phrases());
    let built_in_count = phrases.len();
    phrases.extend(own_phrases);
    contexts.insert(0, general_context());
    Codebook { built_in_count, phrases, contexts }
}

pub(crate) fn codebook() -> Codebook {
    codebook_with(Vec::new(), Vec::new())
}

fn general_context() -> Context {
    let lengths = [
        (1, Kind::Phrase),
        (2, Kind::Text),
        (4, Kind::Copy),
        (4, Kind::Uuid),
        (5, Kind::Time),
        (5, Kind::Base64Url),
        (6, Kind::End),
        (6, Kind::Digits),
        (7, Kind::Hex),
        (7, Kind::UpperHex),
        (7, Kind::Base64),
        (7, Kind::Bytes),
    ];
    Context::new(&lengths.map(|(length, kind)| (length, Choice::Open(kind)))).unwrap_or_default()
}
