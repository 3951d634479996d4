//! What each side does to a request's headers, negotiation aside.

use jwt_split_core::{EgressExchange, EgressOutcome as Outcome, Total, packed};
use serde_json::json;

use crate::{
    case,
    pair::{Caller, ascii_credential, bearer, ingress, receive, serve},
    proxy::{header, list},
    samples::{HEADER, claims, token, token_of, trained_on},
};

/// A caller that has finished negotiating.
fn eager(format: &str, index: &str) -> Caller {
    let mut caller = Caller::new(json!({"format": format, "index": index}));
    caller.negotiate(&ingress(json!({})));
    caller
}

const FORMS: [(&str, &str, Outcome); 3] = [
    ("packed", "never", Outcome::Inline),
    ("packed", "always", Outcome::Indexed),
    ("parts", "auto", Outcome::Parts),
];

#[case]
fn every_form_keeps_the_scheme_and_arrives_whole() {
    for (format, index, outcome) in FORMS {
        for scheme in ["Bearer ", "bearer ", "DPoP   ", ""] {
            let (mut caller, headers) = (eager(format, index), ascii_credential(scheme));
            assert!(
                caller.send(&headers).headers[0].1.starts_with(format!("{scheme}split").as_bytes())
            );
            assert_eq!(caller.call(&headers, 0, Some(&ingress(json!({})))), outcome);
        }
    }
}

#[case]
fn repeated_tokens_that_share_a_signature_stay_apart() {
    let (mut caller, ingress) = (eager("packed", "never"), ingress(json!({})));
    for user in [0, 0, 0, 1, 1, 0, 1] {
        let token = token_of(HEADER, claims(user).as_bytes(), &[7; 64]);
        assert_eq!(
            caller.call(&vec![header("authorization", token)], 0, Some(&ingress)),
            Outcome::Inline
        );
    }
}

#[case]
fn no_two_tokens_share_a_credential_in_any_form() {
    for (format, index, outcome) in FORMS {
        let mut caller = eager(format, index);
        let lookalikes =
            (0..20).flat_map(|user| [(user, 7), (user, 8)]).map(|(user, signature)| {
                let claims = claims(user).replace("Ångström", "Li");
                let token = token_of(HEADER, claims.as_bytes(), &[signature; 64]);
                let mut sent =
                    [(); 3].map(|()| caller.send(&vec![header("authorization", &token)]));
                assert!(
                    sent.iter()
                        .all(|again| again.outcome == outcome && again.headers == sent[0].headers)
                );
                sent[0].headers.remove(0)
            });
        assert_eq!(lookalikes.collect::<std::collections::BTreeSet<_>>().len(), 40);
    }
}

#[case]
fn a_name_beside_another_token_is_refused() {
    for (format, index, _) in &FORMS[1..] {
        let mut sent = eager(format, index).send(&ascii_credential("Bearer ")).headers;
        sent[0] = eager("packed", "always").send(&bearer(1)).headers.remove(0);
        assert_eq!(receive(&ingress(json!({})), &sent), Err(401));
    }
}

#[case]
fn a_second_egress_leaves_a_compressed_token_alone() {
    for (format, index, _) in FORMS {
        let once = eager(format, index).send(&ascii_credential("Bearer ")).headers;
        let twice = eager("packed", "never").send(&once);
        assert_eq!((twice.outcome, &twice.headers[0]), (Outcome::AlreadySplit, &once[0]));
        assert_eq!(receive(&ingress(json!({})), &twice.headers), Ok(ascii_credential("Bearer ")));
    }
}

#[case]
fn side_headers_go_when_a_route_removes_the_credential() {
    for (format, index, _) in FORMS {
        let mut headers = eager(format, index).send(&ascii_credential("Bearer ")).headers;
        headers.remove(0);
        assert_eq!(receive(&ingress(json!({"accept_bare_parts": true})), &headers), Ok(Vec::new()));
    }
}

#[case]
fn any_doubled_header_of_a_compressed_token_is_refused() {
    for (format, index, _) in FORMS {
        let sent = eager(format, index).send(&ascii_credential("Bearer ")).headers;
        for doubled in sent.iter().filter(|(name, _)| name != b"x-jwt-split-offer") {
            let headers = [sent.clone(), vec![doubled.clone()]].concat();
            assert_eq!(receive(&ingress(json!({})), &headers), Err(401));
        }
    }
}

#[case]
fn bare_parts_need_the_opt_in_and_never_replace_a_credential() {
    let parts = eager("parts", "auto").send(&ascii_credential("Bearer ")).headers[1..4].to_vec();
    let opted_in = ingress(json!({"accept_bare_parts": true}));
    assert_eq!(receive(&ingress(json!({})), &parts), Ok(parts.clone()));
    assert_eq!(receive(&opted_in, &parts), Ok(ascii_credential("Bearer ")));
    let beside = [bearer(1), parts].concat();
    assert_eq!(receive(&opted_in, &beside), Ok(beside));
}

