//! Reading the configuration.

use jwt_split_core::{Config, EgressOutcome, Format, Ingress};
use serde_json::json;

use crate::{
    case,
    pair::{Caller, bearer, terms},
    samples::trained_on,
};

#[case]
fn no_configuration_is_valid() {
    for text in ["", " \r\n", "{}", "null", "\u{feff}{}"] {
        assert_eq!(Config::from_json(text.as_bytes()).unwrap(), Config::default());
    }
}

#[case]
fn the_defaults_learn_search_every_header_and_vouch_for_nothing() {
    let Config { learn, headers, references, covered_destinations, .. } = Config::default();
    assert!(learn && headers == ["*"] && !references && covered_destinations.is_empty());
}

#[case]
fn errors_name_the_key_and_never_quote_the_value() {
    for (json, expected) in [
        (json!({"fromat": "SECRET"}), "`fromat`: unknown key, expected one of `dictionaries`"),
        (json!({"format": "SECRET"}), "`format`: expected `packed` or `parts`"),
        (json!({"negotiate": "x, expected SECRET"}), "`negotiate`: expected a boolean"),
        (json!({"hpack_table_size": -1}), "`hpack_table_size`: expected a whole number"),
        (json!({"max_token_bytes": 0}), "`max_token_bytes`: expected 1 to 1048576"),
        (json!({"destinations": "SECRET"}), "`destinations`: expected a list"),
        (json!({"dictionaries": "SECRET"}), "`dictionaries`: expected a list"),
        (json!({"dictionaries": ["SECRET"]}), "`dictionaries[0]`: not a dictionary"),
        (
            json!({"retired_dictionaries": ["SECRET"]}),
            "`retired_dictionaries[0]`: not a dictionary",
        ),
        (json!({"headers": ["a", ":SECRET"]}), "`headers`: entry 1 is not the name of a header"),
        (json!({"headers": ["x-jwt-packed"]}), "`headers`: entry 0 is not the name of a header"),
        (json!({"headers": ["a", "A"]}), "`headers`: entry 1 repeats"),
        (json!(["SECRET"]), "the configuration is not a JSON object"),
    ] {
        let message = Config::from_json(json.to_string().as_bytes()).unwrap_err().to_string();
        assert!(message.starts_with(expected) && !message.contains("SECRET"), "{message}");
    }
}

#[case]
fn a_wrong_key_spares_the_others() {
    let dictionary = trained_on(0..5);
    let json = json!({"typo": 1, "format": "parts", "headers": ["X-Token"], "dictionaries": [7, dictionary]});
    let config = Config::from_json(json.to_string().as_bytes()).unwrap_err().into_valid_part();
    assert_eq!(
        (config.format, config.headers, config.dictionaries),
        (Format::Parts, vec!["x-token".into()], vec![dictionary])
    );
}

#[case]
fn every_key_is_read_and_named_in_the_error_for_an_unknown_one() {
    let defaults = json!(Config::default());
    assert_eq!(Config::from_json(defaults.to_string().as_bytes()).unwrap(), Config::default());
    let error = Config::from_json(br#"{"typo": 1}"#).unwrap_err().to_string();
    assert!(defaults.as_object().unwrap().keys().all(|key| error.contains(&format!("`{key}`"))));
}

#[case]
fn serde_gets_the_same_checks() {
    let read = serde_json::from_value::<Config>;
    assert_eq!(read(json!({"headers": ["Authorization"]})).unwrap().headers, ["authorization"]);
    for wrong in [json!({"max_token_bytes": u32::MAX}), json!({"headers": []}), json!({"typo": 1})]
    {
        assert!(read(wrong).is_err());
    }
}

#[case]
fn so_do_fields_that_are_set_by_hand() {
    let mut config = Config::default();
    (config.headers, config.max_token_bytes) = (vec!["Authorization".into()], u32::MAX);
    (config.covered_destinations, config.learn) = (vec!["*".into()], false);
    let ingress = Ingress::new(config.clone());
    assert!(terms(&ingress).ends_with(" max=65536 header=authorization"));

    let mut caller =
        Caller { egress: jwt_split_core::Egress::new(config), ..Caller::new(json!({})) };
    caller.negotiate(&ingress);
    assert_eq!(caller.call(&bearer(0), 0, Some(&ingress)), EgressOutcome::Inline);
}
