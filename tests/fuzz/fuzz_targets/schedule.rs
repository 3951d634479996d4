//! No order of delays, losses, restarts, clock jumps and mixed connections gives a request another's
//! token, or costs more than a retry.

#![no_main]

use jwt_split_fuzz::network::{self, Hazards};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Some((hazards, script)) = data.split_first() {
        let hazards = Hazards { upheaval: hazards & 1 == 1, mixing_proxy: hazards & 2 == 2 };
        network::run(script, hazards);
    }
});
