//! A context: the steps expected inside one claim, each with a prefix code.

use alloc::{vec, vec::Vec};

use super::{
    bits::{BitReader, BitWriter, index_width},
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
    entries: Vec<Entry>,
    /// For each value of the next `prefix_width` bits, the first entry whose code could follow.
    by_prefix: Vec<u16>,
    prefix_width: u32,
    /// A hash table of positions in `entries`, plus one. It is at most half full.
    by_choice: Vec<u16>,
}

#[derive(Clone, Copy)]
struct Entry {
    choice: Choice,
    /// The code, padded with zeros to [`LONGEST_CODE`] bits.
    code: u16,
    length: u8,
}

pub(crate) const LONGEST_CODE: u8 = 16;
pub(crate) const MAX_CHOICES: usize = 1 << 15;

impl Context {
    /// Hands out codes in counting order. `None` unless lengths never fall, the codes fit, no
    /// choice has two, and every kind of step can be written.
    pub(crate) fn new(lengths: &[(u8, Choice)]) -> Option<Self> {
        if lengths.len() > MAX_CHOICES || !lengths.is_sorted_by_key(|&(length, _)| length) {
            return None;
        }
        let mut context =
            Self { by_choice: vec![0; lengths.len().next_power_of_two() * 2], ..Self::empty() };
        let mut next_code = 0u32;
        for &(length, choice) in lengths {
            let slot = context.find(choice).err()?;
            context.entries.push(Entry { choice, code: next_code.try_into().ok()?, length });
            *context.by_choice.get_mut(slot)? = context.entries.len() as u16;
            next_code += 1 << LONGEST_CODE.checked_sub(length)?;
        }

        context.prefix_width = (index_width(lengths.len()) + 2).min(LONGEST_CODE.into());
        let first_entry = |prefix: u32| {
            let window = prefix << (u32::from(LONGEST_CODE) - context.prefix_width);
            context
                .entries
                .partition_point(|entry| u32::from(entry.code) <= window)
                .saturating_sub(1) as u16
        };
        context.by_prefix = (0..1 << context.prefix_width).map(first_entry).collect();

        let [escape, kinds @ ..] = Kind::ALL.map(|kind| context.find(Choice::Open(kind)).is_ok());
        (escape || !kinds.contains(&false)).then_some(context)
    }

    pub(crate) fn empty() -> Self {
        Self { entries: Vec::new(), by_prefix: Vec::new(), prefix_width: 1, by_choice: vec![0] }
    }

    /// Writes the code for `choice`, if there is one.
    #[inline]
    pub(crate) fn write(&self, choice: Choice, bits: &mut BitWriter) -> bool {
        let Ok(&Entry { code, length, .. }) = self.find(choice) else { return false };
        bits.put(u32::from(code) >> (LONGEST_CODE - length), length.into());
        true
    }

    #[inline]
    pub(crate) fn read(&self, bits: &mut BitReader<'_>) -> Option<Choice> {
        let window = bits.peek();
        let first = *self.by_prefix.get((window >> (64 - self.prefix_width)) as usize)?;
        let window = (window >> (64 - LONGEST_CODE)) as u16;
        // Nearly always the first: only the rarest codes are longer than the prefix.
        let entry =
            self.entries.get(first.into()..)?.iter().find(|entry| {
                u32::from(entry.code ^ window) >> (LONGEST_CODE - entry.length) == 0
            })?;
        bits.skip(entry.length.into());
        Some(entry.choice)
    }

    /// The entry for `choice`, or else the free slot of `by_choice` where it would go.
    #[inline]
    fn find(&self, choice: Choice) -> Result<&Entry, usize> {
        let key = match choice {
            Choice::Open(kind) => kind as u32,
            Choice::Exact(Step { kind, argument }) => argument ^ (kind as u32) << 27,
        };
        // Fibonacci hashing, under which consecutive phrases seldom collide.
        let hash = u64::from(key.wrapping_mul(0x9e37_79b1));
        let mut slot = ((hash * self.by_choice.len() as u64) >> 32) as usize;
        loop {
            slot &= self.by_choice.len() - 1;
            let position = self.by_choice.get(slot).and_then(|position| position.checked_sub(1));
            match position.and_then(|position| self.entries.get(usize::from(position))) {
                Some(entry) if entry.choice == choice => return Ok(entry),
                Some(_) => slot += 1,
                None => return Err(slot),
            }
        }
    }
}
