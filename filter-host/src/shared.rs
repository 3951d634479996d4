//! Envoy's shared data, which belongs to the process.

use jwt_split_core::SharedData;
use proxy_wasm::hostcalls;

pub struct Shared;

impl SharedData for Shared {
    fn get(&self, key: &str) -> (Vec<u8>, u32) {
        let (value, version) = hostcalls::get_shared_data(key).unwrap_or_default();
        (value.unwrap_or_default(), version.unwrap_or(NO_VERSION))
    }

    fn set(&self, key: &str, value: &[u8], version: u32) -> bool {
        hostcalls::set_shared_data(key, Some(value), Some(version)).is_ok()
    }
}

/// Envoy takes any version for a new key, and takes 0 as leave to overwrite.
const NO_VERSION: u32 = u32::MAX;
