//! `analyze --html`, and what no output of `analyze` may hold or do.

use std::fs;

use serde_json::json;

use crate::{File, calls, issuer, run, tokens};

/// The text and the page.
fn report(trace: &str) -> (String, String) {
    let page = File::with("");
    let printed = run(&["analyze", "--details", "--html", page.path()], trace);
    (printed.err.clone() + &printed.ok(), fs::read_to_string(page.path()).unwrap())
}

#[test]
fn the_page_has_the_advice_and_its_charts_and_needs_nothing_else() {
    let to = |host| calls(&tokens(10), 50, json!({"destination": host, "response_bytes": 9}));
    let trace = to("cart") + &to("ads");
    let (_, page) = report(&trace);
    let reason = &run(&["analyze", "--json"], trace).json()["recommendation"]["reasons"][0];
    assert!(page.contains(reason.as_str().unwrap()));
    assert_eq!(page.matches("<figure>").count(), 3);
    for outside in ["<script", "<link", "src=", "href=", "url(", "@import", "NaN"] {
        assert!(!page.contains(outside), "{outside}");
    }
}

#[test]
fn names_from_traffic_stay_text() {
    let hostile = [
        "<script>alert(1)</script>",
        "\"><img onerror=alert(1)>",
        "a\u{1b}[2j\u{202e}b",
        "a\nplugin: true\n- *",
        "*",
    ];
    let mut trace = calls(&tokens(5), 20, json!({"destination": "cart"}));
    for name in hostile {
        let mint =
            |user: u8| issuer().mint(&json!({"sub": user, "iss": name, name: "x".repeat(999)}));
        let tokens: Vec<_> = (0..3).map(|user| mint(user).unwrap()).collect();
        trace += &calls(&tokens, 30, json!({"destination": name}));
    }
    let (text, page) = report(&trace);

    // As an issuer, a claim and a destination, and in the page's chart too.
    assert_eq!(text.matches(r"a\u{1b}[2j").count(), 3, "{text}");
    assert_eq!(page.matches("&lt;script&gt;alert(1)&lt;/script&gt;").count(), 4);
    assert!(!page.contains("<script") && !page.contains("<img"));
    for output in [&text, &page] {
        assert!(!output.contains(['\u{1b}', '\u{202e}']) && !output.contains("\nplugin: "));
    }
}

#[test]
fn no_output_holds_a_token_or_one_users_host_or_path() {
    let tokens = tokens(10);
    let mut trace = calls(&tokens, 30, json!({"destination": "ann:secret@cart.shop"}));
    for (user, token) in tokens.iter().enumerate() {
        let own = json!({
            "destination": format!("private-{user}.tenants.example"),
            "path": format!("/users/private-{user}?access_token={token}"),
        });
        trace += &calls(std::slice::from_ref(token), 5, own);
    }
    let (text, page) = report(&trace);
    assert!(text.contains("withheld") && page.contains("withheld"));
    for output in [text, page, run(&["analyze", "--json"], trace).ok()] {
        assert!(output.contains("cart.shop"));
        assert!(!output.contains("private-") && !output.contains("secret"));
        assert!(tokens.iter().flat_map(|token| token.split('.')).all(|it| !output.contains(it)));
    }
}

#[test]
fn the_page_replaces_only_a_page() {
    let list = tokens(3).join("\n");
    let input = File::with(&list);
    run(&["analyze", "--html", input.path()], &list).fails(2, "not named .html");
    assert_eq!(fs::read_to_string(input.path()).unwrap(), list);

    let folder = tempfile::tempdir().unwrap();
    let page = |name| folder.path().join(name).to_str().unwrap().to_owned();
    for _ in 0..2 {
        run(&["analyze", "--html", &page("report.html")], &list).ok();
    }
    let failed = run(&["analyze", "--html", &page("missing/report.html")], &list);
    assert!(failed.out.starts_with("No verdict"));
    failed.fails(1, "cannot write");
}
