//! Real Envoys, gRPC services and a byte tap for the demo, tests and benchmarks.
