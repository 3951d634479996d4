use std::io;

/// Why an input could not be read. No variant quotes the input, which may hold tokens.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Reading failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The input is compressed or an archive.
    #[error("this is a {format} file; {remedy}")]
    Packaged {
        /// The name of the format.
        format: &'static str,
        /// How to get at the content.
        remedy: &'static str,
    },
    /// The input is neither text nor a capture.
    #[error("this is neither a pcap or pcapng capture nor text in UTF-8 or UTF-16")]
    Binary,
    /// The input is a capture with something before it.
    #[error(
        "this capture has text before it, as when it passes through a terminal, which also damages \
         it; capture again with `kubectl exec` without -t, and keep standard error out of the file"
    )]
    ThroughTerminal,
    /// Gzip and HPACK make too much of the input.
    #[error(
        "this unpacks, by gzip or HPACK, to over 8 MiB and over 300 times its size, which is the \
         limit; if it is gzipped, pipe it in through `gzip -dc`, or else give a shorter capture"
    )]
    Expansion,
    /// An input that must be text is not.
    #[error("this is not text in UTF-8 or UTF-16")]
    NotText,
    /// A line is past the size limit.
    #[error("line {0} is longer than 1 MiB; put one token or one JSON object on each line")]
    LongLine(u64),
    /// A JSON document is past the size limit.
    #[error(
        "the JSON that starts on line {0} is over the limit of 256 MiB; export it in parts, or \
         without the responses' content"
    )]
    LongDocument(u64),
    /// A text that is read whole is past the size limit.
    #[error("this is over the limit of {0} MiB for such a file")]
    LongText(u64),
}
