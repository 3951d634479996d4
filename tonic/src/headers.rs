//! Between `http`'s header map and the core's lists and edits.

use http::{HeaderMap, HeaderName, HeaderValue, Response, StatusCode};
use jwt_split_core::{Edit, Header};

pub(crate) fn list(headers: &HeaderMap) -> Vec<Header<'_>> {
    headers.iter().map(|(name, value)| (name.as_str().as_bytes(), value.as_bytes())).collect()
}

/// A token that was marked sensitive stays out of HPACK's table, whichever header it moves to.
pub(crate) fn apply(headers: &mut HeaderMap, edits: Vec<Edit>) {
    let is_sensitive =
        edits.iter().any(|edit| headers.get(&*edit.name).is_some_and(HeaderValue::is_sensitive));
    for (Edit { name, value }, adds) in Edit::steps(&edits) {
        let Ok(name) = HeaderName::try_from(&**name) else { continue };
        match value.as_deref().map(HeaderValue::from_bytes) {
            Some(Ok(mut value)) => {
                value.set_sensitive(is_sensitive);
                match adds {
                    true => drop(headers.append(name, value)),
                    false => drop(headers.insert(name, value)),
                }
            }
            // The core adds only printable ASCII.
            Some(Err(_)) => {}
            None => drop(headers.remove(name)),
        }
    }
}

pub(crate) fn apply_to_response<B>(response: &mut Response<B>, edits: Vec<Edit>) {
    let status = edits.iter().find(|edit| edit.name == STATUS).and_then(|edit| edit.value.as_ref());
    if let Some(Ok(status)) = status.map(|status| StatusCode::from_bytes(status)) {
        *response.status_mut() = status;
    }
    apply(response.headers_mut(), edits);
}

pub(crate) const STATUS: &str = ":status";
