//! Reads requests and their tokens from packet captures, traces, logs and token lists.
//!
//! [`Reader`] tells the format from the content and streams, in bounded memory whatever the input.
//!
//! ```
//! let trace = br#"{"t": 0.5, "path": "/shop.Cart/Get", "authorization": "Bearer e30.e30.c2ln"}"#;
//! let mut requests = Vec::new();
//! let summary = jwt_split_traffic::Reader::default().read(&trace[..], |r| requests.push(r))?;
//!
//! assert_eq!(requests[0].credential(), Some(&b"Bearer e30.e30.c2ln"[..]));
//! assert!(summary.notices.is_empty());
//! # Ok::<(), jwt_split_traffic::Error>(())
//! ```

#![warn(missing_docs)]

mod capture;
mod error;
mod expansion;
pub mod hpack;
mod notice;
mod offline;
mod reader;
mod request;
mod scan;
mod sink;
mod summary;
mod text;
mod unnamed;
mod unpack;
mod wanted;

pub use error::Error;
pub use notice::{Notice, Problem};
pub use offline::{Departure, Filters, Sent};
pub use reader::{Reader, Reading, start_time};
pub use request::{Captured, Credential, Header, Protocol, Request};
pub use summary::{HopBytes, Summary};
pub use text::read_text;
