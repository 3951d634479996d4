//! The tables that steps are coded with.

use alloc::vec::Vec;

use super::context::{Context, ContextId};
use super::heap_bytes;
use super::phrases::Phrases;

pub(crate) struct Codebook {
    pub(crate) phrases: Phrases,
    pub(crate) general: Context,
    /// From [`ContextId::START`] on.
    pub(crate) trained: Vec<Context>,
}

impl Codebook {
    pub(crate) fn heap_bytes(&self) -> usize {
        let contexts = self.trained.iter().chain([&self.general]).map(Context::heap_bytes);
        self.phrases.heap_bytes() + heap_bytes(&self.trained) + contexts.sum::<usize>()
    }

    #[inline]
    pub(super) fn context(&self, id: ContextId) -> &Context {
        self.trained.get(usize::from(id.0).wrapping_sub(1)).unwrap_or(&self.general)
    }
}
