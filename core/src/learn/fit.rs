//! Notices when tokens pack clearly worse than they did, as after a new signing key.

/// The bytes of some tokens, whole and packed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sizes {
    pub(crate) whole: u64,
    pub(crate) packed: u64,
}

impl Sizes {
    pub(super) fn plus(self, other: Self) -> Self {
        Self { whole: self.whole + other.whole, packed: self.packed + other.packed }
    }

    /// Whether packing leaves over `per_mille` more of these tokens than of the others.
    pub(super) fn is_worse_than(self, other: Self, per_mille: u64) -> bool {
        let share = |sizes: Self| (sizes.packed << 20) / sizes.whole.max(1);
        share(self) * 1000 > share(other) * (1000 + per_mille)
    }
}

#[derive(Default)]
pub(super) struct Fit {
    /// Those of the samples, when the dictionary was last judged. `None` while it is being judged.
    usual: Option<Sizes>,
    recent: Sizes,
    recent_tokens: u32,
    has_slipped: bool,
}

impl Fit {
    pub(super) fn new(usual: Sizes) -> Self {
        Self { usual: Some(usual), ..Self::default() }
    }

    pub(super) fn add(&mut self, token: Sizes) {
        self.recent = self.recent.plus(token);
        self.recent_tokens += 1;
        if self.recent_tokens == WINDOW {
            let has_slipped =
                self.usual.is_some_and(|it| self.recent.is_worse_than(it, CLEARLY_WORSE));
            *self = Self { has_slipped, usual: self.usual, ..Self::default() };
        }
    }

    pub(super) fn has_slipped(&self) -> bool {
        self.has_slipped
    }
}

const WINDOW: u32 = 96;
/// Per mille. A new key id costs a common token about twice this.
const CLEARLY_WORSE: u64 = 40;
