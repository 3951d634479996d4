//! Something around an egress filter that would go wrong with it, and the words for it.

use std::fmt::Display;

use crate::check::reach::Reach;

#[derive(Clone)]
pub(super) struct Hazard {
    /// How messages call the file or resource that has it.
    pub(super) label: String,
    pub(super) kind: Kind,
    pub(super) text: String,
    /// A cluster or a host. `None` stands for all.
    pub(super) destination: Option<String>,
    /// `None` stands for every proxy.
    pub(super) reach: Option<Reach>,
}

#[derive(Clone)]
pub(super) enum Kind {
    /// A call that the receiver's memory missed would not be sent again.
    Unretried,
    /// Envoy reads this header after the filter has edited it.
    ReadsHeader(String),
    /// Filters run again on the edited headers.
    SecondPass,
    /// Connections have no addresses of their own.
    Tunnel,
}

/// The file or resource that is being read, and the destination that its current part is about.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub(super) label: &'a str,
    pub(super) destination: Option<&'a str>,
}

impl<'a> Origin<'a> {
    pub(super) fn new(label: &'a str) -> Self {
        Self { label, destination: None }
    }

    pub(super) fn to(self, destination: &'a str) -> Self {
        Self { destination: Some(destination), ..self }
    }

    pub(super) fn destination_name(self) -> &'a str {
        self.destination.unwrap_or("any destination")
    }

    pub(super) fn unretried(self, fault: impl Display, remedy: impl Display) -> Hazard {
        self.hazard(
            Kind::Unretried,
            format!(
                "{fault}, so a missed reference would fail its call: {remedy}, or turn \
                 `references` off"
            ),
        )
    }

    pub(super) fn hashed(self, header: &str) -> Hazard {
        let (header, destination) = (header.to_ascii_lowercase(), self.destination_name());
        let text = format!(
            "calls to {destination} are hashed on `{header}`, which Wasm leaves compressed, so \
             a retry goes to another pod: {USE_NATIVE}, hash on another header, or {EXCLUDE}"
        );
        self.hazard(Kind::ReadsHeader(header), text)
    }

    pub(super) fn logged(self, header: &str) -> Hazard {
        let header = header.to_ascii_lowercase();
        let text = format!(
            "an access log prints `{header}`, and with Wasm would show the compressed token: \
             {USE_NATIVE}, or take the header out of the log"
        );
        self.hazard(Kind::ReadsHeader(header), text)
    }

    pub(super) fn redirected(self) -> Hazard {
        let text = format!(
            "after an internal redirect from {}, authentication would see the compressed token \
             that Wasm leaves, and refuse a valid token: {USE_NATIVE}, or {EXCLUDE}",
            self.destination_name()
        );
        self.hazard(Kind::SecondPass, text)
    }

    pub(super) fn tunnelled(self, cause: impl Display) -> Hazard {
        let text = format!(
            "{cause}. No receiver can prove to be its other end, so tokens stay whole there: if \
             every waypoint and pod there has the ingress filter, list the destination in \
             `covered_destinations`"
        );
        self.hazard(Kind::Tunnel, text)
    }

    fn hazard(self, kind: Kind, text: String) -> Hazard {
        let destination = self.destination.map(String::from);
        Hazard { label: self.label.to_owned(), kind, text, destination, reach: None }
    }
}

const USE_NATIVE: &str = "use the native module after load balancing";
const EXCLUDE: &str = "list the destination in `exclude_destinations`";
