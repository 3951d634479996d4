//! Which of many dictionaries packs a token.

use jwt_split_core::{Dictionary, Trainer, packed};
use serde_json::json;

use crate::{
    case,
    pair::Caller,
    proxy::header as field,
    samples::{HEADER, claims, token_of},
};

/// Trains a dictionary for each of 31 issuers, and sends a new user's token from each, with `header`
/// if given. `issued` takes an issuer and a user, and gives a header and claims.
#[track_caller]
fn assert_each_gets_its_own(issued: impl Fn(u64, u64) -> (String, String), header: Option<&[u8]>) {
    let dictionary_of = |issuer| {
        let mut trainer = Trainer::new();
        for (header, claims) in (0..8).map(|user| issued(issuer, user)) {
            trainer.add(&token_of(header.as_bytes(), claims.as_bytes(), b"")).unwrap();
        }
        trainer.train().unwrap()
    };
    let dictionaries: Vec<Dictionary> = (0..31).map(dictionary_of).collect();
    let mut caller =
        Caller::new(json!({"negotiate": false, "index": "never", "dictionaries": dictionaries}));

    for (own, issuer) in dictionaries.iter().zip(0..) {
        let (usual_header, claims) = issued(issuer, 100);
        let token = token_of(header.unwrap_or(usual_header.as_bytes()), claims.as_bytes(), b"");
        let sent = caller.send(&vec![field("authorization", &token)]);
        assert!(sent.headers[0].1 == packed::pack(&token, own).unwrap(), "issuer {issuer}");
    }
}

fn header_of(issuer: u64) -> String {
    format!(r#"{{"alg":"ES256","kid":"key{issuer}"}}"#)
}

/// The issuer's name comes late, after claims that are alike for all tenants.
fn tenant_claims(issuer: u64, user: u64) -> String {
    let claims = claims(user).replace(r#""iss":"https://id.atlas.example/t/41","#, "");
    claims.replace('}', &format!(r#","iss":"https://id.atlas.example/t/{issuer}"}}"#))
}

fn claims_without_issuer(issuer: u64, user: u64) -> String {
    format!(
        r#"{{"sub":"u{user}","realm{issuer}x":{user},"level{issuer}x":{user},"unit{issuer}x":{user}}}"#
    )
}

#[case]
fn the_key_tells_issuers_apart() {
    assert_each_gets_its_own(|issuer, user| (header_of(issuer), claims(user)), None);
}

#[case]
fn a_long_token_finds_its_issuer_from_its_start() {
    let issued = |issuer, user| {
        let ending = format!(r#","note":"{}"}}"#, "word ".repeat(1000));
        (header_of(issuer), claims_without_issuer(issuer, user).replace('}', &ending))
    };
    assert_each_gets_its_own(issued, Some(HEADER));
}

#[case]
fn the_name_tells_tenants_that_share_a_key_apart() {
    assert_each_gets_its_own(|issuer, user| (header_of(0), tenant_claims(issuer, user)), None);
}

#[case]
fn the_name_finds_the_issuer_after_a_key_rotation() {
    assert_each_gets_its_own(
        |issuer, user| (header_of(issuer), tenant_claims(issuer, user)),
        Some(HEADER),
    );
}

#[case]
fn the_first_claims_find_an_issuer_with_no_name_and_a_new_key() {
    let issued = |issuer, user| (header_of(issuer), claims_without_issuer(issuer, user));
    assert_each_gets_its_own(issued, Some(HEADER));
}
