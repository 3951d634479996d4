//! Finds tokens in a text, whatever surrounds them: quotes, a header name, columns, a log's prose.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jwt_split_core::Marker;

/// Whether a header's value is a JWT or an inline marker, alone or after a scheme.
pub(crate) fn is_credential(value: &[u8]) -> bool {
    let mut words = value.split(|&byte| byte == b' ').filter(|word| !word.is_empty());
    let (Some(token), _scheme, None) = (words.next_back(), words.next(), words.next()) else {
        return false;
    };
    matches!(Marker::parse(token), Some(Marker::Inline(_)))
        || str::from_utf8(token).is_ok_and(|token| is_token(token) && token.chars().all(is_in_word))
}

/// Some frameworks keep the scheme in a cookie, with its space escaped.
pub(crate) fn with_spaces(text: &str) -> Cow<'_, str> {
    if text.contains("%20") { text.replace("%20", " ").into() } else { text.into() }
}

/// Spells a trace's value as a list's would be, unless it is more than a bearer token.
pub(crate) fn tidy(value: &str, header: &str) -> Vec<u8> {
    let value = value.trim_matches(is_blank);
    let value = without_prefix(value, header).and_then(|v| v.strip_prefix(':')).unwrap_or(value);
    let value = value.trim_matches(is_blank);
    let token = without_prefix(value, "bearer").unwrap_or(value).trim_matches(is_blank);
    match tokens(token).next() {
        Some(found) if found == token => credential(token, header),
        _ => value.as_bytes().to_vec(),
    }
}

/// Whether `line` is more likely a broken or opaque token than a title.
pub(crate) fn has_long_word(line: &str) -> bool {
    words(line).any(|word| word.len() > 40)
}

/// White space, and the invisible characters that copying and concatenating leave behind.
pub(crate) fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200b}' | '\u{1a}' | '\0')
}

pub(crate) fn credential(token: &str, header: &str) -> Vec<u8> {
    let scheme = if header.ends_with("authorization") { "Bearer " } else { "" };
    [scheme, token].concat().into_bytes()
}

/// Unlike the filters, it takes tokens of any length, and those whose signature was cut off.
pub(crate) fn tokens(line: &str) -> impl Iterator<Item = &str> {
    words(line).filter_map(|word| {
        // `=` may be padding inside a token, or come before one as in `access_token=eyJ...`.
        let after_name = word.split_once('=').map_or("", |(_, value)| value);
        [word, after_name].into_iter().find(|candidate| is_token(candidate)).map(without_full_stop)
    })
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|character| !is_in_word(character))
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_' | '.' | '=')
}

/// Whether `word` is dotted and begins with a JSON object in base64url.
fn is_token(word: &str) -> bool {
    let Some((header, _)) = word.split_once('.') else { return false };
    URL_SAFE_NO_PAD.decode(header.trim_end_matches('=')).is_ok_and(|json| {
        let json = json.trim_ascii();
        json.starts_with(b"{") && json.ends_with(b"}")
    })
}

fn without_full_stop(token: &str) -> &str {
    match token.strip_suffix('.') {
        Some(rest) if rest.matches('.').count() == 2 => rest,
        _ => token,
    }
}

fn without_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}
