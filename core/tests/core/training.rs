//! What a trained dictionary holds, and what it must not.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_core::{Dictionary, DictionaryError, TrainError, Trainer, packed};

use crate::{
    case,
    samples::{HEADER, claims, noise, token, token_of, trained_on},
};

pub fn holds(dictionary: &Dictionary, text: &str) -> bool {
    dictionary
        .trained_phrases()
        .any(|phrase| phrase.windows(text.len()).any(|window| window == text.as_bytes()))
}

fn trained(payloads: impl IntoIterator<Item = String>) -> Result<Dictionary, TrainError> {
    let mut trainer = Trainer::new();
    for payload in payloads {
        trainer.add(&token_of(HEADER, payload.as_bytes(), b"the same signature")).unwrap();
    }
    trainer.train()
}

#[case]
fn a_value_needs_three_subjects_however_many_tokens_carry_it() {
    let dictionary = trained((0..200).map(|serial| {
        let user = serial % 10;
        let ward = ["oncology", "oncology", "maternity", "maternity", "maternity"]
            .get(user)
            .unwrap_or(&"general");
        format!(r#"{{"sub":"patient{user}x","ward":"{ward}","jti":{serial},"iat":1790000000}}"#)
    }))
    .unwrap();
    assert!(holds(&dictionary, "maternity"));
    for private in ["oncol", "0x", "1790000", "signature"] {
        assert!(!holds(&dictionary, private), "{private}");
    }
}

#[case]
fn tokens_without_a_subject_count_as_one() {
    let error =
        trained((0..10).map(|serial| format!(r#"{{"jti":{serial},"act":{{"sub":"{serial}"}}}}"#)));
    assert_eq!(error, Err(TrainError::TooFewSubjects { found: 1, needed: 3 }));
}

#[case]
fn order_and_signatures_make_no_difference() {
    let mut unsigned = Trainer::new();
    for user in (0..30).rev() {
        unsigned
            .add(token_of(HEADER, claims(user).as_bytes(), b"").strip_suffix(b".").unwrap())
            .unwrap();
    }
    assert_eq!(unsigned.train(), Ok(trained_on(0..30)));
}

#[case]
fn order_makes_no_difference_to_which_samples_are_dropped() {
    // Unequal sizes leave gaps that a late sample could fill, and subjects have too many tokens.
    let tokens: Vec<_> = (0..1500)
        .map(|serial| {
            let filler = "z".repeat(usize::from(noise(serial, 1)[0]).pow(2) / 4);
            let user = if serial % 2 == 0 { serial % 60 } else { serial };
            let payload =
                format!(r#"{{"sub":{user},"team":"team{}","{serial}{filler}":0}}"#, serial % 97);
            token_of(HEADER, payload.as_bytes(), b"")
        })
        .collect();
    let [first, others @ ..] = [1, 7, 601, 1499].map(|stride| {
        let mut trainer = Trainer::new();
        (0..tokens.len()).for_each(|at| trainer.add(&tokens[at * stride % tokens.len()]).unwrap());
        (trainer.subjects(), trainer.train().unwrap())
    });
    assert!(first.0 < 750, "no subject was dropped");
    assert!(others.iter().all(|other| *other == first));
}

#[case]
fn progress_rises_to_one() {
    let (mut trainer, mut shares) = (Trainer::new(), Vec::new());
    (0..30).for_each(|user| trainer.add(&token(user)).unwrap());
    assert_eq!(trainer.train_with_progress(|share| shares.push(share)), Ok(trained_on(0..30)));
    assert!(shares.len() > 5 && shares.is_sorted() && shares.last() == Some(&1.0));
}

#[case]
fn two_issuers_in_one_file_are_both_learned() {
    let hosts = ["north.example/a", "south.example/b"];
    let payloads =
        (0..40).map(|user| format!(r#"{{"sub":{user},"iss":"https://{}"}}"#, hosts[user % 2]));
    let dictionary = trained(payloads).unwrap();
    assert!(hosts.iter().all(|host| holds(&dictionary, host)));
}

#[case]
fn a_new_key_and_a_new_claim_cost_only_themselves() {
    let dictionary = trained_on(0..30);
    let len = |header: &[u8], claims: &str, dictionary| {
        packed::pack(&token_of(header, claims.as_bytes(), b""), dictionary).unwrap().len()
    };
    let rotated = br#"{"alg":"ES256","kid":"Zx81LpQw0TnB","typ":"JWT"}"#;
    let extended = claims(100).replace(r#""badge""#, r#""floor":"ninth","badge""#);
    assert!(len(rotated, &extended, &dictionary) < len(HEADER, &claims(100), &dictionary) + 60);
}

#[case]
fn the_size_cap_holds() {
    for cap in [40, 200, 400] {
        let mut trainer = Trainer::new().max_bytes(cap);
        (0..30).for_each(|user| trainer.add(&token(user)).unwrap());
        assert!(trainer.train().unwrap().to_string().len() <= cap);
        assert_eq!(trainer.max_bytes(3).train(), Err(TrainError::NoRoom));
    }
}

#[case]
fn values_with_no_room_still_share_their_start() {
    let mut trainer = Trainer::new().max_bytes(400);
    for user in 0..300 {
        let depot = BASE64_URL_SAFE_NO_PAD.encode(noise(user % 100, 12));
        let payload = format!(r#"{{"sub":{user},"grants":["approve:depots:{depot}"]}}"#);
        trainer.add(&token_of(HEADER, payload.as_bytes(), b"")).unwrap();
    }
    let dictionary = trainer.train().unwrap();
    assert!(dictionary.trained_phrases().any(|phrase| phrase.ends_with(b"approve:depots:")));
}

#[case]
fn a_line_survives_editors_and_damage_is_named() {
    let dictionary = trained_on(0..30);
    let line = dictionary.to_string();
    let parse = |line: &str| line.parse::<Dictionary>();
    assert_eq!(parse(&format!("\u{feff}{}\r\n  {}\r\n", &line[..50], &line[50..])), Ok(dictionary));
    assert_eq!(parse(&line[..line.len() - 4]), Err(DictionaryError::Damaged));
    assert_eq!(parse(&line.replace("dict1", "dict2")), Err(DictionaryError::UnknownVersion));
    assert_eq!(parse("eyJhbGciOi"), Err(DictionaryError::NotDictionary));
    assert_eq!(parse(&line.repeat(1000)), Err(DictionaryError::TooLarge));
}
