//! A thread that trains, so that no worker has to.

use std::iter;
use std::panic::catch_unwind;
use std::sync::OnceLock;
use std::thread::{self, Thread};

use jwt_split_core::Training;

use crate::lock::lock;
use crate::plugin::{self, Plugin};

static THREAD: OnceLock<Option<Thread>> = OnceLock::new();

/// Starts the thread, once. Tells whether it runs.
pub(crate) fn start() -> bool {
    let spawn = || thread::Builder::new().name("jwt-split-train".into()).spawn(run);
    THREAD.get_or_init(|| Some(spawn().ok()?.thread().clone())).is_some()
}

pub(crate) fn wake() {
    THREAD.get().into_iter().flatten().for_each(Thread::unpark);
}

fn run() {
    loop {
        // With no time limit, since a panic while parking would abort Envoy, and a clock can fail.
        thread::park();
        // A panic is logged, and the next round must still come.
        let _ = catch_unwind(train);
    }
}

fn train() {
    for learner in Plugin::all().iter().filter_map(|plugin| plugin.learner.as_ref()) {
        let next = || lock(learner).next_training(plugin::now());
        for trained in iter::from_fn(next).map(Training::finish) {
            lock(learner).adopt(trained);
        }
    }
}
