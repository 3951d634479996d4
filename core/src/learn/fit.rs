//! Notices when tokens pack clearly worse than they did, as after a new signing key.

use crate::wire::span::Sizes;

/// Whether packing leaves over `per_mille` more of `these` tokens than of the `others`.
pub(super) fn is_worse(these: Sizes, others: Sizes, per_mille: u64) -> bool {
    let share = |sizes: Sizes| ((sizes.compressed as u64) << 20) / sizes.whole.max(1) as u64;
    share(these) * 1000 > share(others) * (1000 + per_mille)
}

#[derive(Default)]
pub(super) struct Fit {
    /// Those of the samples, when the dictionary was last judged. `None` once it has slipped.
    usual: Option<Sizes>,
    recent: Sizes,
    recent_tokens: u32,
}

impl Fit {
    pub(super) fn new(usual: Sizes) -> Self {
        Self { usual: Some(usual), ..Self::default() }
    }

    /// Tells whether it has slipped with this token.
    pub(super) fn add(&mut self, token: Sizes) -> bool {
        self.recent += token;
        self.recent_tokens += 1;
        if self.recent_tokens < WINDOW {
            return false;
        }
        let slipped = self.usual.take_if(|usual| is_worse(self.recent, *usual, CLEARLY_WORSE));
        *self = Self { usual: self.usual, ..Self::default() };
        slipped.is_some()
    }
}

const WINDOW: u32 = 96;
/// Per mille. A new key id costs a common token about twice this.
const CLEARLY_WORSE: u64 = 40;
