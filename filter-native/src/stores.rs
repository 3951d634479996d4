//! The kept tokens and the taught dictionaries. They belong to the process, so no change of
//! configuration loses one.

use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jwt_split_core::{Ingress, Store, Taught};
use thread_local::ThreadLocal;

use crate::lock::lock;

/// No worker takes another's lock.
static STORES: ThreadLocal<Mutex<Option<Store>>> = ThreadLocal::new();
static TAUGHT: LazyLock<Mutex<Taught>> = LazyLock::new(|| Taught::new(*SEED).into());
static SEED: LazyLock<u64> = LazyLock::new(|| {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
});

/// This worker's, from the first time that it runs an `ingress` with `references` on.
pub(crate) fn local(ingress: &Ingress) -> MutexGuard<'static, Option<Store>> {
    let mut store = lock(STORES.get_or_default());
    if store.is_none() {
        *store = ingress.new_store(*SEED);
    }
    store
}

/// All workers share them, so a pod is taught each once.
pub(crate) fn taught() -> MutexGuard<'static, Taught> {
    lock(&TAUGHT)
}

/// A busy worker sweeps its own store as it goes, so this holds it up for next to no time.
pub(crate) fn sweep(now: impl Fn() -> Duration) {
    for store in &STORES {
        lock(store).iter_mut().for_each(|store| store.sweep(now()));
    }
    taught().sweep(now());
}
