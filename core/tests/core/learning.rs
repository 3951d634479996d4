//! What a caller learns, and when it teaches.

use std::collections::BTreeMap;

use jwt_split_core::{Dictionary, EgressOutcome, Total};
use serde_json::{Value, json};

use crate::{
    case,
    line::{Attempt, Line},
    pair::config,
    pod::Pod,
    proxy::{Headers, header, value},
    samples::{HEADER, claims, noise, token_of, trained_on},
};

/// A line, and what has crossed it.
pub struct School {
    pub line: Line,
    next_user: u64,
    /// The text of the lessons, by their dictionaries' names.
    pub lessons: BTreeMap<String, String>,
    totals: Vec<(Total, u64)>,
}

impl School {
    pub fn new(json: Value) -> Self {
        Self {
            line: Line::upstream(json),
            next_user: 0,
            lessons: BTreeMap::new(),
            totals: Vec::new(),
        }
    }

    /// The mean characters of credential and offer, over calls of this many new users.
    pub fn calls(&mut self, count: usize, request: impl Fn(u64) -> Headers) -> usize {
        let one = |_| {
            self.next_user += 1;
            let headers = self.call(&request(self.next_user), None).headers;
            let ours = ["authorization", "x-jwt-split-offer"].map(|name| value(&headers, name));
            ours.into_iter().flatten().map(<[u8]>::len).sum::<usize>()
        };
        (0..count).map(one).sum::<usize>() / count
    }

    /// With `refusal`, the application gives that in place of its 200.
    pub fn call(&mut self, request: &Headers, refusal: Option<Headers>) -> Attempt {
        let mut attempt = self.line.send(request);
        self.line.pod.reply = refusal;
        let served = self.line.pod.serve(&attempt.headers, 1);
        assert_eq!(served.passed.as_ref(), Some(request));
        self.line.finish(&mut attempt, served.response);
        self.line.proxy.train();

        let offer = value(&attempt.headers, "x-jwt-split-offer").unwrap_or_default();
        if let ["learn", name, offset, _, text] =
            *Vec::from_iter(str::from_utf8(offer).unwrap().split(' '))
        {
            let line = self.lessons.entry(name.into()).or_default();
            line.replace_range(offset.parse::<usize>().unwrap().., text);
        }
        self.totals.extend(Total::ALL.iter().map(|&total| (total, attempt.proxy.total(total))));
        self.totals.retain(|&(_, count)| count > 0);
        attempt
    }

    pub fn total(&self, wanted: Total) -> u64 {
        self.totals.iter().filter(|(total, _)| *total == wanted).map(|(_, count)| count).sum()
    }

    /// Whether any dictionary that has crossed holds this text.
    pub fn has_taught(&self, text: &str) -> bool {
        self.lessons.values().any(|line| {
            let dictionary: Dictionary = line.parse().unwrap();
            let mut phrases = dictionary.trained_phrases().map(String::from_utf8_lossy);
            phrases.any(|phrase| phrase.contains(text))
        })
    }

    pub fn uses_learned(&mut self, request: &Headers) -> bool {
        self.call(request, None).proxy.total(Total::PackedWithLearned) > 0
    }
}

pub fn bearing(jose: &[u8], claims: &str, user: u64) -> Headers {
    let token = token_of(jose, claims.as_bytes(), &noise(!user, 64));
    vec![header("authorization", [b"Bearer ", &token[..]].concat())]
}

pub fn usual(user: u64) -> Headers {
    with_claims(user, "")
}

/// `more` goes before the usual claims.
fn with_claims(user: u64, more: &str) -> Headers {
    bearing(HEADER, &claims(user).replacen('{', &format!("{{{more}"), 1), user)
}

fn without_learning(mut json: Value) -> School {
    json["learn"] = false.into();
    School::new(json)
}

#[case]
fn it_soon_does_nearly_as_well_as_a_trained_dictionary() {
    let trained =
        without_learning(json!({"dictionaries": [trained_on(5000..5100)]})).calls(2000, usual);
    let mut school = School::new(json!({}));
    let learned = school.calls(2000, usual);
    assert!(learned * 100 < trained * 109, "{learned} against {trained}");
    assert!((1..=3).contains(&school.total(Total::Learned)));
    assert!(school.total(Total::PackedWithLearned) > 1950);
}

#[case]
fn observing_counts_what_learning_would_save() {
    let share = |json, [before, after]: [Total; 2], refusal: Option<Headers>| {
        let mut school = School::new(json);
        (0..1000).for_each(|user| drop(school.call(&usual(user), refusal.clone())));
        (school.total(after) as f64 / school.total(before) as f64, school)
    };
    let (observing, observed) =
        (|| json!({"observe_only": true}), [Total::ObservedBefore, Total::ObservedAfter]);
    let (real, _) = share(json!({}), [Total::BytesBefore, Total::BytesAfter], None);
    let (counted, school) = share(observing(), observed, None);
    assert!((counted - real).abs() < 0.01, "{counted} against {real}");
    assert!(school.lessons.is_empty() && school.total(Total::PackedWithLearned) == 0);

    let (built_in, _) = share(json!({"observe_only": true, "learn": false}), observed, None);
    let (refused, _) = share(observing(), observed, Some(vec![header(":status", "401")]));
    assert!(counted < 0.85 * built_in && refused == built_in);
}

