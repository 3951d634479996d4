//! Memory that belongs to the proxy, so that it serves all its workers and outlives the module.
//!
//! A key there can never be deleted, so each use has a fixed set of keys. Other plugins can write
//! there too, so no value is taken to be well formed.

use alloc::{boxed::Box, collections::BTreeMap, string::String, vec::Vec};
use core::cell::RefCell;

use serde::{Serialize, de::DeserializeOwned};

/// Values by key that all of a proxy's workers share, such as proxy-wasm's shared data.
pub trait SharedData: Send {
    /// The key's value, which is empty if it has none, and that value's version.
    fn get(&self, key: &str) -> (Vec<u8>, u32);

    /// Sets the key, unless it has changed since [`Self::get`] gave `version`. Tells whether it did.
    fn set(&self, key: &str, value: &[u8], version: u32) -> bool;
}

pub(crate) struct Shared(pub(crate) Box<dyn SharedData>);

impl Shared {
    /// One that no other worker sees.
    pub(crate) fn private() -> Self {
        Self(Box::new(Private::default()))
    }

    pub(crate) fn bytes(&self, key: &str) -> Vec<u8> {
        self.0.get(key).0
    }

    /// Starts again if another worker has changed the value meanwhile.
    pub(crate) fn change_bytes<R>(
        &self,
        key: &str,
        mut change: impl FnMut(&[u8]) -> Option<(Vec<u8>, R)>,
    ) -> Option<R> {
        for _ in 0..MAX_TRIES {
            let (before, version) = self.0.get(key);
            let (after, result) = change(&before)?;
            if after == before || self.0.set(key, &after, version) {
                return Some(result);
            }
        }
        None
    }

    pub(crate) fn set_bytes(&self, key: &str, value: &[u8]) -> Option<()> {
        self.change_bytes(key, |_| Some((value.into(), ())))
    }

    pub(crate) fn read<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        postcard::from_bytes(&self.bytes(key)).ok()
    }

    pub(crate) fn change<T: Default + DeserializeOwned + Serialize, R>(
        &self,
        key: &str,
        mut change: impl FnMut(&mut T) -> R,
    ) -> Option<R> {
        self.change_bytes(key, |before| {
            let mut value = postcard::from_bytes(before).unwrap_or_default();
            let result = change(&mut value);
            Some((postcard::to_allocvec(&value).ok()?, result))
        })
    }
}

#[derive(Default)]
struct Private(RefCell<BTreeMap<String, Vec<u8>>>);

impl SharedData for Private {
    fn get(&self, key: &str) -> (Vec<u8>, u32) {
        (self.0.try_borrow().ok().and_then(|it| it.get(key).cloned()).unwrap_or_default(), 0)
    }

    fn set(&self, key: &str, value: &[u8], _: u32) -> bool {
        self.0.try_borrow_mut().map(|mut values| values.insert(key.into(), value.into())).is_ok()
    }
}

/// A try fails only when another worker's succeeds.
const MAX_TRIES: usize = 16;
