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
    /// An input that must be text is not.
    #[error("this is not text in UTF-8 or UTF-16")]
    NotText,
    /// A line is past the size limit.
    #[error("line {0} is longer than 1 MiB; put one token or one JSON object on each line")]
    LongLine(u64),
    /// A text that is read whole is past the size limit.
    #[error(
        "this is over the limit of 4 MiB for a configuration, dictionary, key set or token file"
    )]
    LongText,
}
