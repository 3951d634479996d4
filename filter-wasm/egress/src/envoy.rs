//! Answers the core's questions about the current request with host calls.

use std::time::{Duration, UNIX_EPOCH};

use jwt_split_core::{Response, Route};
use proxy_wasm::{hostcalls, types::MapType};

pub(crate) struct Envoy;

impl Route for Envoy {
    fn cluster(&self) -> Option<Vec<u8>> {
        property("xds", "cluster_name")
    }

    fn now(&self) -> Duration {
        let now = hostcalls::get_current_time().unwrap_or(UNIX_EPOCH);
        now.duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

impl Response for Envoy {
    fn header(&self, name: &str) -> Option<Vec<u8>> {
        hostcalls::get_map_value_bytes(MapType::HttpResponseHeaders, name).ok().flatten()
    }

    fn is_local(&self) -> bool {
        // In doubt it came from upstream, which errs towards sending tokens whole.
        property("response", "code_details").is_some_and(|details| details != b"via_upstream")
    }

    fn endpoint(&self) -> Option<Vec<u8>> {
        property("upstream", "address")
    }
}

fn property(object: &str, field: &str) -> Option<Vec<u8>> {
    hostcalls::get_property(vec![object, field]).ok().flatten()
}
