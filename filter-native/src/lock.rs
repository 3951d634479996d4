//! Locks that outlast a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// State that a panic left half changed costs a retry at most, so it stays in use.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
