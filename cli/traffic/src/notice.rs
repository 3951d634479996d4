use std::fmt;

/// A part of the input that was left out. The rest was still read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Notice {
    /// What was wrong.
    pub problem: Problem,
    /// How many lines, packets, connections or requests had the problem.
    pub count: u64,
    /// The first line or packet that had it, counted from 1.
    pub first: u64,
}

/// Why a part of the input was left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    /// A line of a list holds no JWT.
    NoToken,
    /// A line of a trace is not a JSON object.
    BadJson,
    /// A trace's time or size is not a number from zero up.
    BadNumber,
    /// A connection is encrypted.
    Tls,
    /// A connection speaks HTTP/1.
    Http1,
    /// A connection began before the capture did.
    Midway,
    /// A connection speaks neither HTTP nor TLS.
    OtherProtocol,
    /// Segments of a connection are missing.
    Gap,
    /// A connection breaks the rules of HTTP/2 or HPACK.
    BadHttp2,
    /// A connection's headers or HPACK table are past the size limits.
    Oversized,
    /// A connection was forgotten to stay within the memory limit.
    Crowded,
    /// A packet was captured only in part.
    Snapped,
    /// A packet has a link type that is not supported.
    LinkType,
    /// The capture ends inside a packet.
    CutOff,
    /// The capture's own framing is broken.
    Damaged,
    /// A request's token is in a wire form that could not be rejoined.
    NotRejoined,
    /// A request has only its token's name, and no earlier one on its connection had the token.
    NameAlone,
}

impl Problem {
    /// What is counted, what happened to it, and the remedy.
    fn wording(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::NoToken => ("line", "skipped: no JWT found", "Put each token whole on one line"),
            Self::BadJson => {
                ("line", "skipped: not valid JSON", "Put each JSON object whole on one line")
            }
            Self::BadNumber => (
                "line",
                "with a `t`, `body_bytes` or `response_bytes` that was ignored",
                "Give seconds and bytes as plain numbers, such as 1.5",
            ),
            Self::Tls => (
                "connection",
                "skipped: encrypted with TLS",
                "Capture between the application and its sidecar (`tcpdump -i lo` in the pod), \
                 or give a list of tokens",
            ),
            Self::Http1 => (
                "connection",
                "skipped: HTTP/1, which has no HPACK",
                "To judge these tokens, give them as a list",
            ),
            Self::Midway => (
                "connection",
                "skipped: joined midway, and HPACK can only be decoded from the start",
                "Start the capture first, then restart the client",
            ),
            Self::OtherProtocol => (
                "connection",
                "skipped: not recognised as HTTP/2",
                "If HTTP/2 was expected, start the capture first, then restart the client",
            ),
            Self::Gap => (
                "connection",
                "read only up to a missing segment",
                "Capture whole packets, with a larger buffer (`tcpdump -s 0 -B 65536`)",
            ),
            Self::BadHttp2 => (
                "connection",
                "read only up to invalid HTTP/2",
                "Look at that packet in Wireshark, or capture again",
            ),
            Self::Oversized => (
                "connection",
                "read only up to a header list or HPACK table of more than 1 MiB",
                "To judge the tokens after it, give them as a list",
            ),
            Self::Crowded => (
                "connection",
                "dropped: too many were open at once",
                "Capture fewer, with a filter on the host or port",
            ),
            Self::Snapped => (
                "packet",
                "cut short by the capture's snapshot length",
                "Capture whole packets (`tcpdump -s 0`)",
            ),
            Self::LinkType => (
                "packet",
                "skipped: the link type is not Ethernet, Linux cooked, loopback or raw IP",
                "Capture on another interface (`tcpdump -i any`)",
            ),
            Self::CutOff => (
                "packet",
                "lost: the file is cut off there, and was read up to that point",
                "Stop tcpdump with Ctrl-C before copying the file",
            ),
            Self::Damaged => (
                "packet",
                "unreadable: the file is damaged there, and was read up to that point",
                "Copy it again as binary, with no terminal in between (`kubectl exec` without -t)",
            ),
            Self::NotRejoined => (
                "request",
                "with a split token that could not be rejoined",
                "If it was packed with a trained dictionary, give that with --dictionary",
            ),
            Self::NameAlone => (
                "request",
                "with only a token's name (split2), and no token seen for it on the same connection",
                "A reference holds no token: record between the application and its sidecar, or \
                 give --dictionary if the token itself could not be rejoined",
            ),
        }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { problem, count, first } = *self;
        let (unit, cause, remedy) = problem.wording();
        let place = match unit {
            "line" | "request" => unit,
            _ => "packet",
        };
        match count {
            1 => write!(f, "1 {unit} {cause} ({place} {first}). {remedy}."),
            _ => write!(f, "{count} {unit}s {cause} (the first at {place} {first}). {remedy}."),
        }
    }
}

/// Gathers notices, one for each kind of problem.
#[derive(Default)]
pub(crate) struct Notices(pub(crate) Vec<Notice>);

impl Notices {
    pub(crate) fn add(&mut self, problem: Problem, place: u64) {
        match self.0.iter_mut().find(|notice| notice.problem == problem) {
            Some(notice) => {
                notice.count += 1;
                notice.first = notice.first.min(place);
            }
            None => self.0.push(Notice { problem, count: 1, first: place }),
        }
    }
}
