//! The module's own thread, since Envoy gives its filters no timer. It trains, wipes what has
//! expired from idle workers' stores, and reports the stores' size.

use std::{
    iter,
    panic::catch_unwind,
    sync::{Mutex, OnceLock},
    thread::{self, Thread},
};

use jwt_split_core::host::{Side, Store};

use crate::{
    envoy::Stats,
    lock::lock,
    plugin::{self, Plugin},
    stores,
};

static THREAD: OnceLock<Option<Thread>> = OnceLock::new();
static GAUGES: Mutex<Vec<(Stats, [usize; 3])>> = Mutex::new(Vec::new());

/// Starts the thread, once. Tells whether it runs.
pub(crate) fn start() -> bool {
    let spawn = || thread::Builder::new().name("jwt-split".into()).spawn(run);
    THREAD.get_or_init(|| Some(spawn().ok()?.thread().clone())).is_some()
}

pub(crate) fn wake() {
    THREAD.get().into_iter().flatten().for_each(Thread::unpark);
}

/// Keeps a receiver's gauges up to date for as long as its configuration exists.
pub(crate) fn report_to(stats: &Stats) -> Option<()> {
    let [dictionaries, bytes] = Side::taught_gauges().map(|name| stats.define_gauge(&name));
    let ids = [stats.define_gauge(&Side::store_gauge())?, dictionaries?, bytes?];
    let mut gauges = lock(&GAUGES);
    gauges.retain(|(stats, _)| stats.exist());
    gauges.push((stats.clone(), ids));
    Some(())
}

fn run() {
    loop {
        // A panic is logged, and the next round must still come.
        let _ = catch_unwind(|| stores::sweep(plugin::now));
        report();
        if !catch_unwind(train).unwrap_or(false) {
            thread::park_timeout(Store::SWEEP_EVERY);
        }
    }
}

/// One dictionary at most, so that no sweep is late. Tells whether there was one.
fn train() -> bool {
    Plugin::all().iter().filter_map(|plugin| plugin.learner.as_ref()).any(|learner| {
        let Some(mut training) = lock(learner).next_training(plugin::now()) else { return false };
        let trained = iter::repeat_with(|| training.step()).flatten().next();
        trained.map(|trained| lock(learner).adopt(trained)).is_some()
    })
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
