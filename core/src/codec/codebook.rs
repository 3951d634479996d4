//! What steps are coded with. An encoder and a decoder each lay it out in their own way.

use alloc::vec::Vec;

use super::{context::Context, phrases::Phrase};

pub(crate) struct Codebook {
    /// The built-in ones come first.
    pub(crate) phrases: Vec<Phrase>,
    pub(crate) built_in_count: usize,
    /// By their ids.
    pub(crate) contexts: Vec<Context>,
}
