//! A context: the steps expected inside one claim, each with a prefix code.

use alloc::{collections::BinaryHeap, vec, vec::Vec};

use super::bits::{BitReader, BitWriter, index_width};
use super::step::{Kind, Step};
use super::{heap_bytes, work};

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct ContextId(pub(crate) u16);

impl ContextId {
    /// The built-in context, which has a code for every kind of step.
    pub(crate) const GENERAL: Self = Self(0);
    /// Where a trained dictionary starts each text.
    pub(crate) const START: Self = Self(1);
}

/// What one code stands for.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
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
    /// The codes of open choices, by kind.
    open: [Option<Code>; Kind::ALL.len()],
    /// A hash table of the positions of exact choices in `entries`, plus one. It is at most half
    /// full, and leaves out a choice that finds no room in [`MAX_PROBES`] slots.
    exact: Vec<u16>,
}

#[derive(Clone, Copy)]
struct Entry {
    choice: Choice,
    code: Code,
}

#[derive(Clone, Copy)]
struct Code {
    /// Padded with zeros to [`LONGEST_CODE`] bits.
    bits: u16,
    length: u8,
}

pub(crate) const LONGEST_CODE: u8 = 16;
pub(crate) const MAX_CHOICES: usize = 1 << 15;
/// Steps can be chosen to collide. One that is left out is still written, as an open choice.
const MAX_PROBES: usize = 16;

impl Context {
    /// Hands out codes in counting order. `None` unless lengths never fall, the codes fit, no
    /// choice has two, and every kind of step can be written.
    pub(crate) fn new(lengths: &[(u8, Choice)]) -> Option<Self> {
        // `sort_unstable` would add 15 KB to each Wasm module.
        let choices = BinaryHeap::from_iter(lengths.iter().map(|it| it.1)).into_sorted_vec();
        if lengths.len() > MAX_CHOICES
            || !lengths.is_sorted_by_key(|&(length, _)| length)
            || !choices.is_sorted_by(|a, b| a != b)
        {
            return None;
        }
        let mut context =
            Self { exact: vec![0; lengths.len().next_power_of_two() * 2], ..Self::empty() };
        context.entries.reserve_exact(lengths.len());
        let mut next_code = 0u32;
        for &(length, choice) in lengths {
            let code = Code { bits: next_code.try_into().ok()?, length };
            context.entries.push(Entry { choice, code });
            match choice {
                Choice::Open(kind) => *context.open.get_mut(kind as usize)? = Some(code),
                Choice::Exact(step) => {
                    let free =
                        context.slots(step).find(|&slot| context.exact.get(slot) == Some(&0));
                    if let Some(slot) = free {
                        *context.exact.get_mut(slot)? = context.entries.len() as u16;
                    }
                }
            }
            next_code += 1 << LONGEST_CODE.checked_sub(length)?;
        }

        context.prefix_width = (index_width(lengths.len()) + 2).min(LONGEST_CODE.into());
        let first_entry = |prefix: u32| {
            let window = prefix << (u32::from(LONGEST_CODE) - context.prefix_width);
            context.last_entry_up_to(window as u16) as u16
        };
        context.by_prefix = (0..1 << context.prefix_width).map(first_entry).collect();

        let [escape, kinds @ ..] = context.open.map(|code| code.is_some());
        (escape || !kinds.contains(&false)).then_some(context)
    }

    pub(crate) fn empty() -> Self {
        Self {
            entries: Vec::new(),
            by_prefix: Vec::new(),
            prefix_width: 1,
            open: [None; Kind::ALL.len()],
            exact: vec![0],
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.entries) + heap_bytes(&self.by_prefix) + heap_bytes(&self.exact)
    }

    /// Writes the code for `choice`, if there is one.
    #[inline(always)]
    pub(crate) fn write(&self, choice: Choice, bits: &mut BitWriter) -> bool {
        let code = match choice {
            Choice::Open(kind) => self.open.get(kind as usize).copied().flatten(),
            Choice::Exact(step) => self.exact_code(step),
        };
        let Some(code) = code else { return false };
        bits.put(u32::from(code.bits) >> (LONGEST_CODE - code.length), code.length.into());
        true
    }

    #[inline(always)]
    pub(crate) fn read(&self, bits: &mut BitReader<'_>) -> Option<Choice> {
        let window = bits.peek();
        let first = *self.by_prefix.get((window >> (64 - self.prefix_width)) as usize)?;
        let window = (window >> (64 - LONGEST_CODE)) as u16;
        let matching = |position: usize| {
            self.entries.get(position).filter(|Entry { code, .. }| {
                u32::from(code.bits ^ window) >> (LONGEST_CODE - code.length) == 0
            })
        };
        // Only the rarest codes are longer than the prefix.
        let entry = matching(first.into()).or_else(|| matching(self.last_entry_up_to(window)))?;
        bits.skip(entry.code.length.into());
        Some(entry.choice)
    }

    #[cold]
    fn last_entry_up_to(&self, window: u16) -> usize {
        self.entries.partition_point(|entry| entry.code.bits <= window).saturating_sub(1)
    }

    #[inline(always)]
    fn exact_code(&self, step: Step) -> Option<Code> {
        for slot in self.slots(step) {
            work::count(1);
            let entry = self.entries.get(usize::from(*self.exact.get(slot)?).wrapping_sub(1))?;
            if entry.choice == Choice::Exact(step) {
                return Some(entry.code);
            }
        }
        None
    }

    /// The slots of `exact` where `step` may be.
    #[inline(always)]
    fn slots(&self, Step { kind, argument }: Step) -> impl Iterator<Item = usize> + use<> {
        // Fibonacci hashing, under which consecutive phrases seldom collide.
        let hash = u64::from((argument ^ (kind as u32) << 27).wrapping_mul(0x9e37_79b1));
        let len = self.exact.len();
        let first = ((hash * len as u64) >> 32) as usize;
        (0..MAX_PROBES).map(move |probe| (first + probe) & (len - 1))
    }
}
