//! The arguments that `analyze` and `train` share: where the samples are, and what stays private.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use jwt_split_core::{Config, Trainer};
use serde_json::json;

use crate::failure::{Exit, Failure};

#[derive(clap::Args)]
pub(crate) struct Source {
    /// Captures, access logs, tap output, HAR, traces or token lists [default: standard input]
    #[arg(value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,

    /// Take tokens only from this header; may be repeated [default: all headers]
    #[arg(long = "header", value_name = "NAME", value_parser = header_name)]
    pub(crate) headers: Vec<String>,

    /// Keep or show a value only if this many subjects share it
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MIN_SUBJECTS)]
    pub(crate) min_subjects: NonZeroUsize,
}

impl Source {
    /// The failure for an input that had `requests` requests but no JWT.
    pub(crate) fn no_tokens(&self, requests: u64) -> Failure {
        let (place, remedy) = match &self.headers[..] {
            [] => ("any header".to_owned(), "neither can wrapped or chunked cookies"),
            names => (format!("`{}`", names.join("` or `")), "without --header all are searched"),
        };
        Exit::Input.because(match requests {
            0 => "found no requests and no tokens; give a capture of cleartext HTTP, an access \
                  log or trace, or a list with one JWT on each line"
                .to_owned(),
            _ => format!(
                "found {}, but no readable JWT in {place}; encrypted and opaque tokens cannot be \
                 compressed, and {remedy}",
                crate::output::count(requests, "request"),
            ),
        })
    }
}

/// Accepts what the filters' `headers` key does.
fn header_name(name: &str) -> Result<String, &'static str> {
    let config = Config::from_json(json!({ "headers": [name] }).to_string().as_bytes());
    let accepted = config.ok().and_then(|mut config| config.headers.pop());
    accepted.ok_or("not the name of a header that can carry a token")
}

const DEFAULT_MIN_SUBJECTS: NonZeroUsize =
    NonZeroUsize::new(Trainer::DEFAULT_MIN_SUBJECTS).unwrap();
