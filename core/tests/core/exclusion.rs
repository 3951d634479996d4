//! What `Trainer::exclude_claims` keeps out of a dictionary.

use jwt_split_core::{CompressError, Dictionary, Trainer, packed};

use crate::{
    case,
    samples::{HEADER, token_of},
    training::holds,
};

/// `members` follows a subject of the user's own.
fn token(user: usize, members: &str) -> Vec<u8> {
    token_of(HEADER, format!(r#"{{"sub":"u{user}",{members}}}"#).as_bytes(), b"")
}

/// Four users have each of `layouts`.
fn trained(layouts: &[&str], excluded: &[&str]) -> Dictionary {
    let excluded: Vec<_> = excluded.iter().map(ToString::to_string).collect();
    let mut trainer = Trainer::new().exclude_claims(&excluded);
    for (user, members) in layouts.iter().cycle().take(4 * layouts.len()).enumerate() {
        trainer.add(&token(user, members)).unwrap();
    }
    trainer.train().unwrap()
}

/// `gone` and `kept` are lists of words, all of which are learned if nothing is excluded.
#[track_caller]
fn assert_excludes(layouts: &[&str], claim: &str, gone: &str, kept: &str) {
    let (whole, without) = (trained(layouts, &[]), trained(layouts, &[claim]));
    for text in gone.split(' ') {
        assert!(holds(&whole, text) && !holds(&without, text), "{claim} left {text}");
    }
    for text in kept.split(' ') {
        assert!(holds(&without, text), "{claim} took {text}");
    }
    let token = token(99, layouts[0]);
    assert!(Trainer::has_claim(&token, claim));
    let packed = packed::pack(&token, &without).unwrap();
    assert_eq!(packed::unpack(&packed, &[without], 4096), Ok(token));
}

#[case]
fn all_that_a_claim_holds_goes_and_its_name_stays() {
    for (value, gone) in [
        (r#""oncology""#, "onco logy"),
        ("731942", "731 942"),
        (r#"["oncology", ["maternity"], "q7"]"#, "onco mater q7"),
        (r#"{"oncology": {"grade": ["surgeon", "}"]}, "q7": false}"#, "onco grade surg q7"),
        (r#"[{"wards": "oncology"}, {"x": "maternity"}]"#, "onco mater"),
        (r#""oncology", "wards": "maternity""#, "onco mater"),
    ] {
        let members = format!(r#""site":"harbour","wards" : {value},"shift":"night""#);
        assert_excludes(&[&members], "wards", gone, "harbour shift night");
    }
    assert!(holds(&trained(&[r#""wards":["oncology"]"#], &["wards"]), r#""wards":[""#));
}

#[case]
fn a_name_may_be_nested_a_path_dotted_or_a_url() {
    let members = r#""realm":{"roles":["surgeon"],"zone":"harbour"},"apps":[{"roles":"porter"}],
        "https:\/\/clinic.example\/roles":"midwife","k8s.io":{"pod.name":"triage"}"#;
    for (claim, gone, kept) in [
        ("roles", "surgeon porter", "harbour midwife"),
        ("realm.roles", "surgeon", "harbour porter"),
        ("apps.roles", "porter", "surgeon"),
        ("https://clinic.example/roles", "midwife", "surgeon porter"),
        ("k8s.io.pod.name", "triage", "surgeon"),
        ("pod.name", "triage", "surgeon"),
    ] {
        assert_excludes(&[members], claim, gone, kept);
    }
    for other in ["Roles", "oles", "name", "io", "surgeon", "zone.roles", "realm.", ""] {
        assert!(!Trainer::has_claim(&token(0, members), other), "{other}");
    }
}

#[case]
fn a_member_of_the_header_can_be_excluded() {
    let mut trainer = Trainer::new().exclude_claims(&["kid".into()]);
    for user in 0..4 {
        let claims = format!(r#"{{"sub":{user},"site":"harbour"}}"#);
        trainer.add(&token_of(br#"{"kid":"vault-key"}"#, claims.as_bytes(), b"")).unwrap();
    }
    let dictionary = trainer.train().unwrap();
    assert!(holds(&dictionary, "harbour") && !holds(&dictionary, "vault"));
}

#[case]
fn a_value_goes_from_other_claims_too_and_the_rest_of_them_stays() {
    let members = r#""iss":"https://login.clinic.example/7c41e9d2-55ab-4f03-9d6e-0b8a3f12c7e4/v9",
        "db":"main7C41E9D2-55AB-4F03-9D6E-0B8A3F12C7E4replica","tid":"7c41e9d2-55ab-4f03-9d6e-0b8a3f12c7e4""#;
    assert_excludes(&[members], "tid", "7c41 c7e4 7C41 C7E4", "login.clinic.example/ /v9 replica");

    let members = r#""aud":["pharmacy"],"access":{"pharmacy":["dispense"]},"site":"harbour""#;
    assert_excludes(&[members], "access", "pharm dispense", "harbour");

    let members = r#""ward":"\/north\/caf\u00e9","path":"wing/north/café/bed""#;
    assert_excludes(&[members], "ward", "north caf", "wing /bed");

    // The second users have no `wards`, and its values start alike.
    let layouts =
        [r#""wards":["onco","oncology","oncology-east"]"#, r#""at":"oncology-west, oncoming""#];
    assert_excludes(&layouts, "wards", "onco logy east", "west");
}

#[case]
fn a_short_value_goes_only_where_it_is_a_whole_string() {
    let members = r#""land":"zq","region":"zq","site":"plazqa","paid":true,"motto":"true grit""#;
    assert_excludes(&[members], "land", r#""zq"#, "plazqa");
    assert!(holds(&trained(&[members], &["paid"]), "true grit"));
}

#[case]
fn the_dictionary_does_not_depend_on_the_excluded_values() {
    let with = |ward: &str, lifetime: u32| {
        let members = format!(
            r#""site":"harbour","iat":1790000000,"exp":{},"ward":"{ward}","shift":"night""#,
            1_790_000_000 + lifetime
        );
        [&[][..], &["ward", "exp"]].map(|excluded| trained(&[&members], excluded))
    };
    let ([whole, without], [other_whole, other_without]) =
        (with("9f3c0a71be5d44c2", 300), with("d07e61c9a4b8f2355e1d", 7200));
    assert!(whole != other_whole && without == other_without);
}

#[case]
fn a_token_too_long_to_keep_whole_is_refused() {
    let long = token(0, &format!(r#""iss":"acme","pad":"{}","tid":"acme""#, "x".repeat(70_000)));
    assert_eq!(Trainer::new().add(&long), Ok(()));
    let mut excluding = Trainer::new().exclude_claims(&["tid".into()]);
    assert_eq!(excluding.add(&long), Err(CompressError::TooLarge));
}
