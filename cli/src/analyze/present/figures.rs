//! Numbers, as people read them.

use indicatif::HumanCount;

/// `1,234`
pub(super) fn whole(number: f64) -> String {
    format!("{}{}", if number <= -0.5 { "-" } else { "" }, HumanCount(number.abs().round() as u64))
}

/// `1,234`, `12.3`, `0.12`, `0.0012`
pub(super) fn amount(number: f64) -> String {
    match number.abs() {
        0.0 | 99.95.. => whole(number),
        1.0.. => format!("{number:.1}"),
        0.01.. => format!("{number:.2}"),
        _ => format!("{number:.4}"),
    }
}

/// `68%`, `1.3%`
pub(super) fn percent(share: f64) -> String {
    match (100.0 * share).abs() {
        ..0.05 => "0%".to_owned(),
        ..9.95 => format!("{:.1}%", 100.0 * share),
        _ => format!("{:.0}%", 100.0 * share),
    }
}

/// `$1,234`, `-$0.12`
pub(super) fn dollars(amount: f64) -> String {
    let sign = if amount <= -0.005 { "-" } else { "" };
    match amount.abs() {
        size @ 100.0.. => format!("{sign}${}", whole(size)),
        size => format!("{sign}${size:.2}"),
    }
}
