use std::collections::BTreeSet;
use std::fs;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_core::{Dictionary, packed};
use jwt_split_harness::workload;
use jwt_split_traffic::hpack::string_bytes;
use serde_json::{Value, json};

use crate::{File, data, issuer, run, tokens};

#[test]
fn the_expected_saving_holds_for_new_users() {
    let tokens = tokens(300);
    let trained = run(&["train"], tokens[..150].join("\n"));
    assert!(trained.err.contains("held out"), "{}", trained.err);
    let row = trained.err.lines().find_map(|line| line.strip_prefix("  this dictionary")).unwrap();
    let expected: f64 = row.split_whitespace().next().unwrap().parse().unwrap();

    let line = trained.ok();
    assert_eq!(line.lines().count(), 1);
    let dictionary: Dictionary = line.parse().unwrap();
    let bytes =
        |token: &String| string_bytes(&packed::pack(token.as_bytes(), &dictionary).unwrap());
    let actual = tokens[150..].iter().map(bytes).sum::<usize>() as f64 / 150.0;
    assert!((expected / actual - 1.0).abs() < 0.03, "expected {expected}, got {actual}");
}

#[test]
fn signatures_schemes_and_the_split_into_files_change_nothing() {
    let tokens = tokens(20);
    let clean = run(&["train"], tokens.join("\n")).ok();

    let unsigned: Vec<_> = tokens.iter().map(|token| token.rsplit_once('.').unwrap().0).collect();
    let without_signatures = run(&["train"], unsigned.join("\r\nBearer "));
    assert!(without_signatures.err.contains("20 tokens had no signature"));
    assert_eq!(without_signatures.ok(), clean);

    let half = File::with(tokens[..10].join("\n"));
    assert_eq!(run(&["train", "-", half.path()], tokens[10..].join("\n")).ok(), clean);
}

#[test]
fn too_few_subjects_names_the_option_that_helps() {
    let list = tokens(2).join("\n");
    run(&["train"], &list).fails(4, "--min-subjects 2");
    let lowered = run(&["train", "--min-subjects", "2"], &list);
    assert!(lowered.err.contains("too few subjects to hold some out"));
    assert!(lowered.ok().starts_with("dict1."));
}

#[test]
fn the_line_keeps_to_max_bytes() {
    let list = tokens(50).join("\n");
    assert!(run(&["train"], &list).ok().len() > 400);
    assert!(run(&["train", "--max-bytes", "400"], &list).ok().trim_end().len() <= 400);
}

#[test]
fn an_audit_shows_both_issuers_and_no_user() {
    let mut list = tokens(20);
    let other = issuer();
    list.extend((20..40).map(|user| {
        let mut claims = workload::claims(user);
        claims["iss"] = "https://backoffice7.example".into();
        other.mint(&claims).unwrap()
    }));
    let audit = run(&["inspect"], run(&["train"], list.join("\n")).ok()).ok();
    assert!(audit.contains("realms/customers") && audit.contains("backoffice7"), "{audit}");
    for claims in (0..40).map(workload::claims) {
        assert!(
            ["sub", "email"].iter().all(|name| !audit.contains(claims[name].as_str().unwrap()))
        );
    }
}

#[test]
fn an_excluded_claim_leaves_the_audit_and_an_absent_one_is_named() {
    let list = tokens(20).join("\n");
    let trained = run(&["train", "--exclude-claim", "iss", "--exclude-claim", "Email"], &list);
    assert_eq!(trained.err.matches("warning: ").count(), 1, "{}", trained.err);
    assert!(trained.err.contains("no sample has the claim \"Email\""));
    let audit = run(&["inspect"], trained.ok()).ok();
    assert!(audit.contains("shop-api") && !audit.contains("customers"), "{audit}");
    run(&["train", "--exclude-claim", ""], list).fails(2, "--exclude-claim");
}

#[test]
fn warns_of_the_copy_of_an_entra_tenant_id() {
    let issuer = issuer();
    let list = [1, 2, 3].map(|user| issuer.mint(&json!({"sub": user, "tid": "a", "rh": "1.YQ."})));
    let list = list.map(Result::unwrap).join("\n");
    let warns = |arguments: &[&str]| run(arguments, &list).err.contains("--exclude-claim rh");
    assert!(warns(&["train", "--exclude-claim=tid"]));
    assert!(!warns(&["train", "--exclude-claim=tid", "--exclude-claim=rh"]) && !warns(&["train"]));
}

#[test]
#[ignore = "needs JWT_SPLIT_DATA"]
fn no_group_or_tenant_of_keycloak_and_entra_is_left() {
    for issuer in ["keycloak", "keycloak-large", "entra-v1", "entra-v2-groups"] {
        let list = fs::read_to_string(data(&format!("issuers/{issuer}.txt"))).unwrap();
        let claims = |token: &str| -> Value {
            let json = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap());
            serde_json::from_slice(&json.unwrap()).unwrap()
        };
        let claims: Vec<_> = list.lines().map(claims).collect();
        let groups = claims.iter().filter_map(|one| one["groups"].as_array()).flatten();
        let values = groups.chain(claims.iter().map(|one| &one["tid"])).filter_map(Value::as_str);
        let values: BTreeSet<_> = values.collect();
        let held = |arguments: &[&str]| {
            let audit = run(&["inspect"], run(arguments, &list).ok()).ok();
            values.iter().filter(|value| audit.contains(&value[value.len() - 12..])).count()
        };
        assert!(held(&["train"]) > 10, "{issuer}");
        assert_eq!(
            held(&["train", "--exclude-claim=groups", "--exclude-claim=tid"]),
            0,
            "{issuer}"
        );
    }
}
