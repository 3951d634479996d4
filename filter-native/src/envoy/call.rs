//! A stream, as Envoy lends it to one hook.

use std::{marker::PhantomData, ptr};

use jwt_split_core::{Edit, Header, Rejection};

use super::abi::{self, Attribute, Buffer, LifeSpan, Map, Pointer};

/// Envoy's side of a stream, during one hook. Whatever can change what it lends takes `&mut self`.
pub(crate) struct Call<'hook> {
    envoy: Pointer,
    cluster: Option<Buffer>,
    hook: PhantomData<&'hook ()>,
}

impl Call<'_> {
    /// # Safety
    /// `envoy` must be what Envoy passed to a stream's hook, and the call must end with that hook.
    pub(crate) unsafe fn new(envoy: Pointer) -> Self {
        Self { envoy, cluster: None, hook: PhantomData }
    }

    /// # Safety
    /// Envoy may destroy the module's side of the stream meanwhile, so nothing may borrow that.
    pub(crate) unsafe fn reply(self, rejection: &Rejection) {
        let Rejection { status, headers, message, code_details } = rejection;
        let pairs = headers.iter().map(|(name, value)| [Buffer::of(name), Buffer::of(value)]);
        let (pairs, status) = (Vec::from_iter(pairs), u32::from(*status));
        let [body, cause] = [message, code_details].map(Buffer::of);
        // SAFETY: all are valid for reads.
        unsafe { abi::send_response(self.envoy, status, pairs.as_ptr(), pairs.len(), body, cause) };
    }

    pub(crate) fn headers(&self, map: Map) -> Vec<Header<'_>> {
        // SAFETY: Envoy fills in as many pairs as it counted, and they are the map's own bytes.
        unsafe {
            let mut pairs = vec![[Buffer::NONE; 2]; abi::get_headers_size(self.envoy, map)];
            abi::get_headers(self.envoy, map, pairs.as_mut_ptr());
            pairs.into_iter().map(|[name, value]| (name.bytes(), value.bytes())).collect()
        }
    }

    pub(crate) fn header(&self, map: Map, name: &str) -> Option<&[u8]> {
        let name = Buffer::of(name);
        // SAFETY: the name is valid for reads, and the count may be null.
        self.lent(|out| unsafe { abi::get_header(self.envoy, map, name, out, 0, ptr::null_mut()) })
    }

    pub(crate) fn apply(&mut self, map: Map, edits: &[Edit]) {
        for (Edit { name, value }, adds) in Edit::steps(edits) {
            let edit = if adds { abi::add_header } else { abi::set_header };
            let value = value.as_deref().map_or(Buffer::NONE, Buffer::of);
            // SAFETY: both are valid for reads, and `&mut self` has ended every loan of the map.
            unsafe { edit(self.envoy, map, Buffer::of(&**name), value) };
        }
    }

    /// Envoy may change the request's headers as it does so.
    pub(crate) fn choose_route(&mut self) {
        // SAFETY: `out` is valid for writes, and `&mut self` has ended every loan of the headers.
        let name = self.lent(|out| unsafe { abi::get_cluster_name(self.envoy, out) });
        self.cluster = name.map(Buffer::of);
    }

    /// Has Envoy choose the route again when it next needs it.
    pub(crate) fn clear_route(&mut self) {
        self.cluster = None;
        // SAFETY: the stream exists, and `&mut self` has ended every loan of the cluster's name.
        unsafe { abi::clear_route_cache(self.envoy) };
    }

    /// As of [`Self::choose_route`].
    pub(crate) fn cluster(&self) -> Option<&[u8]> {
        // SAFETY: the stream holds the cluster until its route is cleared, which unsets this.
        self.cluster.map(|name| unsafe { name.bytes() })
    }

    /// Has the `scheduled` hook called once the worker is free, if the stream is still there.
    pub(crate) fn schedule(&self) {
        // SAFETY: the stream exists, and the event does not need the scheduler that posted it.
        unsafe {
            let scheduler = abi::scheduler_new(self.envoy);
            abi::scheduler_commit(scheduler, 0);
            abi::scheduler_delete(scheduler);
        }
    }

    pub(crate) fn text(&self, attribute: Attribute) -> Option<&[u8]> {
        // SAFETY: `out` is valid for writes.
        self.lent(|out| unsafe { abi::get_attribute_string(self.envoy, attribute, out) })
    }

    pub(crate) fn number(&self, attribute: Attribute) -> Option<u64> {
        let mut number = 0;
        // SAFETY: `number` is valid for writes.
        unsafe { abi::get_attribute_int(self.envoy, attribute, &raw mut number) }.then_some(number)
    }

    pub(crate) fn upstream_connection(&self) -> Option<u64> {
        // SAFETY: the stream exists.
        Some(unsafe { abi::get_upstream_connection_id(self.envoy) }).filter(|&id| id != 0)
    }

    pub(crate) fn count(&self, id: usize, amount: u64) {
        // SAFETY: the stream exists, and Envoy checks the id.
        unsafe { abi::increment_counter(self.envoy, id, ptr::null(), 0, amount) };
    }

    /// Unlike [`Self::set_state`], in a form that access logs and CEL can read.
    pub(crate) fn set_readable_state(&self, key: &str, value: &str) {
        // SAFETY: both are valid for reads, and Envoy copies them.
        unsafe { abi::set_state_bytes(self.envoy, Buffer::of(key), Buffer::of(value)) };
    }

    /// Another build of this module may read them, so they are stored as a [`Buffer`], whose layout
    /// is fixed. Only the build that made one frees it.
    pub(crate) fn set_state(&self, key: &str, bytes: Vec<u8>) {
        #[repr(C)]
        struct State(Buffer, Vec<u8>);

        extern "C" fn free(state: Pointer) {
            // SAFETY: Envoy calls it once, with the box made below.
            drop(unsafe { Box::<State>::from_raw(state.cast()) });
        }
        let state = Box::into_raw(Box::new(State(Buffer::of(&bytes), bytes))).cast();
        // SAFETY: Envoy owns the box from here on, even if it fails.
        unsafe { abi::set_state(self.envoy, Buffer::of(key), state, free, LifeSpan::Request) };
    }

    /// A copy, since [`Self::set_state`] frees what it replaces.
    pub(crate) fn state(&self, key: &str) -> Option<Vec<u8>> {
        // SAFETY: only `set_state` stores module objects under this module's keys.
        unsafe {
            let state = abi::get_state(self.envoy, Buffer::of(key)).cast::<Buffer>().as_ref()?;
            Some(state.bytes().to_vec())
        }
    }

    fn lent(&self, get: impl FnOnce(*mut Buffer) -> bool) -> Option<&[u8]> {
        let mut buffer = Buffer::NONE;
        // SAFETY: the bytes are the stream's, and only `&mut self` changes those.
        get(&raw mut buffer).then(|| unsafe { buffer.bytes() })
    }
}
