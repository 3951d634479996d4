//! What is compressed comes back exactly, for any input and any dictionary. The seeded cases here run on
//! wasm32 too, where `properties` cannot.

use std::slice;

use jwt_split_core::{CompressError, Dictionary, Trainer, packed, parts};

use crate::{
    case, forge,
    samples::{HEADER, claims, noise, token, token_of, trained_on},
};

/// Whether the token was packed at all.
#[track_caller]
pub fn round_trips(token: &[u8], dictionary: &Dictionary) -> bool {
    if let Ok(split) = parts::split(token) {
        assert_eq!(
            parts::join(split.header, &split.payload, split.signature).as_deref(),
            Ok(token)
        );
    }
    let Ok(wire) = packed::pack(token, dictionary) else { return false };
    assert!(wire.len() < token.len());
    assert!(wire.iter().all(|&byte| byte.is_ascii_graphic() && byte != b','));
    assert_eq!(
        packed::unpack(&wire, slice::from_ref(dictionary), token.len()).as_deref(),
        Ok(token)
    );
    true
}

/// A few bytes of `text` replaced, removed, added or repeated.
fn mutated(text: &[u8], seed: u64) -> Vec<u8> {
    let mut text = text.to_vec();
    for &[high, low, action, byte] in noise(seed, 4 + seed as usize % 8 * 4).as_chunks().0 {
        let at = usize::from(u16::from_be_bytes([high, low])) % text.len();
        let plausible = b"\"-=.0149aAfF\\/_+"[usize::from(byte) % 16];
        match action % 5 {
            0 => text[at] = byte,
            1 => text[at] = plausible,
            2 => drop(text.remove(at)),
            3 => text.insert(at, plausible),
            _ => text.extend_from_within(at..text.len().min(at + usize::from(byte))),
        }
    }
    text
}

#[case]
fn any_claims_round_trip() {
    let dictionaries = [Dictionary::built_in(), trained_on(0..30)];
    for seed in 0..4000 {
        let payload = mutated(claims(seed).as_bytes(), seed);
        let token = token_of(HEADER, &payload, &noise(seed, seed as usize % 70));
        assert!(
            dictionaries.iter().all(|dictionary| round_trips(&token, dictionary)),
            "seed {seed}"
        );
    }
}

#[case]
fn any_text_round_trips_or_is_left_alone() {
    let dictionary = trained_on(0..30);
    let packed = (0..8000)
        .filter(|&seed| round_trips(&mutated(&token(seed), seed * 8), &dictionary))
        .count();
    assert!((500..7500).contains(&packed), "{packed} were packed, so one side went untested");
}

/// Base64 is decoded many characters at a time, and in another way on each kind of processor.
#[case]
fn only_base64url_is_taken_for_it_at_any_place() {
    let (dictionary, token) =
        (Dictionary::built_in(), token_of(HEADER, claims(0).as_bytes(), &noise(0, 96)));
    for place in token.len() - 128..token.len() {
        for byte in 0..=u8::MAX {
            let mut token = token.clone();
            token[place] = byte;
            let is_base64url = byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
            let is_padding = byte == b'=' && place == token.len() - 1;
            assert!(
                round_trips(&token, &dictionary) == is_base64url || is_padding,
                "{byte} at {place}"
            );
        }
    }
}

