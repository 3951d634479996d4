//! How much of a long tail of destinations negotiation reaches, in each place.

use anyhow::Result;
use jwt_split_harness::{Options, Place};
use jwt_split_tests::long_tail::share_compressed;

use crate::Bench;
use crate::report::{Cell, Table};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let mut table =
        Table::new("negotiation", "Percent of calls compressed", ["2 workers", "8 workers"]);
    bench.progress.set_length(2);
    for (name, place) in [
        ("after load balancing", Place::AfterLoadBalancing),
        ("before routing", Place::BeforeRouting),
    ] {
        let mut cells = Vec::new();
        for workers in [2, 8] {
            let share =
                share_compressed(&Options { workers, ..Options::default().placed(place) }).await?;
            cells.push(Cell::exact(100.0 * share));
        }
        table.row(name, cells);
        bench.progress.inc(1);
    }
    Ok(vec![table])
}
