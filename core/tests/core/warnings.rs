//! What the filters log, and how seldom.

use std::time::Duration;

use jwt_split_core::IngressExchange;
use serde_json::{Value, json};

use crate::{
    case,
    line::Line,
    pair::{bearer, config, ingress},
    pod::Pod,
    proxy::{CART, Proxy, header, list},
};

const PLACES: [fn(Value) -> Line; 2] = [Line::upstream, Line::ahead];

/// Makes calls that may fail, and takes the warnings.
fn warnings_after(line: &mut Line, calls: usize) -> Vec<String> {
    for _ in 0..calls {
        let mut attempt = line.send(&bearer(0));
        let response = line.serve(&attempt);
        line.finish(&mut attempt, response);
    }
    line.proxy.warnings.take()
}

/// The destination has the filter for a while, and then loses it.
fn lose_the_filter(line: &mut Line) -> Vec<String> {
    line.pod.load(config(json!({})));
    line.negotiate(&bearer(0));
    line.pod = Pod::default();
    warnings_after(line, 3)
}

fn go_to(line: &mut Line, cluster: String, number: u64) {
    line.proxy.cluster = Some(cluster);
    line.proxy.connection = line.proxy.connection.and(Some(number));
}

#[track_caller]
fn assert_one(warnings: &[String], start: &str) {
    assert!(matches!(warnings, [one] if one.starts_with(start)), "{warnings:?}");
}

fn stopped(cause: &str) -> String {
    format!("jwt-split egress stopped splitting for \"{CART}\": {cause}")
}

#[case]
fn a_destination_that_loses_its_filter_is_named_once_a_minute() {
    for place in PLACES {
        let mut line = place(json!({}));
        assert_one(&lose_the_filter(&mut line), &stopped("a response had no answer"));
        line.proxy.now += Duration::from_secs(5);
        assert_eq!(lose_the_filter(&mut line), [""; 0]);
        line.proxy.now += Duration::from_secs(60);
        assert_one(&lose_the_filter(&mut line), &stopped("a response had no answer"));
    }
}

#[case]
fn so_is_one_whose_new_pods_come_without_it() {
    let mut line = Line::upstream(json!({}));
    line.negotiate(&bearer(0));
    (line.pod, line.proxy.endpoint) = (Pod::default(), Some(1));
    assert_one(&warnings_after(&mut line, 3), &stopped("a response had no answer"));
    line.proxy.now += Duration::from_secs(3600);
    assert_eq!(warnings_after(&mut line, 3), [""; 0]);
}

#[case]
fn other_causes_are_told_apart() {
    for (place, cause) in
        PLACES.into_iter().zip(["the answer does not prove", "the answer allows none"])
    {
        let mut line = place(json!({}));
        line.negotiate(&bearer(0));
        let mut attempt = line.send(&bearer(0));
        line.finish(&mut attempt, vec![header("x-jwt-split-answer", "none")]);
        assert_one(&line.proxy.warnings.take(), &stopped(cause));
    }
}

#[case]
fn destinations_that_never_had_the_filter_are_no_news() {
    for place in PLACES {
        let mut line = Line { pod: Pod::default(), ..place(json!({"destinations": ["*"]})) };
        for number in 0..100 {
            go_to(&mut line, format!("service-{number}"), number);
            line.proxy.now += Duration::from_secs(70);
            assert_eq!(warnings_after(&mut line, 3), [""; 0]);
        }
    }
}

#[case]
fn nor_are_new_terms_shed_load_or_a_caller_that_does_not_negotiate() {
    for place in PLACES {
        let mut line = place(json!({}));
        line.negotiate(&bearer(0));
        line.pod.load(config(json!({"max_token_bytes": 50_000})));
        let mut attempt = line.send(&bearer(0));
        line.finish(&mut attempt, vec![header(":status", "429")]);
        assert_eq!(warnings_after(&mut line, 50), [""; 0]);

        let mut line = place(json!({"negotiate": false}));
        assert_eq!(warnings_after(&mut line, 50), [""; 0]);
        assert_eq!(lose_the_filter(&mut line), [""; 0]);
    }
}

#[case]
fn a_whole_mesh_that_loses_it_takes_ten_lines() {
    let mut line = Line::upstream(json!({"destinations": ["*"]}));
    let lines = (0..50).flat_map(|number| {
        go_to(&mut line, format!("service-{number}"), number);
        lose_the_filter(&mut line)
    });
    assert_eq!(lines.count(), 10);
}

#[case]
fn a_name_cannot_forge_a_line_or_fill_the_log() {
    let mut line = Line::upstream(json!({"destinations": ["*"]}));
    go_to(&mut line, format!("a\"\n\u{1b}[é{}", "x".repeat(10_000)), 1);
    let warnings = lose_the_filter(&mut line);
    assert_one(&warnings, r#"jwt-split egress stopped splitting for "a\"\n\x1b[\xc3\xa9xx"#);
    assert!(warnings[0].len() < 600);
}

#[case]
fn each_kind_of_refusal_is_logged_once_a_minute() {
    let ingress = ingress(json!({}));
    let refuse = |value: &str, second: u64| {
        let proxy = Proxy { now: Duration::from_secs(second), ..Proxy::default() };
        let request = vec![header("authorization", value)];
        IngressExchange::default().on_request(&ingress, None, &list(&request), &proxy).unwrap_err();
        proxy.warnings.take()
    };
    let damaged = "jwt-split ingress refused a request: damaged wire value";
    assert_one(&refuse("Bearer split1.cut", 600), damaged);
    assert_eq!(refuse("Bearer split1.short", 659), [""; 0]);
    assert_one(&refuse("Bearer split9.a", 659), "jwt-split ingress refused a request: unknown");
    assert_one(&refuse("Bearer split1.cut", 660), damaged);
    // The clock was set back.
    assert_one(&refuse("Bearer split1.cut", 0), damaged);
}
