//! No order of delays, losses, restarts, clock jumps and mixed connections gives a request another's
//! token, or costs more than a retry.

#![no_main]

use jwt_split_fuzz::network::{self, Hazards};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Some((hazards, script)) = data.split_first() {
        let [reloads, upheaval, middlemen, covered, error_pages, learning] =
            [1, 2, 4, 8, 16, 32].map(|bit| hazards & bit != 0);
        let hazards = Hazards { reloads, upheaval, middlemen, covered, error_pages, learning };
        network::run(script, hazards);
    }
});
