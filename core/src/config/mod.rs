//! The configuration of both filters.

mod keys;
mod read;
mod scope;
mod setting;

pub use self::setting::{Format, Index};
pub use self::{keys::Config, read::ConfigError};
