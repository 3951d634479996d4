//! The recommended install on a gateway.

mod late_readers;
mod outsiders;
