//! The module's two threads, since Envoy gives its filters no timer. The janitor wipes what has
//! expired from idle workers' stores and reports their size. The trainer trains, so no worker has to.

use std::panic::catch_unwind;
use std::sync::{Mutex, OnceLock};
use std::thread::Thread;
use std::{iter, thread};

use jwt_split_core::{Side, Store, Training};

use crate::envoy::Stats;
use crate::lock::lock;
use crate::plugin::{self, Plugin};
use crate::stores;

static JANITOR: OnceLock<Option<Thread>> = OnceLock::new();
static TRAINER: OnceLock<Option<Thread>> = OnceLock::new();
static GAUGES: Mutex<Vec<(Stats, [usize; 3])>> = Mutex::new(Vec::new());

/// Starts those that the plugin needs, once. Tells whether they run.
pub(crate) fn start(plugin: &Plugin) -> bool {
    let runs = |thread: &OnceLock<_>, name: &str, work: fn()| {
        let spawn = || thread::Builder::new().name(name.into()).spawn(work);
        thread.get_or_init(|| Some(spawn().ok()?.thread().clone())).is_some()
    };
    (!plugin.needs_janitor || runs(&JANITOR, "jwt-split", tidy))
        && (plugin.learner.is_none() || runs(&TRAINER, "jwt-split-train", train))
}

pub(crate) fn wake_trainer() {
    TRAINER.get().into_iter().flatten().for_each(Thread::unpark);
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

fn tidy() {
    loop {
        thread::sleep(Store::SWEEP_EVERY);
        // A panic is logged, and the next round must still come.
        let _ = catch_unwind(|| stores::sweep(plugin::now));
        let (store_bytes, taught) = (Plugin::store_bytes(), stores::taught());
        let values = [store_bytes, taught.dictionaries(), taught.bytes()];
        drop(taught);
        for (stats, ids) in &*lock(&GAUGES) {
            iter::zip(ids, values).for_each(|(&id, value)| stats.set_gauge(id, value as u64));
        }
        wake_trainer();
    }
}

fn train() {
    loop {
        // With no time limit, since a panic while parking would abort Envoy, and a clock can fail.
        thread::park();
        let _ = catch_unwind(|| {
            for learner in Plugin::all().iter().filter_map(|plugin| plugin.learner.as_ref()) {
                let due = iter::from_fn(|| lock(learner).next_training(plugin::now()));
                due.map(Training::finish).for_each(|trained| lock(learner).adopt(trained));
            }
        });
    }
}
