//! Learners that have only the proxy's shared data in common, as in Wasm.

use std::{mem, rc::Rc, time::Duration};

use jwt_split_core::{Egress, Learner, SharedData, Total, host::EgressHost};
use serde_json::{Value, json};

use crate::learning::{School, bearing, usual};
use crate::pod::{Pod, Shared};
use crate::proxy::{Headers, Proxy};
use crate::samples::{HEADER, claims, noise, trained_on};
use crate::{case, pair::config};

/// A caller's workers, which take turns on one line.
pub struct Workers {
    pub school: School,
    shared: Shared,
    workers: Vec<(Egress, Proxy)>,
    calls: u64,
}

impl Workers {
    pub fn new(count: usize) -> Self {
        let (school, shared) = (School::new(json!({})), Shared::default());
        let mut new = Self { school, shared, workers: Vec::new(), calls: 0 };
        (0..count).for_each(|_| new.add(json!({})));
        new
    }

    /// Tells whether the call used a learned dictionary. Each worker's timer then fires.
    pub fn call(&mut self, worker: usize, request: &Headers) -> bool {
        let (line, (egress, proxy)) = (&mut self.school.line, &mut self.workers[worker]);
        line.proxy.learner = Rc::clone(&proxy.learner);
        mem::swap(&mut line.egress, egress);
        let uses_learned = self.school.uses_learned(request);
        mem::swap(&mut self.school.line.egress, egress);
        self.school.line.proxy.learner = Rc::default();
        for (_, proxy) in &mut self.workers {
            proxy.now = self.school.line.proxy.now;
            proxy.train();
        }
        uses_learned
    }

    /// How many of this many new users' calls use a learned dictionary.
    pub fn calls(&mut self, count: usize, request: impl Fn(u64) -> Headers) -> usize {
        let one = |_: &usize| {
            self.calls += 1;
            self.call(self.calls as usize % self.workers.len(), &request(self.calls))
        };
        (0..count).filter(one).count()
    }

    /// Puts a member on the roster that never leads, and has all the memory but this much.
    pub fn leave_room_for(&mut self, bytes: usize) {
        self.calls(2, usual);
        let key = &self.keys(".roster")[0];
        type Member = (u64, usize, Duration);
        let (mut members, rest): (Vec<Member>, (u64, [Duration; 2])) =
            postcard::from_bytes(&self.shared.get(key).0).unwrap();
        members.push((u64::MAX, (18 << 20) - bytes, Duration::MAX));
        self.overwrite(key, &postcard::to_allocvec(&(members, rest)).unwrap());
    }

    fn add(&mut self, json: Value) {
        let config = config(json);
        let learner = Rc::new(Learner::sharing(&config, self.shared.clone()).into());
        self.workers.push((Egress::new(config), Proxy { learner, ..Proxy::default() }));
    }

    fn keys(&self, part: &str) -> Vec<String> {
        let values = self.shared.0.lock().unwrap();
        let used =
            values.iter().filter(|(key, (value, _))| key.contains(part) && !value.is_empty());
        used.map(|(key, _)| key.clone()).collect()
    }

    fn overwrite(&self, key: &str, value: &[u8]) {
        assert!(self.shared.set(key, value, self.shared.get(key).1));
    }
}

fn taught(count: usize) -> Workers {
    let mut workers = Workers::new(count);
    workers.calls(200, usual);
    assert_eq!(workers.calls(16, usual), 16);
    workers
}

fn of_another_issuer(user: u64) -> Headers {
    bearing(HEADER, &claims(user).replace("id.atlas", "login.harbour"), user)
}

#[case]
fn eight_learn_as_fast_and_teach_as_little_as_one() {
    let [one, eight] = [1, 8].map(|count| {
        let mut workers = Workers::new(count);
        let used = workers.calls(400, usual) as u64;
        [used, workers.school.total(Total::Learned), workers.school.total(Total::LessonBytes)]
    });
    // Each connection starts with a whole token, which is no sample.
    assert!(one[0] > 360 && eight[0] + 8 >= one[0], "{one:?}, {eight:?}");
    assert!(eight[1] == one[1] && eight[2] * 10 < one[2] * 11, "{one:?}, {eight:?}");
}

#[case]
fn a_new_connection_need_not_ask_a_pod_that_has_promised() {
    let mut workers = taught(3);
    let lesson_bytes = workers.school.total(Total::LessonBytes);
    for connection in 2..20 {
        workers.school.line.proxy.connection = Some(connection);
        let worker = connection as usize % 3;
        assert_eq!([0, 1].map(|user| workers.call(worker, &usual(user))), [false, true]);
    }
    assert_eq!(workers.school.total(Total::LessonBytes), lesson_bytes);
}

