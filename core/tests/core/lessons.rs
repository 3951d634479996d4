//! What a receiver makes of lessons, and what it promises.

use std::time::Duration;

use jwt_split_core::{Dictionary, EgressOutcome, Taught, Total, packed};
use serde_json::json;

use crate::{
    case, forge,
    golden::{field, vectors},
    learning::{School, usual},
    pair::config,
    pod::Pod,
    proxy::{Headers, header, value},
    samples::{noise, token},
};

fn pupil() -> Pod {
    Pod::with(config(json!({})))
}

/// The last word of the answer to this offer.
fn offer(pod: &mut Pod, lesson: impl AsRef<[u8]>) -> String {
    let wire = packed::pack(&token(0), &Dictionary::built_in()).unwrap();
    let request = vec![
        header("authorization", [b"Bearer ", &wire[..]].concat()),
        header("x-jwt-split-offer", lesson),
    ];
    let response = pod.serve(&request, 1).response;
    let answer = str::from_utf8(value(&response, "x-jwt-split-answer").unwrap()).unwrap();
    answer.rsplit(' ').next().unwrap().into()
}

fn teach(pod: &mut Pod, name: &str, line: &str) -> String {
    offer(pod, format!("learn {name} 0 {} {line}", line.len()))
}

fn restored(pod: &mut Pod, wire: &[u8]) -> Option<Vec<u8>> {
    Some(pod.serve(&vec![header("authorization", wire)], 1).passed?.remove(0).1)
}

pub fn taught() -> School {
    let mut school = School::new(json!({"index": "never"}));
    school.calls(60, usual);
    assert!(school.uses_learned(&usual(0)));
    school
}

#[case]
fn golden_lessons_are_taken_as_they_were_written() {
    for vector in vectors("learned") {
        let (mut pod, wire) = (pupil(), field(&vector, "wire"));
        let refusal = pod.serve(&vec![header("authorization", wire)], 1).response;
        assert_eq!(value(&refusal, ":status"), Some(&b"421"[..]));
        let answer = b"=321bbf untaught at=34c96acdcadb1bbb";
        assert_eq!(value(&refusal, "x-jwt-split-answer"), Some(&answer[..]));

        let lessons = vector["lessons"].as_array().unwrap().iter();
        let answers: Vec<_> = lessons.map(|it| offer(&mut pod, it.as_str().unwrap())).collect();
        assert_eq!(answers, ["has=0", "has=236", "holds=600"]);
        assert_eq!(restored(&mut pod, wire).unwrap(), field(&vector, "token"));

        let dictionary = vector["dictionary"].as_str().unwrap().parse().unwrap();
        assert_eq!(packed::unpack(wire, &[dictionary], 4096).unwrap(), field(&vector, "token"));
    }
}

#[case]
fn a_dictionary_that_shares_an_id_changes_no_other_callers_token() {
    let twins = vectors("same_id");
    let [ada, eve] = [0, 1].map(|twin| {
        ["dictionary", "name", "wire", "token"].map(|key| twins[twin][key].as_str().unwrap())
    });
    let [configured, forged] = [ada[0], eve[0]].map(|line| line.parse::<Dictionary>().unwrap());
    assert_eq!(configured.id(), forged.id());
    let by_id = packed::pack(ada[3].as_bytes(), &configured).unwrap();
    let mut pod = Pod::with(config(json!({"learn": true, "dictionaries": [configured]})));

    assert_eq!(teach(&mut pod, ada[1], eve[0]), "declined");
    assert_eq!(teach(&mut pod, eve[1], eve[0]), "holds=600");
    assert_eq!(restored(&mut pod, ada[2].as_bytes()), None);
    assert_eq!(teach(&mut pod, ada[1], ada[0]), "holds=600");
    assert_eq!(teach(&mut pod, ada[1], eve[0]), "holds=600");
    for (wire, token) in
        [(ada[2].as_bytes(), ada[3]), (&by_id, ada[3]), (eve[2].as_bytes(), eve[3])]
    {
        assert_eq!(restored(&mut pod, wire).unwrap(), token.as_bytes());
    }
}

#[case]
fn a_frame_written_from_the_specification_is_read() {
    let (mut pod, line) = (pupil(), forge::dictionary_of(&[b"{\"a\":\"%s\"}\0{}".to_vec()]));
    teach(&mut pod, &forge::name(&line), &line);
    // No padding; then escapes, before the first phrase of its own and before the end.
    let wire = forge::learned_wire(&line, &[0b0001, 0b1101_0110, 0b0111_1000]);
    assert_eq!(restored(&mut pod, &wire).unwrap(), b"eyJhIjoiJXMifQ.e30.");
}

