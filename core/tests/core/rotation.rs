//! Retiring a dictionary, whichever end hears of it first.

use std::sync::LazyLock;

use jwt_split_core::{Config, Dictionary, Egress, Side, packed};
use serde_json::{Value, json};

use crate::{
    case,
    line::Line,
    pair::{bearer, config, covered, ingress, terms},
    proxy::{header, value},
    samples::{token, trained_on},
};

static OLD: LazyLock<Dictionary> = LazyLock::new(|| trained_on(0..30));
static NEW: LazyLock<Dictionary> = LazyLock::new(|| trained_on(30..60));
const PLACES: [fn(Value) -> Line; 2] = [Line::upstream, Line::ahead];

fn commit(active: &Dictionary, retired: &[&Dictionary]) -> Value {
    json!({"dictionaries": [active], "retired_dictionaries": retired, "index": "never"})
}

/// Makes calls, of which none may fail, and checks which dictionary packs the next.
#[track_caller]
fn assert_settles_on(line: &mut Line, dictionary: &Dictionary) {
    for _ in 0..100 {
        line.call(&bearer(100));
        line.wait(1);
    }
    let attempt = line.send(&bearer(100));
    let expected = [b"Bearer ".to_vec(), packed::pack(&token(100), dictionary).unwrap()].concat();
    assert_eq!(value(&attempt.headers, "authorization"), Some(&expected[..]));
}

/// Takes each commit to one end and then the other. `used` is the dictionary in between, and after.
#[track_caller]
fn sync(line: &mut Line, commit: &Value, egress_first: bool, used: [&Dictionary; 2]) {
    for (is_egress, used) in [egress_first, !egress_first].into_iter().zip(used) {
        match is_egress {
            true => line.egress = Egress::new(config(covered(commit.clone()))),
            false => line.pod.replace(config(commit.clone())),
        }
        assert_settles_on(line, used);
    }
}

#[case]
fn two_commits_rotate_in_either_order() {
    for (place, egress_first) in PLACES.into_iter().flat_map(|one| [(one, true), (one, false)]) {
        let mut line = place(commit(&OLD, &[]));
        assert_settles_on(&mut line, &OLD);
        sync(&mut line, &commit(&NEW, &[&OLD]), egress_first, [&Dictionary::built_in(), &NEW]);
        sync(&mut line, &commit(&NEW, &[]), egress_first, [&NEW, &NEW]);
    }
}

#[case]
fn without_negotiation_the_new_one_starts_out_retired() {
    let forced = |mut commit: Value| {
        commit["negotiate"] = false.into();
        commit
    };
    for (egress_first, in_between) in [(true, &*NEW), (false, &*OLD)] {
        let mut line = Line::ahead(forced(commit(&OLD, &[])));
        sync(&mut line, &forced(commit(&OLD, &[&NEW])), egress_first, [&OLD, &OLD]);
        sync(&mut line, &forced(commit(&NEW, &[&OLD])), egress_first, [in_between, &NEW]);
        sync(&mut line, &forced(commit(&NEW, &[])), egress_first, [&NEW, &NEW]);
    }
}

#[case]
fn a_bad_token_is_still_refused_as_its_dictionary_retires() {
    for place in PLACES {
        let mut line = place(commit(&OLD, &[]));
        assert_settles_on(&mut line, &OLD);
        line.pod.load(config(commit(&NEW, &[&OLD])));
        let mut attempt = line.send(&bearer(100));
        let mut response = line.serve(&attempt);
        response[0] = header(":status", "401");
        assert_eq!(line.finish(&mut attempt, response), [header(":status", "401")]);
    }
}

#[case]
fn answers_say_nothing_of_a_retired_one_but_the_log_does() {
    assert_eq!(terms(&ingress(commit(&NEW, &[&OLD]))), terms(&ingress(commit(&NEW, &[]))));
    let line = Side::Ingress.describe(&Ok(config(commit(&NEW, &[&OLD]))));
    assert!(line.ends_with(&format!("holds [{:?}], and has retired [{:?}]", *NEW, *OLD)), "{line}");
}

#[case]
fn a_line_in_both_lists_is_an_error_and_counts_as_retired() {
    let json = json!({"dictionaries": [*OLD, *NEW], "retired_dictionaries": [*OLD]});
    let error = Config::from_json(json.to_string().as_bytes()).unwrap_err();
    let expected = format!("`dictionaries`: {:08x} is in `retired_dictionaries` too", OLD.id());
    assert!(error.to_string().starts_with(&expected), "{error}");
    let valid = error.into_valid_part();
    assert_eq!([valid.dictionaries, valid.retired_dictionaries], [[NEW.clone()], [OLD.clone()]]);
}

#[case]
fn a_full_list_can_retire_at_once() {
    let mut full = Config::default();
    full.dictionaries = vec![NEW.clone(); 31];
    full.retired_dictionaries = vec![OLD.clone(); 31];
    let mut over = full.validated().unwrap();
    over.retired_dictionaries.push(OLD.clone());
    let error = over.validated().unwrap_err();
    assert_eq!(error.to_string(), "`retired_dictionaries`: expected at most 31");
}