/// The parser gives up on a text that makes it search too much, and sends the rest as bytes.
#[case]
fn claims_of_many_tiny_values_are_compressed_to_their_end() {
    let dictionaries = [Dictionary::built_in(), trained_on(0..30)];
    for item in [r#""?""#, r#""?":1"#, r#""?":"?""#, r#"{"?":["?"]}"#, r#"["?"]"#, r#""?":{}"#, "7"]
    {
        let letters = noise(0, 400).into_iter().map(|byte| char::from(b'a' + byte % 26));
        let items = Vec::from_iter(letters.map(|letter| item.replace('?', &letter.to_string())));
        let token = token_of(HEADER, format!(r#"{{"a":[{}]}}"#, items.join(",")).as_bytes(), b"");
        for dictionary in &dictionaries {
            let costs = packed::explain(&token, dictionary).unwrap();
            assert!(costs.iter().all(|cost| cost.method != "bytes"), "{item}");
        }
    }
}

#[case]
fn dictionaries_trained_on_anything_round_trip() {
    for seed in 0..40 {
        let odd_token =
            |user| token_of(HEADER, &mutated(claims(user).as_bytes(), seed + user % 3), b"");
        let mut trainer = Trainer::new().min_subjects(1).max_bytes(100 + seed as usize * 60);
        (0..8).for_each(|user| trainer.add(&odd_token(user)).unwrap());
        let dictionary = trainer.train().unwrap().to_string().parse().unwrap();
        assert!((0..20).all(|user| round_trips(&odd_token(user), &dictionary)), "seed {seed}");
    }
}

#[case]
fn any_dictionary_that_opens_round_trips() {
    let body = forge::dictionary_body(&trained_on(0..30).to_string());
    let mut opened = 0;
    for bit in (0..body.len() * 8).step_by(3) {
        let mut body = body.clone();
        body[bit / 8] ^= 1 << (bit % 8);
        if let Ok(dictionary) = forge::dictionary_line(&body).parse() {
            opened += 1;
            assert!(round_trips(&token(100), &dictionary), "bit {bit}");
        }
    }
    assert!(opened > 100);
}

#[case]
fn padding_is_kept_on_whichever_segments_have_it() {
    let token = String::from_utf8(token_of(
        b"{\"alg\":\"ES256\" }",
        b"{\"scope\":\"openid profile\"}",
        b"s",
    ))
    .unwrap();
    for padded in 0..8 {
        let segments = token.split('.').zip(0..).map(|(segment, position)| {
            let padding =
                if padded >> position & 1 == 1 { segment.len().wrapping_neg() % 4 } else { 0 };
            segment.to_owned() + &"=".repeat(padding)
        });
        assert!(round_trips(
            segments.collect::<Vec<_>>().join(".").as_bytes(),
            &Dictionary::built_in()
        ));
    }
}

#[case]
fn spellings_that_would_not_survive_are_refused() {
    let pack = |token: &[u8]| packed::pack(token, &Dictionary::built_in()).err();
    let unsigned = token_of(HEADER, claims(0).as_bytes(), b"");
    for signature in ["AB", "A", "AA=", "a+b/", "AAAA~"] {
        assert_eq!(pack(&[&unsigned, signature.as_bytes()].concat()), Some(CompressError::Inexact));
    }
    assert_eq!(pack(b"opaque.secret.value"), Some(CompressError::NotJwt));
    assert_eq!(
        pack(&token_of(b"{\"a\0\":1}", claims(0).as_bytes(), b"")),
        Some(CompressError::NotJwt)
    );
    assert_eq!(pack(&token_of(HEADER, &noise(0, 3000), b"")), Some(CompressError::NotSmaller));
    assert_eq!(pack(&token_of(HEADER, &vec![b' '; 800_000], b"")), Some(CompressError::TooLarge));
    for payload in [" {}", "{}\n", "{\"é\":1}", ""] {
        assert_eq!(
            parts::split(&token_of(HEADER, payload.as_bytes(), b"s")).err(),
            Some(CompressError::Inexact)
        );
    }
}

#[case]
fn explain_accounts_for_all_text() {
    let costs = packed::explain(&token(100), &trained_on(0..30)).unwrap();
    let text: Vec<u8> = costs.iter().flat_map(|cost| cost.text.clone()).collect();
    assert_eq!(text, [HEADER, b"\0", claims(100).as_bytes()].concat());
    assert!(costs.iter().any(|cost| cost.method == "signature" && cost.bits == 512));
}

#[case]
fn claims_that_exhaust_the_search_for_phrases_round_trip() {
    let almost = [&b"\"".repeat(4000)[..], b"!"].concat();
    let dictionary = forge::dictionary_of(&[b"@@".to_vec(), almost]).parse().unwrap();
    let payload = [claims(0).repeat(50).as_bytes(), b" @@", &b"\"".repeat(5000)].concat();
    let token = token_of(HEADER, &payload, b"");
    assert!(round_trips(&token, &dictionary));
    let costs = packed::explain(&token, &dictionary).unwrap();
    assert!(costs.iter().any(|cost| cost.method == "bytes" && cost.text.len() > 4000));
}
