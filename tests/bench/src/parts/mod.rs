//! One module for each question that the benchmarks answer.

pub(crate) mod anywhere;
pub(crate) mod bytes;
pub(crate) mod capacity;
pub(crate) mod codec;
pub(crate) mod cpu;
pub(crate) mod hostile;
pub(crate) mod instructions;
pub(crate) mod issuers;
pub(crate) mod latency;
pub(crate) mod layers;
pub(crate) mod learning;
pub(crate) mod learning_cost;
pub(crate) mod memory;
pub(crate) mod mesh;
pub(crate) mod negotiation;
pub(crate) mod release;
pub(crate) mod reuse;
pub(crate) mod secured;
pub(crate) mod tenants;
pub(crate) mod tshark;
pub(crate) mod verification;
