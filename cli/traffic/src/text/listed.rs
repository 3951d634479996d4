//! A request whose headers a file lists one by one.

use super::list;
use crate::wanted::Wanted;
use crate::{Request, request, scan};

pub(super) fn request<'a>(
    headers: impl IntoIterator<Item = (&'a str, &'a str)>,
    wanted: &Wanted,
) -> Request {
    let mut request = Request::default();
    for (name, value) in headers {
        let name = match name.to_ascii_lowercase() {
            name if name == "host" => ":authority".to_owned(),
            name => name,
        };
        match &*name {
            ":authority" => request.destination = Some(request::destination(value.as_bytes())),
            ":path" => request.path = Some(value.to_owned()),
            "content-length" => request.body_bytes = value.trim().parse().ok(),
            _ => {}
        }
        if wanted.takes(name.as_bytes(), value.as_bytes()) {
            request.credentials.push(list::credential(name, value.into()));
            continue;
        }
        if wanted.searches(name.as_bytes()) {
            let is_cookie = name == "cookie";
            let tokens =
                if is_cookie { &mut request.cookie_tokens } else { &mut request.inner_tokens };
            tokens.extend(scan::embedded_tokens(value.as_bytes()));
        }
        request.listed_headers.push((name.into(), value.into()));
    }
    request
}
