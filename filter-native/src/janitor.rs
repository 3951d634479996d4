//! A thread that wipes what has expired from idle workers' stores, reports their size, and has the
//! trainer look for work. Envoy gives a module's filters no timer.

use std::panic::catch_unwind;
use std::sync::{Mutex, OnceLock};
use std::{iter, thread};

use jwt_split_core::{Side, Store};

use crate::envoy::Stats;
use crate::lock::lock;
use crate::plugin::{self, Plugin};
use crate::{stores, trainer};

static GAUGES: Mutex<Vec<(Stats, [usize; 3])>> = Mutex::new(Vec::new());

/// Starts the thread, once. Tells whether it runs.
pub(crate) fn start() -> bool {
    static RUNS: OnceLock<bool> = OnceLock::new();
    *RUNS.get_or_init(|| thread::Builder::new().name("jwt-split".into()).spawn(run).is_ok())
}

/// Keeps a receiver's gauges up to date for as long as its configuration exists.
pub(crate) fn report_to(stats: &Stats) -> Option<()> {
    let [stored, taught, taught_bytes] = Side::memory_gauges().map(|it| stats.define_gauge(&it));
    let ids = [stored?, taught?, taught_bytes?];
    let mut gauges = lock(&GAUGES);
    gauges.retain(|(stats, _)| stats.exist());
    gauges.push((stats.clone(), ids));
    Some(())
}

fn run() {
    loop {
        thread::sleep(Store::SWEEP_EVERY);
        // The panic is logged, and the next round must still come.
        let _ = catch_unwind(|| stores::sweep(plugin::now));
        report();
        trainer::wake();
    }
}

fn report() {
    let store_bytes = Plugin::store_bytes();
    let taught = stores::taught();
    let values = [store_bytes, taught.dictionaries(), taught.bytes()];
    drop(taught);
    for (stats, ids) in &*lock(&GAUGES) {
        iter::zip(ids, values).for_each(|(&id, value)| stats.set_gauge(id, value as u64));
    }
}
