//! Reading the configuration.

use jwt_split_core::{Config, Format};
use serde_json::json;

use crate::{case, samples::trained_on};

#[case]
fn no_configuration_is_valid() {
    for text in ["", " \r\n", "{}", "null", "\u{feff}{}"] {
        assert_eq!(Config::from_json(text.as_bytes()).unwrap(), Config::default());
    }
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