/// Every call here is asserted to arrive at its first attempt.
#[case]
fn a_promise_binds_only_the_memory_and_the_address_that_gave_it() {
    for keeps_its_id in [false, true] {
        let mut workers = taught(2);
        let line = &mut workers.school.line;
        line.proxy.connection = Some(2);
        if keeps_its_id {
            line.pod = Pod::with(config(json!({})));
            (line.proxy.endpoint, line.pod.address) = (Some(7), 7);
        } else {
            line.pod.replace(config(json!({})));
        }
        assert_eq!(workers.calls(4, usual), 0);
        workers.calls(40, usual);
        assert_eq!(workers.calls(4, usual), 4);
    }
}

#[case]
fn the_pieces_of_a_line_may_come_to_any_of_a_receivers_workers() {
    let mut workers = Workers::new(2);
    for _ in 0..60 {
        workers.school.line.pod.upgrade(config(json!({})));
        workers.calls(1, usual);
    }
    let line_len = workers.school.lessons.values().map(String::len).sum::<usize>() as u64;
    assert!(
        workers.calls(2, usual) == 2 && workers.school.total(Total::LessonBytes) < line_len + 200
    );
}

#[case]
fn another_takes_over_from_a_leader_that_ends_or_crashes() {
    for crashes in [false, true] {
        let mut workers = Workers::new(1);
        workers.calls(200, usual);
        workers.add(json!({}));
        workers.calls(100, usual);
        let leader = workers.workers.remove(0);
        if crashes {
            mem::forget(leader);
            workers.school.line.wait(31);
        } else {
            drop(leader);
        }
        let lesson_bytes = workers.school.total(Total::LessonBytes);
        assert_eq!(workers.calls(200, usual), 200);
        assert_eq!(workers.school.total(Total::LessonBytes), lesson_bytes);
        assert!(workers.calls(60, of_another_issuer) > 10);
    }
}

#[case]
fn no_text_of_claims_stays_once_all_have_ended_or_gone_idle() {
    for is_idle in [false, true] {
        let mut workers = taught(3);
        workers.calls(3, of_another_issuer);
        assert_eq!(workers.keys(".line.").len(), 1);
        if is_idle {
            for _ in 0..3 {
                for (_, proxy) in &mut workers.workers {
                    proxy.now += Duration::from_secs(301);
                    proxy.train();
                }
            }
            assert!(workers.workers.iter().all(|(_, proxy)| proxy.learner().unwrap().is_idle()));
        } else {
            workers.workers.clear();
        }
        assert_eq!([".line.", ".inbox", ".board"].map(|part| workers.keys(part).len()), [0; 3]);
    }
}

#[case]
fn one_with_a_claim_excluded_neither_uses_nor_feeds_what_others_learn() {
    let mut workers = taught(1);
    assert!(workers.school.has_taught("orchard"));
    workers.add(json!({"exclude_claims": ["teams"]}));
    workers.school.line.pod.replace(config(json!({})));
    workers.school.lessons.clear();
    let used = Vec::from_iter((1000..1100).map(|user| workers.call(1, &usual(user))));
    assert!(!used[..24].contains(&true) && used[99]);
    assert!(workers.school.has_taught("atlas.example") && !workers.school.has_taught("orchard"));
}

#[case]
fn a_line_that_has_taken_anothers_slot_is_not_taught_for_it() {
    let mut workers = taught(2);
    let other = format!("{:16}{}", "", trained_on(0..5));
    workers.overwrite(&workers.keys(".line.")[0], other.as_bytes());
    workers.school.line.proxy.connection = Some(2);
    workers.school.line.pod.replace(config(json!({})));
    workers.school.lessons.clear();
    workers.calls(100, usual);
    assert!(workers.school.lessons.is_empty());
}

#[case]
fn whatever_another_plugin_writes_there_fails_no_call() {
    let mut workers = taught(2);
    for seed in 0..40 {
        for key in workers.keys("") {
            let mut value = workers.shared.get(&key).0;
            let [place, byte, len] = noise(seed, 3)[..] else { unreachable!() };
            let place = usize::from(place) % value.len();
            value.splice(place..=place, vec![byte; usize::from(len % 3)]);
            workers.overwrite(&key, &value);
        }
        workers.calls(20, usual);
    }
    assert!(workers.school.total(Total::PackedWithLearned) > 0);
}

#[case]
fn a_clock_that_is_set_back_lengthens_no_promise() {
    let mut workers = Workers::new(1);
    workers.school.line.wait(10_000);
    workers.calls(200, usual);
    workers.school.line.proxy.now -= Duration::from_secs(400);
    workers.calls(1, usual);
    workers.add(json!({}));
    // Other traffic keeps the topic alive while this pod's promise runs out.
    let mut other = Pod::with(config(json!({})));
    other.address = 7;
    mem::swap(&mut workers.school.line.pod, &mut other);
    workers.school.line.proxy.endpoint = Some(7);
    for _ in 0..122 {
        workers.school.line.wait(5);
        other.now += Duration::from_secs(5);
        workers.calls(2, usual);
    }
    other.sweep();
    (workers.school.line.pod, workers.school.line.proxy.endpoint) = (other, Some(0));
    assert_eq!(workers.calls(2, usual), 0);
}
