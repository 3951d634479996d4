//! More topics than there is room to sample, or to keep open, at once.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::learning::bearing;
use crate::samples::{HEADER, claims, noise};
use crate::{case, proxy::Headers, workers::Workers};

/// A tenant's tokens all have the same `len` bytes, which no other's have.
fn of_tenant(tenant: u64, len: usize, user: u64) -> Headers {
    let policies = noise(!tenant, len);
    let policies = Vec::from_iter(policies.chunks(3000).map(|it| BASE64_STANDARD.encode(it)));
    let own = format!(r#"{{"aud":"tenant-{tenant}","policies":{policies:?},"#);
    bearing(HEADER, &claims(user).replacen('{', &own, 1), user)
}

/// At 500 a second. Gives how many use a learned dictionary.
fn calls(workers: &mut Workers, count: usize, request: impl Fn(u64) -> Headers) -> usize {
    let one = |_| {
        workers.school.line.proxy.now += Duration::from_millis(2);
        workers.calls(1, &request)
    };
    (0..count).map(one).sum()
}

#[case]
fn all_are_learned_though_their_samples_do_not_fit_together() {
    let (mut workers, request) = (Workers::new(1), |call| of_tenant(call % 61, 3600, call));
    assert!(calls(&mut workers, 3000, request) > 0);
    calls(&mut workers, 15_000, request);
    assert_eq!(calls(&mut workers, 61, request), 61);
}

#[case]
fn the_busiest_have_the_room_even_if_they_come_last() {
    let mut workers = Workers::new(1);
    workers.leave_room_for(600 << 10);
    let quiet = |call| of_tenant(call % 81, 300, call);
    calls(&mut workers, 5000, quiet);
    let with_room = calls(&mut workers, 81, quiet);
    assert!((10..70).contains(&with_room), "{with_room}");

    let busy = |call| of_tenant(1000, 300, call);
    calls(&mut workers, 300, busy);
    assert_eq!(calls(&mut workers, 10, busy), 10);
}
