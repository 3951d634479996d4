//! What the core's fuzz targets share with its tests.

#[path = "../../../core/tests/core/forge.rs"]
pub mod forge;
#[path = "../../../core/tests/core/samples.rs"]
pub mod samples;
