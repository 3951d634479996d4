//! The jwt-split egress filter for Envoy.
