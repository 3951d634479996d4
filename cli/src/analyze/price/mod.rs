//! What each [`plan`] saves and [`costs`], in [`money`].

mod costs;
pub(super) mod money;
pub(super) mod plan;