#[case]
fn a_lesson_on_a_refused_request_or_with_learning_off_is_not_taken() {
    let twin = &vectors("same_id")[0];
    let mut refusing = pupil();
    refusing.reply = Some(vec![header(":status", "403")]);
    for mut pod in [refusing, Pod::with(config(json!({"learn": false})))] {
        teach(&mut pod, twin["name"].as_str().unwrap(), twin["dictionary"].as_str().unwrap());
        assert_eq!(pod.taught.borrow().bytes(), 0);
    }
}

#[case]
fn a_full_receiver_declines_and_keeps_its_word() {
    let (mut early, mut late) = (taught(), School::new(json!({"exclude_claims": ["teams"]})));
    let large = |seed: u64| forge::dictionary_of(&[0, 1].map(|half| noise(seed * 2 + half, 8000)));
    let fill =
        (0..1000).map(large).map(|line| teach(&mut early.line.pod, &forge::name(&line), &line));
    let held = fill.take_while(|answer| answer == "holds=600").count();
    assert!((200..1000).contains(&held), "{held}");
    assert!(early.line.pod.taught.borrow().bytes() <= Taught::MAX_BYTES);
    assert!(early.uses_learned(&usual(0)));

    late.line.pod = early.line.pod;
    late.calls(300, usual);
    assert!(late.total(Total::LessonBytes) < 30 && !late.uses_learned(&usual(0)));
    late.line.wait(610);
    late.line.pod.sweep();
    assert_eq!(late.line.pod.taught.borrow().bytes(), 0);
    late.calls(60, usual);
    assert!(late.uses_learned(&usual(0)));
}

#[case]
fn a_promise_is_renewed_while_it_is_used_and_runs_out_when_not() {
    let mut school = taught();
    for _ in 0..100 {
        school.line.wait(40);
        school.line.pod.sweep();
        assert!(school.uses_learned(&usual(0)));
    }
    assert_eq!(school.total(Total::Taught), 1);
    school.line.wait(599);
    school.line.pod.sweep();
    assert!(!school.uses_learned(&usual(0)));
}

#[case]
fn no_reload_loses_a_dictionary() {
    for json in
        [json!({"learn": false}), json!({"references": true}), json!({"max_token_bytes": 9})]
    {
        let mut school = taught();
        let under_way = school.line.send(&usual(0));
        school.line.pod.load(config(json));
        school.line.pod.now += Duration::from_secs(500);
        school.line.pod.sweep();
        assert_eq!(school.line.pod.serve(&under_way.headers, 1).passed, Some(usual(0)));
    }
}

#[case]
fn a_module_that_remembers_nothing_costs_one_retry_and_is_taught_again() {
    for json in [json!({"learn": true}), json!({"learn": false})] {
        let mut school = taught();
        school.line.pod.replace(config(json.clone()));
        let mut first = school.line.send(&usual(0));
        let refusal = school.line.serve(&first);
        let response = school.line.finish(&mut first, refusal);
        assert_eq!(value(&response, ":status"), Some(&b"421"[..]));
        assert_eq!(first.proxy.total(Total::LearnedMissed), 1);
        assert_eq!(school.line.resend(&first, &first.headers).outcome, EgressOutcome::LaterAttempt);

        school.line.wait(1);
        school.calls(20, usual);
        assert_eq!(school.uses_learned(&usual(0)), json["learn"] == true);
    }
}

#[case]
fn a_request_that_could_not_be_retried_uses_no_learned_dictionary() {
    let mut school = taught();
    let with = |name, value| -> Headers { [usual(0), vec![header(name, value)]].concat() };
    assert!(!school.uses_learned(&with("content-length", "2000000")));
    assert!(!school.uses_learned(&with("expect", "100-continue")));
    school.line.proxy.is_mirror = true;
    assert!(!school.uses_learned(&usual(0)));
}

#[case]
fn pods_behind_a_proxy_that_mixes_connections_are_not_relied_on() {
    let (mut school, mut other) = (School::new(json!({})), pupil());
    other.replace(config(json!({"learn": true})));
    for coin in noise(1, 2000) {
        if coin < 128 {
            std::mem::swap(&mut school.line.pod, &mut other);
        }
        school.line.proxy.now += Duration::from_millis(100);
        school.calls(1, usual);
    }
    assert_eq!([Total::LessonBytes, Total::PackedWithLearned].map(|it| school.total(it)), [0, 0]);
}
