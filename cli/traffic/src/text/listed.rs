//! A request whose headers a file lists one by one.

use crate::wanted::Wanted;
use crate::{Request, request};

pub(super) fn request<'a>(
    headers: impl IntoIterator<Item = (&'a str, &'a str)>,
    wanted: &Wanted,
) -> Request {
    let (mut request, mut fields) = (Request::default(), Vec::new());
    for (name, value) in headers {
        let mut name = name.to_ascii_lowercase();
        if name == "host" || name == ":authority" {
            name = ":authority".to_owned();
            request.destination = Some(request::destination(value.as_bytes()));
        } else if name == "content-length" {
            request.body_bytes = value.trim().parse().ok();
        }
        fields.push((name.into(), value.into()));
    }
    wanted.sort(fields, &mut request);
    request
}
