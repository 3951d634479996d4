//! Wire values that no egress wrote.

use jwt_split_core::{Dictionary, RestoreError, packed, parts};

use crate::{
    case, forge,
    samples::{HEADER, noise, token, token_of, trained_on},
};

const LIMIT: usize = 65_536;

#[case]
fn every_cut_and_every_changed_character_is_noticed() {
    let dictionaries = [trained_on(0..30)];
    let wire = packed::pack(&token(100), &dictionaries[0]).unwrap();
    for at in "split1.".len()..wire.len() {
        let mut changed = wire.clone();
        changed[at] = if wire[at] == b'a' { b'e' } else { b'a' };
        for damaged in [&wire[..at], &changed] {
            assert!(
                !packed::unpack(damaged, &dictionaries, LIMIT).unwrap_err().is_retryable(),
                "at {at}"
            );
        }
    }
}

#[case]
fn random_steps_give_an_error_or_a_bounded_token() {
    let dictionaries = [Dictionary::built_in(), trained_on(0..30)];
    for seed in 0..20_000 {
        let wire =
            forge::wire(dictionaries[seed as usize % 2].id(), &noise(seed, seed as usize % 200));
        match packed::unpack(&wire, &dictionaries, 2000) {
            Ok(token) => assert!(token.len() <= 2000),
            Err(error) => {
                assert!(
                    matches!(
                        error,
                        RestoreError::Malformed
                            | RestoreError::TooLarge
                            | RestoreError::Untaught
                            | RestoreError::Checksum
                    ),
                    "{error}"
                )
            }
        }
    }
}

#[case]
fn the_size_limit_is_exact_however_well_a_token_packs() {
    let token = token_of(HEADER, "{\"x\":\"y z\"},".repeat(3000).as_bytes(), b"");
    let wire = packed::pack(&token, &Dictionary::built_in()).unwrap();
    assert!(wire.len() < 100);
    assert_eq!(packed::unpack(&wire, &[], token.len() - 1), Err(RestoreError::TooLarge));
    assert_eq!(packed::unpack(&wire, &[], token.len()), Ok(token));
}

#[case]
fn what_another_release_could_restore_is_retryable() {
    let dictionary = trained_on(0..30);
    let wire = packed::pack(&token(100), &dictionary).unwrap();
    assert_eq!(
        packed::unpack(&wire, &[], LIMIT),
        Err(RestoreError::UnknownDictionary(dictionary.id()))
    );
    assert_eq!(packed::unpack(b"split3.abc", &[], LIMIT), Err(RestoreError::UnknownVersion));
}

#[case]
fn parts_cannot_smuggle_in_a_second_credential() {
    for signature in [&b"c2ln,Bearer other"[..], b"c2ln.more", b"c2ln\r\nx: y", b""] {
        assert_eq!(parts::join(b"e30", b"{}", signature), Err(RestoreError::Characters));
    }
}