#[case]
fn a_receiver_that_does_not_learn_gets_what_it_would_anyway() {
    let (mut learning, mut plain) = (School::new(json!({})), without_learning(json!({})));
    learning.line.pod = Pod::with(config(json!({"learn": false})));
    for user in 0..200 {
        assert_eq!(
            learning.call(&usual(user), None).headers,
            plain.call(&usual(user), None).headers
        );
    }
    assert!(learning.line.proxy.learner.borrow().as_ref().unwrap().is_idle());
}

#[case]
fn nothing_is_learned_ahead_of_the_router() {
    let mut school = School::new(json!({}));
    school.line = Line::ahead(json!({}));
    school.calls(200, usual);
    assert!(school.total(Total::BytesAfter) > 0 && school.total(Total::Learned) == 0);
}

#[case]
fn a_configured_dictionary_that_fits_is_left_to_do_its_job() {
    let json = json!({"dictionaries": [trained_on(5000..5100)]});
    let (mut school, mut trained) = (School::new(json.clone()), without_learning(json));
    assert_eq!(school.calls(500, usual), trained.calls(500, usual));
    assert!(school.lessons.is_empty());

    let other = |user| with_claims(user, r#""iss":"https://login.harbour.example/x7Qp2","#);
    assert!(school.calls(500, other) < trained.calls(500, other));
}

#[case]
fn a_new_key_and_a_new_claim_are_learned() {
    let changed = |user| {
        let claims = claims(user).replace(r#""teams""#, r#""tier":"enterprise-eu-west","teams""#);
        bearing(br#"{"alg":"ES256","kid":"Zp4cN8wYh3Ub","typ":"JWT"}"#, &claims, user)
    };
    let mut fresh = School::new(json!({}));
    let [_, best] = [1000, 100].map(|count| fresh.calls(count, changed));
    // At first the connection still has the rough dictionary, though there is a better one.
    for calls_before in [130, 1000] {
        let mut school = School::new(json!({}));
        school.calls(calls_before, usual);
        let [at_first, _, later] = [90, 260, 100].map(|count| school.calls(count, changed));
        assert!(at_first * 100 > best * 110 && later * 100 <= best * 102, "{at_first}, {later}");
    }
}

#[case]
fn a_few_users_are_learned_from_after_a_minute() {
    let mut school = School::new(json!({}));
    school.calls(100, |user| usual(user % 6));
    assert_eq!(school.total(Total::Learned), 0);
    school.line.wait(60);
    school.calls(100, |user| usual(user % 6));
    assert!(school.uses_learned(&usual(0)));
}

#[case]
fn one_subject_teaches_nothing_and_its_sample_does_not_stay() {
    let mut school = School::new(json!({}));
    school.calls(1000, |call| bearing(HEADER, &claims(7), call));
    assert_eq!(school.line.proxy.wakes.get(), 128, "it goes on sampling");
    school.line.wait(60);
    school.line.proxy.train();
    assert!(school.lessons.is_empty());
    assert!(school.line.proxy.learner.borrow().as_ref().unwrap().is_idle());
}

#[case]
fn short_connections_teach_a_pod_together_but_not_pods_that_get_few_calls() {
    for is_one_pod in [true, false] {
        let mut school = School::new(json!({}));
        for connection in 0..200 {
            school.line.proxy.connection = Some(connection);
            school.line.pod.address = if is_one_pod { 0 } else { connection };
            school.line.proxy.endpoint = Some(school.line.pod.address);
            school.calls(3, usual);
        }
        assert!(school.total(Total::Learned) > 0);
        assert_eq!(school.total(Total::LessonBytes) > 0, is_one_pod);
        assert_eq!(school.total(Total::PackedWithLearned) > 350, is_one_pod);
    }
}

#[case]
fn a_pod_that_another_caller_has_taught_the_same_is_only_asked() {
    let [mut first, mut second] = [(); 2].map(|()| School::new(json!({})));
    first.calls(60, usual);
    second.line.pod = first.line.pod;
    second.calls(60, usual);
    assert!(second.uses_learned(&usual(0)) && second.total(Total::LessonBytes) < 30);
}

#[case]
fn refused_tokens_teach_nothing_and_take_no_room() {
    let refusals = [
        vec![header(":status", "401")],
        vec![header(":status", "302")],
        vec![header(":status", "200"), header("grpc-status", "16")],
    ];
    let mut school = School::new(json!({}));
    for (user, refusal) in (0..3000).zip(refusals.iter().cycle()) {
        let forged = with_claims(user, &format!(r#""iss":"{}","role":"forged-admin","#, user % 7));
        school.call(&forged, Some(refusal.clone()));
    }
    assert!(school.line.proxy.learner.borrow().as_ref().unwrap().is_idle());

    for (user, coin) in (0..).zip(noise(0, 600)) {
        match coin < 128 {
            true => {
                school.call(&with_claims(user, r#""role":"forged","#), Some(refusals[0].clone()))
            }
            false => school.call(&usual(user), None),
        };
    }
    assert!(school.has_taught("atlas.example") && !school.has_taught("forged"));
}

#[case]
fn no_value_of_two_subjects_and_no_excluded_claim_is_taught() {
    let mut school = School::new(json!({"exclude_claims": ["clearance"]}));
    school.calls(600, |call| {
        // The first two come again and again, and are in every round.
        let user = if call % 3 == 0 { call % 2 } else { call };
        let project = if user < 2 { r#""project":"kestrel-merger","# } else { "" };
        let more = format!(r#"{project}"clearance":"umber-seven","site":"lisbon-office","#);
        bearing(HEADER, &claims(user).replacen('{', &format!("{{{more}"), 1), call)
    });
    assert!(school.has_taught("lisbon-office"));
    assert!(!school.has_taught("kestrel") && !school.has_taught("umber"));
}

#[case]
fn no_signature_is_taught_even_if_all_start_alike() {
    let mut school = School::new(json!({}));
    let signed = |user| {
        token_of(
            HEADER,
            claims(user).as_bytes(),
            &[b"signature-shared-", &noise(user, 32)[..]].concat(),
        )
    };
    school
        .calls(300, |user| vec![header("authorization", [b"Bearer ", &signed(user)[..]].concat())]);
    assert!(school.has_taught("atlas.example"));
    assert!(!school.has_taught("-shared-") && !school.has_taught("c2lnbmF0dXJl"));
}

#[case]
fn a_receiver_is_taught_only_from_its_own_issuer_audience_and_service() {
    let kinds = [
        (r#""iss":"a","aud":"cart","#, "cart"),
        (r#""iss":"b","aud":"cart","#, "cart"),
        (r#""iss":"a","aud":["pay"],"#, "cart"),
        (r#""iss":"a","aud":"cart","#, "pay"),
    ];
    let mut school = School::new(json!({}));
    let mut taught = [(); 4].map(|()| BTreeMap::new());
    for round in 0..200 {
        for (kind, (claims, service)) in kinds.iter().enumerate() {
            school.line.proxy.cluster = Some(format!("{service}.shop.svc.cluster.local"));
            school.line.proxy.endpoint = Some(kind as u64);
            school.line.pod.address = kind as u64;
            std::mem::swap(&mut school.lessons, &mut taught[kind]);
            let more = format!(r#"{claims}"secret":"only-of-kind-{kind}","#);
            school.call(&with_claims(round * 4 + kind as u64, &more), None);
            std::mem::swap(&mut school.lessons, &mut taught[kind]);
        }
    }
    for (kind, lessons) in taught.into_iter().enumerate() {
        school.lessons = lessons;
        let known = [0, 1, 2, 3].map(|other| school.has_taught(&format!("kind-{other}")));
        assert_eq!(known, [0, 1, 2, 3].map(|other| other == kind));
    }
}

#[case]
fn lists_of_audiences_that_differ_by_user_share_a_dictionary() {
    let mut school = School::new(json!({}));
    school.calls(60, |user| with_claims(user, &format!(r#""aud":["shop-{user}","account"],"#)));
    assert!(school.uses_learned(&with_claims(0, r#""aud":"account","#)));
}

#[case]
fn a_request_with_a_lesson_is_shorter_than_it_came() {
    let len = |headers: &Headers| headers.iter().map(|(n, v)| n.len() + v.len() + 4).sum::<usize>();
    for (cookie_len, index) in
        [(0, "never"), (7000, "always"), (14_700, "never"), (20_000, "never")]
    {
        let mut school = School::new(json!({"index": index}));
        for user in 0..200 {
            let request = [usual(user), vec![header("cookie", vec![b'c'; cookie_len])]].concat();
            let sent = school.call(&request, None).headers;
            if value(&sent, "x-jwt-split-offer").is_some_and(|offer| offer.starts_with(b"learn")) {
                assert!(len(&sent) <= len(&request).min(15 << 10));
            }
        }
        assert_eq!(school.has_taught("atlas.example"), cookie_len < 20_000, "{cookie_len}");
    }
}

#[case]
fn it_goes_with_references() {
    let mut school = School::new(json!({"references": true}));
    let outcomes = (0..600).map(|call| school.call(&usual(call / 4), None).outcome);
    assert!(outcomes.filter(|&outcome| outcome == EgressOutcome::Reference).count() > 400);
    assert!(school.uses_learned(&usual(1000)));
}

#[case]
fn many_issuers_take_bounded_training() {
    let mut school = School::new(json!({}));
    school.calls(6000, |user| with_claims(user, &format!(r#""iss":"tenant-{}","#, user % 200)));
    assert!((1..=32).contains(&school.total(Total::Learned)));
}

#[case]
fn a_round_ends_once_its_users_have_all_been_met() {
    let mut school = School::new(json!({}));
    school.calls(160, |call| bearing(HEADER, &claims(call % 10), call));
    assert!(school.uses_learned(&usual(0)));
}
