//! Reports what became of one request.

use alloc::string::ToString;

use crate::metrics::{Counter, EgressOutcome, Side, Total};
use crate::{config::Config, host::Host};

/// `bytes` are those of its tokens, before the filter and after it.
pub(crate) fn report(outcome: Counter, bytes: [usize; 2], config: &Config, host: &impl Host) {
    host.count(outcome, 1);
    let totals = match outcome {
        Counter::Egress(EgressOutcome::Observed) => [Total::ObservedBefore, Total::ObservedAfter],
        _ => [Total::BytesBefore, Total::BytesAfter],
    };
    for (total, amount) in totals.into_iter().zip(bytes).filter(|_| !bytes.contains(&0)) {
        host.count(total.into(), amount as u64);
    }
    let (side, label) = match outcome {
        Counter::Egress(outcome) if config.filter_state => (Side::Egress, outcome.label()),
        Counter::Ingress(outcome) if config.filter_state => (Side::Ingress, outcome.label()),
        _ => return,
    };
    // A label and lengths, and no more. Zeros too, or a retry would show the attempt before it.
    let [before, after] = &bytes.map(|amount| amount.to_string());
    for (name, value) in [("outcome", label), ("bytes_before", before), ("bytes_after", after)] {
        host.set_filter_state(&["wasm.jwt_split_", side.label(), "_", name].concat(), value);
    }
}
