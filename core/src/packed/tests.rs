//! Packing is linear. These tests count work, and every call here also passes [`work::limit`].

use alloc::{vec, vec::Vec};
use core::iter;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use xxhash_rust::xxh64::xxh64;

use super::frame::{Decoded, Label};
use super::{best_frame, data_of, token_of};
use crate::codec::context::{Choice, ContextId};
use crate::codec::{encode, phrases::Phrase, step::Kind, table, work};
use crate::dictionary::{Dictionary, contents::Contents};

/// Stands for a random capital in a pattern, so that copies do not swallow the text.
const ANY_CAPITAL: u8 = b'?';

fn dictionary_of(phrases: impl IntoIterator<Item = Vec<u8>>, exact: &[usize]) -> Dictionary {
    let phrase = |text| Phrase { text, enters: Some(ContextId::START) };
    let exact = exact.iter().map(|&len| (16, Choice::Exact(Kind::Digits.with(len))));
    let context = iter::once((1, Choice::Open(Kind::Escape))).chain(exact).collect();
    let phrases = phrases.into_iter().map(phrase).collect();
    Dictionary::from_contents(Contents { phrases, contexts: vec![context] }).unwrap()
}

/// The work of packing `pattern`, repeated to `len` bytes.
fn work_of(pattern: &[u8], len: usize, dictionaries: &[Dictionary]) -> usize {
    let bytes = pattern.iter().cycle().zip(0..len as u64).map(|(&byte, position)| match byte {
        ANY_CAPITAL => b'A' + (xxh64(&position.to_le_bytes(), 0) % 26) as u8,
        _ => byte,
    });
    let payload = BASE64_URL_SAFE_NO_PAD.encode(bytes.collect::<Vec<_>>());
    let token = [b"eyJhIjoxfQ.", payload.as_bytes(), b".c2ln"].concat();

    let (last, others) = dictionaries.split_last().unwrap();
    let (others, start) = (Vec::from_iter(others), work::UNITS.get());
    let packed = Decoded::parse(&token)
        .and_then(|decoded| data_of(&best_frame(&decoded, last, &others), token.len()));
    let done = work::UNITS.get() - start;
    if let Ok(data) = packed {
        let find = |label| {
            let is_it = |it: &&Dictionary| matches!(label, Label::Id(id) if id == it.id());
            dictionaries.iter().find(is_it).map(Dictionary::decoder)
        };
        assert!(token_of(&data, token.len(), find).unwrap() == token);
    }
    done
}

#[track_caller]
fn assert_linear(pattern: &[u8], dictionaries: &[Dictionary]) {
    let [small, large] = [SMALL, 10 * SMALL].map(|len| work_of(pattern, len, dictionaries));
    assert!(small > 0 && large <= 15 * small, "{small} units of work grew to {large}");
}

#[test]
fn a_run_that_phrases_keep_cutting_is_not_rescanned() {
    for (pattern, phrase) in [
        (&b"??????approver"[..], &b"approver"[..]),
        (b"???+???approver", b"approver"),
        (b"\x80\x81\x82\x83\x84\x85\x86\x87\x88", b"\x81\x82\x83\x84\x85\x86\x87\x88"),
        (b"912345678", b"12345678"),
        (b"fdeadbeef", b"deadbeef"),
    ] {
        let dictionaries = [dictionary_of([phrase.to_vec()], &[])];
        assert_linear(pattern, &dictionaries);
    }
}

#[test]
fn phrases_that_almost_match_everywhere_cost_a_bounded_effort() {
    for unit in [&b"A"[..], b"\"", b"\",", b"\x80"] {
        let almost = |times| [&unit.repeat(times)[..], b"!"].concat();
        assert_linear(unit, &[dictionary_of([almost(4000)], &[])]);
        assert_linear(unit, &[dictionary_of((1..500).map(almost), &[])]);
    }
}

#[test]
fn codes_that_collide_are_not_all_searched() {
    let slot = |len| table::hash(encode::key(Kind::Digits.with(len), ContextId::START)) >> 52;
    let colliding: Vec<_> = (4..).filter(|&len| slot(len) == slot(3)).take(2000).collect();
    assert_linear(b"123\"", &[dictionary_of([b"\"".to_vec()], &colliding)]);
}

#[test]
fn many_dictionaries_cost_little_more_than_two() {
    let dictionaries = vec![dictionary_of([b"approver".to_vec()], &[]); 32];
    let [two, all] =
        [2, 32].map(|count| work_of(b"??????approver", 10 * SMALL, &dictionaries[..count]));
    assert!(all < two * 5 / 4, "{all} units of work, against {two}");
}

/// Stretches of every alphabet, and of what ends them.
fn fragment() -> impl Strategy<Value = Vec<u8>> {
    let byte = select(&b"???aAfgZ019\"\"-_+/ ,:\x80"[..]);
    (vec(byte, 1..5), 1..6usize).prop_map(|(bytes, times)| bytes.repeat(times))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_pattern_takes_linear_work_with_phrases_cut_from_it(
        fragments in vec(fragment(), 1..6),
        cuts in vec((0..100usize, prop_oneof![1..16usize, 1..2000usize], any::<bool>()), 1..12),
        dictionary_count in select(&[1, 2, 32][..]),
    ) {
        let pattern = fragments.concat();
        let phrases = cuts.iter().map(|&(start, len, is_spoiled)| {
            let cut = pattern.iter().copied().cycle().skip(start).take(len);
            cut.chain(is_spoiled.then_some(b'!')).collect()
        });
        assert_linear(&pattern, &vec![dictionary_of(phrases, &[]); dictionary_count]);
    }
}

/// The claims of a 5.8 KB token.
const SMALL: usize = 4350;