#[case]
fn an_applications_own_payload_header_is_left_alone() {
    let headers = [ascii_credential("Bearer "), vec![header("x-jwt-payload", "theirs")]].concat();
    assert_eq!(
        eager("packed", "always").call(&headers, 0, Some(&ingress(json!({})))),
        Outcome::Indexed
    );
    assert_eq!(
        eager("parts", "auto").call(&headers, 0, Some(&ingress(json!({})))),
        Outcome::NoRoom
    );
}

#[case]
fn no_header_is_added_near_envoys_limits() {
    let crowded = [bearer(0), (0..95).map(|n| header(&format!("x-{n}"), "1")).collect()].concat();
    let heavy = [bearer(0), vec![header("cookie", [b'c'; 60_000])]].concat();
    for headers in [crowded, heavy] {
        let mut trusting = Caller::new(json!({"negotiate": false, "index": "always"}));
        (0..30).for_each(|_| _ = trusting.call(&bearer(0), 0, Some(&ingress(json!({})))));
        assert_eq!(trusting.send(&headers).outcome, Outcome::Inline);
        assert_eq!(Caller::new(json!({})).send(&headers).headers, headers);
        let offered = Caller::new(json!({})).send(&bearer(0)).headers;
        assert_eq!(serve(&ingress(json!({})), &offered, headers.clone()).1, headers);
    }
}

#[case]
fn doubled_credentials_are_left_alone() {
    let headers = [bearer(0), bearer(1)].concat();
    assert_eq!(eager("packed", "never").send(&headers).headers, headers);
}

#[case]
fn destinations_match_the_host_or_the_whole_name() {
    let config = json!({
        "negotiate": false,
        "destinations": ["*.svc.cluster.local", "backend", "edge-*-v*"],
        "exclude_destinations": ["*.legacy.svc.*"],
    });
    for (cluster, is_compressed) in [
        ("outbound|80|v2|cart.shop.svc.cluster.local", true),
        ("inbound-vip|80|http|CART.shop.svc.cluster.local", true),
        ("backend", true),
        ("edge-eu-v2", true),
        ("outbound|80||db.legacy.svc.cluster.local", false),
        ("outbound|443||cart.svc.cluster.local.example.com", false),
        ("outbound|443|backend|api.example.com", false),
        ("backend-2", false),
        ("PassthroughCluster", false),
    ] {
        let mut caller = Caller::new(config.clone());
        caller.proxy.cluster = Some(cluster.into());
        assert_eq!(caller.send(&bearer(0)).headers != bearer(0), is_compressed, "{cluster}");
    }
    let mut inbound = Caller::new(json!({"destinations": ["*"]}));
    inbound.proxy.cluster = Some("inbound|8080||".into());
    assert_eq!(inbound.send(&bearer(0)).outcome, Outcome::OtherDestination);
}

#[case]
fn observing_counts_and_changes_nothing() {
    let mut caller = Caller::new(json!({"observe_only": true}));
    let sent = caller.send(&bearer(0));
    assert!(sent.headers == bearer(0) && !sent.exchange.has_edited());
    let [before, after] =
        [Total::ObservedBefore, Total::ObservedAfter].map(|it| sent.proxy.total(it));
    assert_eq!((sent.outcome, before), (Outcome::Observed, token(0).len() as u64));
    assert!(after < before);
}

#[case]
fn the_issuers_own_dictionary_is_chosen_from_several() {
    let mut foreign = jwt_split_core::Trainer::new();
    for user in 0..10 {
        let claims = format!(r#"{{"sub":"{user}","realm":"elsewhere"}}"#);
        foreign.add(&token_of(br#"{"alg":"ES256"}"#, claims.as_bytes(), b"")).unwrap();
    }
    let (own, foreign) = (trained_on(0..30), foreign.train().unwrap());
    let mut caller =
        Caller::new(json!({"negotiate": false, "index": "never", "dictionaries": [foreign, own]}));
    assert!(
        caller.send(&bearer(100)).headers[0].1.ends_with(&packed::pack(&token(100), &own).unwrap())
    );
}

#[case]
fn debug_output_holds_no_token() {
    let mut caller = eager("parts", "auto");
    let (mut exchange, request) = (EgressExchange::default(), ascii_credential("Bearer "));
    let edits = exchange.on_request(&mut caller.egress, &list(&request), &caller.proxy);
    let printed = format!("{edits:?}");
    assert!(
        printed.contains("set x-jwt-payload")
            && !printed.contains("atlas")
            && !printed.contains("eyJ")
    );
}
