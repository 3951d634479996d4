//! Something around an egress filter that would go wrong with it, and the words for it.

use std::fmt::Display;

use serde_json::Value;

use crate::check::json::{descendants, field, number, text};
use crate::check::reach::Reach;

pub(in crate::check) struct Hazard<'a> {
    pub(in crate::check) origin: Origin<'a>,
    pub(in crate::check) kind: Kind,
    pub(super) text: String,
}

#[derive(PartialEq)]
pub(in crate::check) enum Kind {
    /// A call that the receiver's memory missed would not be sent again.
    Unretried,
    /// Envoy reads this header after the filter has edited it.
    ReadsHeader(String),
    /// Filters run again on the edited headers.
    SecondPass,
    /// Connections have no addresses of their own.
    Tunnel,
    /// A connection ends before its receiver's answer can be used.
    OneRequest,
    /// A waypoint has no default retry policy.
    OldWaypoint,
}

/// The part of a file or resource that is being read.
#[derive(Clone, Default)]
pub(in crate::check) struct Origin<'a> {
    pub(super) label: &'a str,
    /// A cluster or a host. `None` stands for all.
    pub(in crate::check) destination: Option<String>,
    /// `None` stands for every proxy.
    pub(super) reach: Option<Reach<'static>>,
}

impl<'a> Origin<'a> {
    pub(super) fn new(label: &'a str) -> Self {
        Self { label, ..Self::default() }
    }

    pub(super) fn to(&self, destination: impl Into<String>) -> Self {
        Self { destination: Some(destination.into()), ..self.clone() }
    }

    pub(super) fn name(&self) -> &str {
        self.destination.as_deref().unwrap_or("any destination")
    }

    pub(super) fn hazard(&self, kind: Kind, text: String) -> Hazard<'a> {
        Hazard { origin: self.clone(), kind, text }
    }

    pub(super) fn unretried(&self, fault: impl Display, remedy: impl Display) -> Hazard<'a> {
        let effect = "so a missed reference would fail its call";
        self.hazard(
            Kind::Unretried,
            format!("{fault}, {effect}: {remedy}, or turn `references` off"),
        )
    }

    /// For a limit of `room` retries at once to `subject`, which the key `knob` would raise.
    pub(super) fn cramped(&self, subject: &str, knob: &str, room: u64) -> Option<Hazard<'a>> {
        let fault = format!("`{knob}` may allow only {room} retries at once to {subject}");
        (room < ENOUGH_ROOM)
            .then(|| self.unretried(fault, format!("set it to {ENOUGH_ROOM} or more")))
    }

    pub(super) fn hashed(&self, header: &str) -> Hazard<'a> {
        let (header, destination) = (header.to_ascii_lowercase(), self.name());
        let text = format!(
            "calls to {destination} are hashed on `{header}`, which Wasm leaves compressed, so \
             a retry goes to another pod: {USE_NATIVE}, hash on another header, or {EXCLUDE}"
        );
        self.hazard(Kind::ReadsHeader(header), text)
    }

    /// `reader` says what reads the header once the request has been sent.
    pub(super) fn reads(&self, reader: &str, header: &str) -> Hazard<'a> {
        let header = header.to_ascii_lowercase();
        let text = format!(
            "{reader} `{header}`, and with Wasm would get the compressed token: {USE_NATIVE}, or \
             leave that header out"
        );
        self.hazard(Kind::ReadsHeader(header), text)
    }

    /// The same for each header of a format anywhere in `part`. `%REQ(a?b)%` is `a`, or else `b`.
    pub(super) fn formats(&self, reader: &str, part: &Value) -> Vec<Hazard<'a>> {
        let commands = ["%REQ(", "%REQUEST_HEADER(", "%REQ_WITHOUT_QUERY("];
        let uses =
            descendants(part).flat_map(|it| commands.map(|name| text(it).split(name).skip(1)));
        let names =
            uses.flatten().filter_map(|rest| rest.split_once(')')).flat_map(|it| it.0.split('?'));
        names.map(|header| self.reads(reader, header)).collect()
    }

    pub(super) fn redirected(&self, cause: &str) -> Hazard<'a> {
        let text = format!(
            "after {cause} from {}, authentication would see the compressed token that Wasm \
             leaves, and refuse a valid token: {USE_NATIVE}, or {EXCLUDE}",
            self.name()
        );
        self.hazard(Kind::SecondPass, text)
    }

    pub(super) fn tunnelled(&self, cause: impl Display) -> Hazard<'a> {
        let text = format!(
            "{cause}. No receiver can prove to be its other end, so tokens stay whole there: if \
             every waypoint and pod there has the ingress filter, list the destination in \
             `covered_destinations`"
        );
        self.hazard(Kind::Tunnel, text)
    }
}

/// The conditions that `retry_on` lacks, in words. A refusal is `unavailable` for REST, and
/// `cancelled` for gRPC.
pub(super) fn lacking(retry_on: &str) -> Option<String> {
    let is_lacking = |needed: &&str| retry_on.split(',').all(|one| one.trim() != *needed);
    let lacking: Vec<_> = ["unavailable", "cancelled"].into_iter().filter(is_lacking).collect();
    (!lacking.is_empty()).then(|| format!("`{}`", lacking.join("` and `")))
}

/// How many retries a retry budget, Envoy's or Istio's, always allows at once.
pub(super) fn floor(budget: &Value) -> u64 {
    number(field(budget, "min_retry_concurrency")).filter(|&floor| floor > 0).unwrap_or(ENVOY_ROOM)
}

pub(super) const LOG: &str = "an access log prints";
pub(super) const RESPONSE: &str = "a response is made with";
/// Envoy's default number of retries at once, with a budget or without.
pub(super) const ENVOY_ROOM: u64 = 3;
/// Replacing a module has all references under way refused at once. How many that is depends on
/// the load, so this only tells a limit that was meant to be tight from one that was not.
const ENOUGH_ROOM: u64 = 100;
const USE_NATIVE: &str = "use the native module after load balancing";
const EXCLUDE: &str = "list the destination in `exclude_destinations`";
