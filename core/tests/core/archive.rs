//! Taught dictionaries in a proxy's shared data.

use std::time::Duration;

use jwt_split_core::{SharedData, Total};
use serde_json::json;

use crate::{
    case,
    learning::usual,
    lessons::taught,
    pair::config,
    pod::{Pod, Shared},
    proxy::value,
};

const FIRST_SLOT: &str = "jwt_split.taught.0";

fn bytes_in(shared: &Shared) -> usize {
    shared.0.lock().unwrap().values().map(|(value, _)| value.len()).sum()
}

#[case]
fn a_new_module_keeps_the_promises_of_the_last() {
    let mut school = taught();
    let lesson_bytes = school.total(Total::LessonBytes);
    for _ in 0..3 {
        let under_way = school.line.send(&usual(0));
        school.line.pod.upgrade(config(json!({})));
        school.line.pod.sweep();
        assert_eq!(school.line.pod.serve(&under_way.headers, 1).passed, Some(usual(0)));
        assert!((0..10).all(|user| school.uses_learned(&usual(user))));
    }
    assert_eq!(school.total(Total::LessonBytes), lesson_bytes);
}

#[case]
fn another_worker_needs_no_lesson() {
    let mut school = taught();
    let (lesson_bytes, shared) = (school.total(Total::LessonBytes), school.line.pod.shared.clone());
    school.line.pod = Pod::default();
    school.line.pod.shared = shared;
    school.line.pod.upgrade(config(json!({})));
    school.line.proxy.connection = Some(2);
    school.calls(10, usual);
    assert!(school.uses_learned(&usual(0)) && school.total(Total::LessonBytes) - lesson_bytes < 30);
}

#[case]
fn what_another_plugin_writes_there_costs_only_a_retry() {
    let forged = crate::samples::trained_on(0..5).to_string().into_bytes();
    for (key, text) in [(FIRST_SLOT, forged), ("jwt_split.taught.index", vec![0xff; 100_001])] {
        let mut school = taught();
        let shared = school.line.pod.shared.clone();
        assert!(shared.set(key, &text, shared.get(key).1));
        school.line.pod.upgrade(config(json!({})));
        school.line.pod.sweep();
        let mut attempt = school.line.send(&usual(0));
        let refusal = school.line.serve(&attempt);
        assert_eq!(value(&school.line.finish(&mut attempt, refusal), ":status"), Some(&b"421"[..]));
        school.calls(100, usual);
    }
}

#[case]
fn a_line_goes_when_its_time_is_up_even_under_a_module_that_never_used_it() {
    let mut school = taught();
    let shared = school.line.pod.shared.clone();
    school.line.pod.upgrade(config(json!({})));
    for (seconds, is_held) in [(590, true), (20, false)] {
        school.line.wait(seconds);
        school.line.pod.sweep();
        assert_eq!(bytes_in(&shared) > 100, is_held);
        assert_eq!(school.line.pod.taught.borrow().is_idle(), !is_held);
    }
    school.calls(60, usual);
    assert!(!shared.get(FIRST_SLOT).0.is_empty(), "the slot is not used again");
}

#[case]
fn a_clock_that_is_set_back_keeps_no_line_for_longer() {
    let mut school = taught();
    school.line.wait(100_000);
    school.calls(60, usual);
    school.line.pod.upgrade(config(json!({})));
    for seconds in [0, 620] {
        school.line.pod.now = Duration::from_secs(seconds);
        school.line.pod.sweep();
    }
    assert!(bytes_in(&school.line.pod.shared) < 200);
}
