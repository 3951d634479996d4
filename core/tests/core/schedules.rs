//! Seeded random schedules. [`network`] checks each step; here is what must hold of a whole run.

use crate::{
    case,
    network::{self, Hazards, Totals},
    samples::noise,
};

fn run(hazards: Hazards) -> Totals {
    (0..150).fold(Totals::default(), |sum, seed| {
        let totals = network::run(&noise(seed, 4000), hazards);
        Totals {
            succeeded: sum.succeeded + totals.succeeded,
            references: sum.references + totals.references,
            misses: sum.misses + totals.misses,
            retried: sum.retried + totals.retried,
        }
    })
}

#[case]
fn delay_loss_and_a_full_store_cost_not_even_a_retry() {
    let totals = run(Hazards::default());
    assert!(totals.references * 10 > totals.succeeded, "{totals:?}");
    assert_eq!((totals.misses, totals.retried), (0, 0));
}

#[case]
fn nor_do_reloads_or_error_pages() {
    let totals = run(Hazards { reloads: true, error_pages: true, ..Hazards::default() });
    assert!(totals.references > 500, "{totals:?}");
    assert_eq!((totals.misses, totals.retried), (0, 0));
}

#[case]
fn restarts_and_clock_jumps_cost_only_retries() {
    let totals = run(Hazards { reloads: true, upheaval: true, ..Hazards::default() });
    assert!(totals.references > 500 && totals.misses > 50, "{totals:?}");
}

#[case]
fn a_proxy_that_mixes_connections_costs_only_retries() {
    for upheaval in [false, true] {
        let totals =
            run(Hazards { reloads: upheaval, upheaval, mixing_proxy: true, error_pages: upheaval });
        assert!(totals.references > 200 && totals.retried > 50, "{totals:?}");
    }
}
