//! Counters and gauges.

use std::ptr;
use std::sync::{Arc, Mutex};

use super::abi::{self, Buffer, Pointer};
use crate::lock::lock;

/// Envoy's side of one filter configuration, for as long as that exists.
#[derive(Clone)]
pub(crate) struct Stats(Arc<Mutex<Option<usize>>>);

impl Stats {
    /// # Safety
    /// `envoy` must be Envoy's side of a configuration, until [`Self::close`] is called.
    pub(crate) unsafe fn new(envoy: Pointer) -> Self {
        Self(Arc::new(Mutex::new(Some(envoy as usize))))
    }

    pub(crate) fn close(&self) {
        lock(&self.0).take();
    }

    /// Envoy takes definitions only while the filter is being configured.
    pub(crate) fn define_counter(&self, name: &str) -> Option<usize> {
        self.define(abi::define_counter, name)
    }

    pub(crate) fn define_gauge(&self, name: &str) -> Option<usize> {
        self.define(abi::define_gauge, name)
    }

    pub(crate) fn set_gauge(&self, id: usize, value: u64) {
        if let Some(envoy) = *lock(&self.0) {
            // SAFETY: the lock holds back the configuration's end, and any thread may set a gauge.
            unsafe { abi::set_gauge(envoy as Pointer, id, ptr::null(), 0, value) };
        }
    }

    pub(crate) fn exist(&self) -> bool {
        lock(&self.0).is_some()
    }

    fn define(&self, define: abi::Define, name: &str) -> Option<usize> {
        let (envoy, mut id) = (lock(&self.0), 0);
        // SAFETY: the configuration exists, and `id` is valid for writes.
        let failure =
            unsafe { define((*envoy)? as Pointer, Buffer::of(name), ptr::null(), 0, &raw mut id) };
        (failure == 0).then_some(id)
    }
}
