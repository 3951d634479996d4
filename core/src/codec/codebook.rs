//! The tables that steps are coded with.

use alloc::vec::Vec;

use super::{
    context::{Context, ContextId},
    phrases::Phrases,
};

pub(crate) struct Codebook {
    pub(crate) phrases: Phrases,
    pub(crate) general: Context,
    /// From [`ContextId::START`] on.
    pub(crate) trained: Vec<Context>,
}

impl Codebook {
    #[inline]
    pub(super) fn context(&self, id: ContextId) -> &Context {
        self.trained.get(usize::from(id.0).wrapping_sub(1)).unwrap_or(&self.general)
    }
}
