//! What to tell the user. The [`report`] holds the figures, the [`verdict`] and its [`commands`],
//! and is shown as [`text`], as JSON or as a [`page`].

mod chart;
mod commands;
mod figures;
pub(crate) mod page;
pub(crate) mod report;
mod sections;
mod text;
mod verdict;
