use std::fmt;

/// A part of the input that was left out. The rest was still read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Notice {
    /// What was wrong.
    pub problem: Problem,
    /// How many lines, packets, connections or requests had the problem.
    pub count: u64,
    /// Which input had it, counted from 0.
    pub input: usize,
    /// The first line or packet that had it, counted from 1.
    pub first: u64,
}

/// Each problem with what is counted, what happened to that, and the remedy.
macro_rules! problems {
    ($($name:ident: $unit:literal, $cause:literal, $remedy:literal;)*) => {
        /// Why a part of the input was left out.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Problem {
            $(#[doc = concat!("A ", $unit, " ", $cause, ".")] $name,)*
        }

        const WORDING: &[[&str; 3]] = &[$([$unit, $cause, $remedy]),*];
    };
}

problems! {
    NoToken: "line", "skipped: no JWT found",
        "Put each token whole on one line";
    BadJson: "line", "skipped: not valid JSON",
        "Put each JSON object whole on one line";
    LooseJson: "line", "read for tokens only: not valid JSON",
        "For times, sizes and destinations to count, write strict JSON";
    BadRecording: "line", "read for tokens only: the start of an incomplete or altered HAR file or tap trace",
        "Give it whole, as it was exported";
    BadNumber: "line", "with a time or a size that was ignored",
        "Give `t` and sizes as plain numbers, such as 1.5, and `start_time` as \
         2026-01-05T10:00:00Z";
    Tls: "connection", "skipped: encrypted with TLS",
        "Capture between the application and its sidecar (`tcpdump -i lo` in the pod), \
         or give a list of tokens";
    OtherProtocol: "connection", "skipped: no HTTP request found",
        "If it carries HTTP, capture for longer; if not, filter it out by its port";
    Gap: "connection", "with missing segments, read on from the next request",
        "Capture whole packets, with a larger buffer (`tcpdump -s 0 -B 65536`), and give \
         all the files of a rotated capture";
    BadHttp: "connection", "with invalid HTTP, read on from the next request",
        "Look at that packet in Wireshark, or capture again";
    Oversized: "connection", "with a head or HPACK table of more than 1 MiB, read on from the next request",
        "To judge the tokens in it, give them as a list";
    Crowded: "connection", "dropped and joined again midway, counting repeats: too many were open at once",
        "Capture fewer, with a filter on the host or port";
    Lost: "request", "lost: not captured whole, or drawing on HPACK entries that were not captured",
        "A few are usual where a connection is joined midway; if they are many, start the \
         capture before the client connects";
    Snapped: "packet", "cut short by the capture's snapshot length",
        "Capture whole packets (`tcpdump -s 0`)";
    LinkType: "packet", "skipped: the link type is not Ethernet, Linux cooked, loopback or raw IP",
        "Capture on another interface (`tcpdump -i any`)";
    CutOff: "packet", "lost: the file is cut off there, and was read up to that point",
        "Stop tcpdump with Ctrl-C before copying the file";
    TextCutOff: "line", "lost: the file is cut off there, and was read up to that point",
        "Let gzip finish before copying the file";
    Damaged: "packet", "unreadable: the file is damaged there, and was read up to that point",
        "Copy it again as binary, with no terminal in between (`kubectl exec` without -t)";
    NotRestored: "request", "with a compressed token that could not be restored",
        "If it was compressed with a trained dictionary, give that with --dictionary";
    Untaught: "request", "with a token whose learned dictionary was taught before the recording began",
        "Record between the application and its sidecar, or from the caller's start";
    NameAlone: "request", "with only a reference (split2), and no token seen for it on the same connection",
        "A reference holds no token: record between the application and its sidecar, or \
         give --dictionary if the token itself could not be restored";
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { problem, count, first, .. } = *self;
        let [unit, cause, remedy] = WORDING[problem as usize];
        let place = match (problem, unit) {
            (Problem::NotRestored | Problem::NameAlone | Problem::Untaught, _) => "packet or line",
            (_, "line") => unit,
            _ => "packet",
        };
        match count {
            1 => write!(f, "1 {unit} {cause} ({place} {first}). {remedy}."),
            _ => write!(f, "{count} {unit}s {cause} (the first at {place} {first}). {remedy}."),
        }
    }
}

/// A line or packet, counted from 1, of one of the inputs.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) input: usize,
    pub(crate) number: u64,
}
