//! Which headers are credentials.

use jwt_split_core::Dictionary;
use jwt_split_traffic::Reader;

use crate::compressed::{both_versions, inline};
use crate::{ANN, BOB, read};

fn found(reader: &Reader, file: &[u8]) -> Vec<String> {
    let mut credentials = Vec::new();
    reader.read(file, |request| credentials = request.credentials).unwrap();
    let lines = credentials.into_iter();
    lines.map(|c| format!("{}: {}", c.header.unwrap(), c.value.escape_ascii())).collect()
}

#[test]
fn all_headers_are_searched_unless_some_are_named() {
    let bare = &BOB["Bearer ".len()..];
    let headers = [
        ("x-id", bare),
        ("authorization", "Basic YTpi"),
        ("user-agent", "curl/8.5.0"),
        ("referer", &format!("http://shop/?token={bare}")),
        ("x-packed", &inline(&Dictionary::built_in())),
    ];
    let all =
        [format!("x-id: {bare}"), "authorization: Basic YTpi".into(), format!("x-packed: {ANN}")];
    let named = Reader::new(&["X-Packed".into(), "x-id".into()], &[]);
    for file in both_versions(&headers) {
        assert_eq!(found(&Reader::default(), &file), all);
        assert_eq!(found(&named, &file), [&*all[0], &all[2]]);
    }
}

#[test]
fn tokens_in_cookies_are_kept_apart() {
    let tokens = [ANN, BOB].map(|it| it["Bearer ".len()..].to_owned() + &"c2ln".repeat(12));
    let first = format!("theme=dark; session={}; ga=GA1.2.3", tokens[0]);
    for file in both_versions(&[("cookie", &first), ("cookie", &tokens[1])]) {
        let request = &read(&file).0[0];
        assert!(request.credentials.is_empty());
        assert_eq!(request.cookie_tokens, tokens.each_ref().map(String::as_bytes));
    }
}
