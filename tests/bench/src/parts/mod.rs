//! One module for each question that the benchmarks answer.

pub(crate) mod codec;
pub(crate) mod hostile;
pub(crate) mod instructions;
pub(crate) mod issuers;
pub(crate) mod latency;
pub(crate) mod layers;
pub(crate) mod learning;
pub(crate) mod mesh;
pub(crate) mod release;
pub(crate) mod reuse;
pub(crate) mod secured;
pub(crate) mod tenants;
pub(crate) mod tshark;
