//! What to tell the user. The [`report`] holds the figures and what to [`recommend`], and is shown
//! as [`text`], as JSON or as a [`page`].

mod chart;
mod figures;
mod page;
pub(crate) mod recommend;
pub(crate) mod report;
mod sections;
pub(crate) mod table;
mod text;
mod values;
