//! The jwt-split ingress filter for Envoy.
