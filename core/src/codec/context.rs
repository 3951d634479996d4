//! A context: the steps expected inside one claim, each with a prefix code.

use alloc::{collections::BinaryHeap, vec::Vec};

use super::step::{Kind, Step};

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct ContextId(pub(crate) u16);

impl ContextId {
    /// The built-in context, which has a code for every kind of step.
    pub(crate) const GENERAL: Self = Self(0);
    /// Where a trained dictionary starts each text.
    pub(crate) const START: Self = Self(1);
    /// What a phrase enters if it leaves the context as it is. It is half the size of an `Option`.
    pub(super) const SAME: Self = Self(u16::MAX);

    pub(super) fn first(has_trained_phrases: bool) -> Self {
        if has_trained_phrases { Self::START } else { Self::GENERAL }
    }

    #[inline]
    pub(super) fn or(self, current: Self) -> Self {
        core::hint::select_unpredictable(self == Self::SAME, current, self)
    }
}

/// What one code stands for.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) enum Choice {
    /// A kind of step; its argument follows in the stream.
    Open(Kind),
    /// A step, argument included.
    Exact(Step),
}

#[derive(Clone, Copy)]
pub(super) struct Code {
    /// Padded with zeros to [`LONGEST_CODE`] bits.
    pub(super) bits: u16,
    pub(super) length: u8,
}

/// Its choices, in the order of their codes.
#[derive(Default)]
pub(crate) struct Context(pub(super) Vec<(Code, Choice)>);

impl Context {
    /// Hands out codes in counting order. `None` unless lengths never fall, the codes fit, no
    /// choice has two, and every kind of step can be written.
    pub(crate) fn new(lengths: &[(u8, Choice)]) -> Option<Self> {
        // `sort_unstable` would add 15 KB to each Wasm module.
        let choices = BinaryHeap::from_iter(lengths.iter().map(|it| it.1)).into_sorted_vec();
        let has = |&kind: &Kind| choices.binary_search(&Choice::Open(kind)).is_ok();
        if lengths.len() > MAX_CHOICES
            || !lengths.is_sorted_by_key(|&(length, _)| length)
            || !choices.is_sorted_by(|a, b| a != b)
            || !has(&Kind::Escape) && !Kind::ALL.iter().skip(1).all(has)
        {
            return None;
        }
        let mut next_code = 0u32;
        let with_code = |&(length, choice): &(u8, Choice)| {
            let code = Code { bits: next_code.try_into().ok()?, length };
            next_code += 1 << LONGEST_CODE.checked_sub(length)?;
            Some((code, choice))
        };
        lengths.iter().map(with_code).collect::<Option<_>>().map(Self)
    }
}

pub(crate) const LONGEST_CODE: u8 = 16;
pub(crate) const MAX_CHOICES: usize = 1 << 15;
