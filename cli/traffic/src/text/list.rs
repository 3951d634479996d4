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
        let lead = before.trim_end_matches("bearer ").trim_end_matches(['"', '\\']);
        is_cookie =
            lead.ends_with('=') && (names_cookie(lead) || (is_cookie && lead.contains(';')));
        if is_cookie {
            let cookie_tokens = Vec::from_iter(wanted.searches(b"cookie").then(|| token.into()));
            return Request { cookie_tokens, ..Request::default() };
        }
        let header = label(&before).filter(|name| is_header(name, wanted));
        let has_scheme = before.trim_end_matches(scan::is_blank).ends_with("bearer");
        let is_header_guessed = header.is_none() && !has_scheme && wanted.named().next().is_none();
        let header = Some(header.unwrap_or(wanted.usual())).filter(|h| wanted.allows(h.as_bytes()));
        let found = header.map(|name| Credential {
            header: Some(name.to_owned()),
            value: scan::credential(token, name),
        });
        Request { credentials: Vec::from_iter(found), is_header_guessed, ..Request::default() }
    })
}

/// Whether `name` is a header's, rather than a word of a log or a key of its own.
pub(super) fn is_header(name: &str, wanted: &Wanted) -> bool {
    wanted.names(name.as_bytes())
        || name.starts_with("x-")
        || name.ends_with("-authorization")
        || (name.contains('-') && name.contains("jwt"))
}

/// Whether `text` has the word that a header, a log's key or curl's option has for cookies.
fn names_cookie(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_ascii_alphabetic() && c != '/');
    words.any(|word| matches!(word, "cookie" | "cookies"))
}

/// The name in a text that ends like `name: `, `"name": ["bearer ` or `'name', '`.
fn label(text: &str) -> Option<&str> {
    let is_filler = |c| scan::is_blank(c) || matches!(c, '"' | '\'' | '[' | '\\');
    let text = text.trim_end_matches(is_filler).trim_end_matches("bearer");
    let text = text.trim_end_matches(is_filler);
    let text = text.strip_suffix(':').or(text.strip_suffix("',"))?.trim_end_matches(is_filler);
    text.rsplit(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_')).next()
}
