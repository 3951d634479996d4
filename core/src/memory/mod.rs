//! What a receiver holds for its callers, through any change of its configuration.

mod archive;
mod log;
mod store;
mod taught;

pub(crate) use self::taught::Arrival;
pub use self::{store::Store, taught::Taught};
