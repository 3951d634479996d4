//! What the standard application says that it received.

use anyhow::{Context, Result, ensure};
use http::{HeaderMap, HeaderName, HeaderValue};
use jwt_split_harness::Reply;

/// The reply to a request for [`ECHO_PATH`](jwt_split_harness::ECHO_PATH).
pub trait Echoed {
    /// The headers that the server received.
    fn echoed(&self) -> Result<HeaderMap>;
}

impl Echoed for Reply {
    fn echoed(&self) -> Result<HeaderMap> {
        ensure!(self.is_ok(), "the request failed with {:?}: {}", self.status, self.text());
        let mut headers = HeaderMap::new();
        for line in self.body.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
            let colon = line.iter().position(|byte| *byte == b':').context("not a header")?;
            let value = HeaderValue::from_bytes(&line[colon + 1..])?;
            headers.append(HeaderName::from_bytes(&line[..colon])?, value);
        }
        Ok(headers)
    }
}
