//! Seeded random schedules. [`network`] checks each step; here is what must hold of a whole run.

use crate::{
    case,
    network::{self, Hazards, Totals},
    samples::noise,
};

fn run(hazards: Hazards) -> Totals {
    (0..if hazards.learning { 50 } else { 150 }).fold(Totals::default(), |sum, seed| {
        let totals =
            network::run(&noise(seed, if hazards.learning { 12_000 } else { 4000 }), hazards);
        Totals {
            succeeded: sum.succeeded + totals.succeeded,
            references: sum.references + totals.references,
            learned: sum.learned + totals.learned,
            misses: sum.misses + totals.misses,
            retried: sum.retried + totals.retried,
            strays: sum.strays + totals.strays,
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
fn nothing_but_an_ingress_filter_ever_reads_a_compressed_token() {
    for (reloads, learning) in [(false, false), (true, true)] {
        let error_pages = reloads;
        let totals =
            run(Hazards { middlemen: true, reloads, error_pages, learning, ..Hazards::default() });
        assert!(
            if learning { totals.learned > 200 } else { totals.references > 500 },
            "{totals:?}"
        );
        assert_eq!((totals.strays, totals.retried), (0, 0), "{totals:?}");
    }
}

/// The control: middlemen do read them where any answer counts.
#[case]
fn a_destination_that_is_covered_by_mistake_gives_no_one_anothers_token() {
    for upheaval in [false, true] {
        let totals = run(Hazards {
            reloads: upheaval,
            upheaval,
            middlemen: true,
            covered: true,
            error_pages: upheaval,
            learning: false,
        });
        assert!(totals.strays > 200 && totals.retried > 50, "{totals:?}");
    }
}

#[case]
fn with_learning_reloads_and_error_pages_cost_no_retry() {
    let totals =
        run(Hazards { reloads: true, error_pages: true, learning: true, ..Hazards::default() });
    assert!(totals.learned > 1000, "{totals:?}");
    assert_eq!((totals.misses, totals.retried), (0, 0));
}

#[case]
fn with_learning_every_hazard_costs_only_retries() {
    for middlemen in [false, true] {
        let totals = run(Hazards {
            reloads: true,
            upheaval: true,
            middlemen,
            covered: false,
            error_pages: true,
            learning: true,
        });
        assert!(totals.learned > 200 && totals.misses > 0, "{totals:?}");
        assert_eq!(totals.strays, 0);
    }
}
