//! Lets training stop between small pieces of work, so that it can share a thread with requests.
//!
//! Training is written as futures only for that. They wait for nothing, and need no executor.

use core::future::poll_fn;
use core::pin::Pin;
use core::task::{Context, Poll, Waker};

/// Ends the current [`step`].
pub(crate) async fn pause() {
    let mut has_paused = false;
    poll_fn(|_| {
        if core::mem::replace(&mut has_paused, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

/// Runs `work` up to its next [`pause`], or to its result.
pub(crate) fn step<T>(work: Pin<&mut (impl Future<Output = T> + ?Sized)>) -> Option<T> {
    let poll = work.poll(&mut Context::from_waker(Waker::noop()));
    if let Poll::Ready(result) = poll { Some(result) } else { None }
}

pub(crate) fn finish<T>(mut work: Pin<&mut (impl Future<Output = T> + ?Sized)>) -> T {
    loop {
        if let Some(result) = step(work.as_mut()) {
            return result;
        }
    }
}
