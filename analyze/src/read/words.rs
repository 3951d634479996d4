//! Wording that every layer's notes share.

use indicatif::HumanCount;

/// `1 token`, `3,744 tokens`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(number), if number == 1 { "" } else { "s" })
}
