//! What the core's fuzz targets share with its tests.

#[path = "../../../core/tests/core/collage.rs"]
pub mod collage;
#[path = "../../../core/tests/core/forge.rs"]
pub mod forge;
#[path = "../../../core/tests/core/network.rs"]
pub mod network;
#[path = "../../../core/tests/core/pod.rs"]
pub mod pod;
#[path = "../../../core/tests/core/proxy.rs"]
pub mod proxy;
#[path = "../../../core/tests/core/samples.rs"]
pub mod samples;
