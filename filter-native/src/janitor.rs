//! A thread that wipes expired tokens from idle workers' stores, and reports the stores' size.
//! Envoy gives a module's filters no timer.

use std::{
    panic::catch_unwind,
    sync::{Mutex, OnceLock},
    thread,
};

use jwt_split_core::host::Store;

use crate::{
    envoy::Stats,
    lock::lock,
    plugin::{self, Plugin},
    stores,
};

static GAUGES: Mutex<Vec<(Stats, usize)>> = Mutex::new(Vec::new());

/// Starts the thread, once. Tells whether it runs.
pub(crate) fn start() -> bool {
    static RUNS: OnceLock<bool> = OnceLock::new();
    *RUNS.get_or_init(|| thread::Builder::new().name("jwt-split".into()).spawn(run).is_ok())
}

/// Keeps this gauge up to date for as long as its configuration exists.
pub(crate) fn report_to(stats: &Stats, gauge: usize) {
    let mut gauges = lock(&GAUGES);
    gauges.retain(|(stats, _)| stats.exist());
    gauges.push((stats.clone(), gauge));
}

fn run() {
    loop {
        thread::sleep(Store::SWEEP_EVERY);
        // The panic is logged, and the next round must still come.
        let _ = catch_unwind(|| stores::sweep(plugin::now));
        let bytes = Plugin::store_bytes();
        lock(&GAUGES).iter().for_each(|(stats, gauge)| stats.set_gauge(*gauge, bytes as u64));
    }
}
