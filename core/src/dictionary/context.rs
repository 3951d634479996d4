//! A context: the steps expected inside one claim, each with a prefix code.

use alloc::vec::Vec;

use crate::packed::{
    bits::{BitReader, BitWriter},
    step::{Kind, Step},
};

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct ContextId(pub(crate) u16);

impl ContextId {
    /// The built-in context, which has a code for every kind of step.
    pub(crate) const GENERAL: Self = Self(0);
    /// Where a trained dictionary starts each text.
    pub(crate) const START: Self = Self(1);
}

/// What one code stands for.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Choice {
    /// A kind of step; its argument follows in the stream.
    Open(Kind),
    /// A step, argument included.
    Exact(Step),
}

pub(crate) struct Context {
    /// In the order of their codes.
    choices: Vec<Choice>,
    /// How many codes there are of each length, from 1.
    counts: [u32; LONGEST_CODE as usize],
    open: [Option<Code>; Kind::ALL.len()],
    /// Sorted.
    exact: Vec<(Step, Code)>,
}

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
struct Code {
    value: u16,
    length: u8,
}

pub(crate) const LONGEST_CODE: u8 = 16;

impl Context {
    /// Hands out codes in counting order. `None` unless lengths never fall, the codes fit, and
    /// every kind of step can be written.
    pub(crate) fn new(lengths: &[(u8, Choice)]) -> Option<Self> {
        let mut context = Self::empty();
        let (mut next, mut previous_length) = (0u32, 1);
        for &(length, choice) in lengths {
            *context.counts.get_mut(usize::from(length).checked_sub(1)?)? += 1;
            next <<= length.checked_sub(previous_length)?;
            if next >> length != 0 {
                return None;
            }
            let code = Code { value: next as u16, length };
            match choice {
                Choice::Open(kind) => *context.open.get_mut(kind as usize)? = Some(code),
                Choice::Exact(step) => context.exact.push((step, code)),
            }
            context.choices.push(choice);
            (next, previous_length) = (next + 1, length);
        }
        context.exact.sort_unstable();
        let [escape, kinds @ ..] = context.open;
        (escape.is_some() || kinds.iter().all(Option::is_some)).then_some(context)
    }

    pub(super) fn empty() -> Self {
        Self {
            choices: Vec::new(),
            counts: Default::default(),
            open: Default::default(),
            exact: Vec::new(),
        }
    }

    /// Writes the code for this very step, if there is one.
    #[inline]
    pub(crate) fn write_exact(&self, step: Step, bits: &mut BitWriter) -> bool {
        let found = self.exact.binary_search_by_key(&step, |&(step, _)| step).ok();
        found.and_then(|index| self.exact.get(index)).map(|(_, code)| code.write(bits)).is_some()
    }

    /// Writes the code for this kind of step, if there is one.
    #[inline]
    pub(crate) fn write_open(&self, kind: Kind, bits: &mut BitWriter) -> bool {
        self.open.get(kind as usize).copied().flatten().map(|code| code.write(bits)).is_some()
    }

    #[inline]
    pub(crate) fn read(&self, bits: &mut BitReader<'_>) -> Option<Choice> {
        let window = (bits.peek() >> 32) as u32;
        let (mut first_code, mut first_index) = (0, 0);
        for (length, &count) in (1..).zip(&self.counts) {
            let offset = (window >> (32 - length)) - first_code;
            if offset < count {
                bits.skip(length);
                return self.choices.get((first_index + offset) as usize).copied();
            }
            first_code = (first_code + count) << 1;
            first_index += count;
        }
        None
    }
}

impl Code {
    #[inline]
    fn write(self, bits: &mut BitWriter) {
        bits.put(self.value.into(), self.length.into());
    }
}
