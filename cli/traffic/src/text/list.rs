//! One line of a list: each token in it is a request, in the header that the line says.

use crate::wanted::Wanted;
use crate::{Credential, Request, scan};

pub(super) fn requests<'a>(line: &'a str, wanted: &'a Wanted) -> impl Iterator<Item = Request> {
    let (mut end, mut is_cookie) = (0, false);
    scan::tokens(line).map(move |token| {
        let start = token.as_ptr().addr() - line.as_ptr().addr();
        let before = line[end..start].to_ascii_lowercase();
        end = start + token.len();

        // Only a cookie's value has a name of its own, and one header holds many cookies.
        let is_named =
            before.trim_end_matches("bearer ").trim_end_matches(['"', '\\']).ends_with('=');
        is_cookie = is_named && (before.contains("cookie") || (is_cookie && before.contains(';')));
        if is_cookie {
            return Request { cookie_tokens: vec![token.into()], ..Request::default() };
        }
        let header = label(&before).filter(|name| is_header(name, wanted));
        let header = header.unwrap_or(wanted.usual());
        let credential = credential(header.to_owned(), scan::credential(token, header));
        Request { credentials: vec![credential], ..Request::default() }
    })
}

/// Whether `name` is a wanted header's, rather than a word of a log or a key of its own.
pub(super) fn is_header(name: &str, wanted: &Wanted) -> bool {
    let is_spelt_like_one = name.contains('-') && name.starts_with(char::is_alphabetic);
    wanted.names(name.as_bytes()) || (is_spelt_like_one && wanted.allows(name.as_bytes()))
}

pub(super) fn credential(header: String, value: Vec<u8>) -> Credential {
    Credential { header: Some(header), value, wire_bytes: 0, hit: false }
}

/// The name in a text that ends like `name: ` or `"name": ["bearer `.
fn label(text: &str) -> Option<&str> {
    let is_filler = |c| scan::is_blank(c) || matches!(c, '"' | '\'' | '[' | '\\');
    let text = text.trim_end_matches(is_filler).trim_end_matches("bearer");
    let text = text.trim_end_matches(is_filler).strip_suffix(':')?.trim_end_matches(is_filler);
    text.rsplit(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_')).next()
}
