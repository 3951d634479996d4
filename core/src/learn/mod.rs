//! A caller learns dictionaries from its own traffic, in bounded memory and time.
//!
//! The receiver does not, since it would then hand what it knows of other callers' users to anyone.

mod fit;
mod learner;
mod round;
mod topic;
mod training;

pub use self::learner::Learner;
pub use self::training::{Trained, Training};
pub(crate) use self::{round::Unsigned, topic::Origin, topic::TopicId};
