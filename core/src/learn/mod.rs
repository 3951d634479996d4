//! A caller learns dictionaries from its own traffic, in bounded memory and time.
//!
//! The receiver does not, since it would then hand what it knows of other callers' users to anyone.
//!
//! Where workers have no memory in common, each has a [`Learner`], and they meet in shared data. The
//! first on the [`roster`] is the [`leader`]. All [`mail`] it their samples, and it trains and posts
//! the dictionaries on the [`board`]. Each then opens on its own [`shelf`] those that it has most use
//! for, and they take turns at the [`uploads`]. A learner that is alone does just the same.

mod advice;
mod board;
mod fit;
mod leader;
mod learner;
mod mail;
mod roster;
mod round;
mod shelf;
mod specimen;
mod topic;
mod training;
mod upload;
mod uploads;

pub use self::learner::Learner;
pub(crate) use self::topic::{Course, Origin, Pupil};
pub use self::training::{Trained, Training};
pub(crate) use self::{advice::Advice, specimen::Unsigned};
