use std::time::Duration;

/// One request. It has no `Debug`, so that its token cannot reach a log by accident.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// When it was sent, from an origin that the input chooses. Lists have no times.
    pub time: Option<Duration>,
    /// Its `:path`. Lists have none.
    pub path: Option<String>,
    /// The size of its body. Only traces have one.
    pub body_bytes: Option<u64>,
    /// The whole value of its credential header, such as `Bearer eyJ...`.
    pub credential: Option<Vec<u8>>,
}
