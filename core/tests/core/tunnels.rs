//! After load balancing, where all connections to an address look alike.

use jwt_split_core::{
    EgressOutcome as Outcome,
    host::{ConnectionIds, Counter, Total},
};
use serde_json::json;

use crate::{
    case,
    line::Line,
    pair::bearer,
    proxy::{Headers, header},
};

fn tunnel() -> Line {
    let mut line = Line::upstream(
        json!({"references": true, "index": "never", "exclude_destinations": ["pay.*"]}),
    );
    line.proxy.ids = Some(ConnectionIds::Shared);
    line
}

fn unanswered(line: &mut Line, status: &str) {
    let mut attempt = line.send(&bearer(0));
    line.finish(&mut attempt, vec![header(":status", status)]);
}

#[case]
fn each_cluster_behind_one_address_stands_alone() {
    let mut line = tunnel();
    assert_eq!(line.negotiate(&bearer(0)), 24);
    for (cluster, outcome) in [
        ("outbound|80||pay.shop.svc.cluster.local", Outcome::OtherDestination),
        ("outbound|80||stock.shop.svc.cluster.local", Outcome::Negotiating),
    ] {
        line.proxy.cluster = Some(cluster.into());
        assert_eq!(line.call(&bearer(0)), outcome);
    }
}

#[case]
fn a_new_connection_takes_a_new_run_of_answers() {
    for opener in [bearer(0), Headers::new()] {
        let mut line = tunnel();
        line.negotiate(&bearer(0));
        let earlier: Vec<_> = (0..100).map(|_| line.send(&bearer(0))).collect();
        line.proxy.connection = None;
        let mut opening = line.send(&opener);
        opening.exchange.on_end(&mut line.egress);
        line.proxy.connection = Some(1);
        for mut attempt in earlier {
            let answered = line.serve(&attempt);
            line.finish(&mut attempt, answered);
        }
        assert_eq!(line.negotiate(&bearer(0)), 24);
    }
}

#[case]
fn a_filter_that_comes_later_is_soon_used() {
    let mut line = tunnel();
    unanswered(&mut line, "200");
    assert_eq!(line.call(&bearer(0)), Outcome::BackingOff);
    line.wait(1);
    assert_eq!(line.negotiate(&bearer(0)), 24);
}

#[case]
fn pods_of_both_kinds_get_whole_tokens_until_idle_connections_have_closed() {
    let mut line = tunnel();
    line.call(&bearer(0));
    unanswered(&mut line, "200");
    for _ in 0..=60 {
        assert_eq!(line.call(&bearer(0)), Outcome::BackingOff);
        line.wait(60);
    }
    line.wait(600);
    assert_eq!(line.negotiate(&bearer(0)), 24);
}

#[case]
fn a_limiter_does_not_end_the_splitting() {
    let mut line = tunnel();
    line.negotiate(&bearer(0));
    unanswered(&mut line, "429");
    assert_eq!(line.call(&bearer(0)), Outcome::Inline);
}

#[case]
fn a_counter_tells_why_there_are_no_references() {
    let mut line = tunnel();
    assert!((0..60).all(|_| line.call(&bearer(0)) != Outcome::Reference));
    assert!(line.send(&bearer(0)).proxy.has_counted(Counter::Total(Total::ConnectionUnknown)));
}
