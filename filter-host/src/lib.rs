//! Host calls and metrics shared by the two proxy-wasm filters.
