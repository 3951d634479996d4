//! Notices when tokens pack clearly worse than they did, as after a new signing key.

use crate::wire::span::Sizes;

/// Whether packing leaves over `per_mille` more of `these` tokens than of the `others`.
pub(super) fn is_worse(these: Sizes, others: Sizes, per_mille: u64) -> bool {
    let share = |sizes: Sizes| ((sizes.compressed as u64) << 20) / sizes.whole.max(1) as u64;
    share(these) * 1000 > share(others) * (1000 + per_mille)
}

#[derive(Default)]
pub(super) struct Fit {
    /// Those of the samples, when the dictionary was last judged. `None` while it is being judged.
    usual: Option<Sizes>,
    recent: Sizes,
    recent_tokens: u32,
    pub(super) has_slipped: bool,
}

impl Fit {
    pub(super) fn new(usual: Sizes) -> Self {
        Self { usual: Some(usual), ..Self::default() }
    }

    pub(super) fn add(&mut self, token: Sizes) {
        self.recent += token;
        self.recent_tokens += 1;
        if self.recent_tokens == WINDOW {
            let has_slipped = self.usual.is_some_and(|it| is_worse(self.recent, it, CLEARLY_WORSE));
            *self = Self { has_slipped, usual: self.usual, ..Self::default() };
        }
    }
}

const WINDOW: u32 = 96;
/// Per mille. A new key id costs a common token about twice this.
const CLEARLY_WORSE: u64 = 40;
