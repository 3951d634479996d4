//! How many users a hop serves before errors or a latency limit, when CPU is what runs out.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use jwt_split_harness::{Client, Hop, Protocol, Request, Runtime};
use jwt_split_tests::duplex::Duplex;
use tokio::time::sleep;

use crate::Bench;
use crate::inputs::calls;
use crate::line::Line;
use crate::load::{AT_ONCE, Latencies};
use crate::report::{Cell, Table};
use crate::setup::{packed, with_references};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let tokens = &bench.inputs.tokens;
    let warm_up = calls(Protocol::Grpc, &tokens[..500])?;
    let bare = Line::start(&Hop::plain(), false, &warm_up).await?;
    let wasm =
        Line::start(&packed(Runtime::Wasm, &bench.inputs.dictionary), false, &warm_up).await?;
    let native = with_references(Runtime::Native, &bench.inputs.dictionary);
    let native = Line::start(&native, false, &warm_up).await?;
    let addresses = [&bare, &wasm, &native].map(|line| line.egress.address());

    let columns = ["no filter", "Wasm", "native, references"];
    let mut users = Table::new(
        "capacity-users",
        format!("Users served with no error and p99 under {LIMIT_MS} ms"),
        columns,
    );
    let mut rates = Table::new("capacity-rate", "Calls or messages a second at that load", columns);
    bench.progress.set_length((STYLES.len() * ROUNDS * addresses.len()) as u64);
    for (name, protocol, is_stream) in STYLES {
        let requests = calls(protocol, tokens)?;
        let mut rounds = [[(0.0, 0.0); 3]; ROUNDS];
        for round in &mut rounds {
            for (result, address) in round.iter_mut().zip(addresses) {
                *result = climb(&Client::new(address), &requests, is_stream).await;
                bench.progress.inc(1);
            }
        }
        users.row(name, Cell::of_columns(&rounds.map(|round| round.map(|(users, _)| users))));
        rates.row(name, Cell::of_columns(&rounds.map(|round| round.map(|(_, rate)| rate))));
    }
    Ok(vec![users, rates])
}

/// The most users that were served, and their calls a second. It takes big steps until one
/// fails, then small ones from the last that passed.
async fn climb(client: &Client, requests: &[Request], is_stream: bool) -> (f64, f64) {
    let mut best = (0.0, 0.0);
    for factor in [2.0, 1.25, 1.07] {
        loop {
            let users = f64::max(best.0 * factor, FEWEST_USERS).round();
            let Some(crowd) = requests.get(..users as usize) else { break };
            match step(client, crowd, is_stream).await {
                Ok(latencies) if latencies.percentile_ms(99) <= LIMIT_MS => {
                    best = (users, latencies.count() as f64 / STEP.as_secs_f64());
                }
                _ => break,
            }
        }
    }
    best
}

/// Each user has a token, and pauses between calls.
async fn step(client: &Client, crowd: &[Request], is_stream: bool) -> Result<Latencies> {
    // Opened beforehand, or the rush to open them would be what is measured.
    let open = async |request| {
        if is_stream { Duplex::open(client, request).await.map(Some) } else { Ok(None) }
    };
    let streams: Vec<_> = stream::iter(crowd).map(open).buffered(AT_ONCE).try_collect().await?;
    let start = Instant::now() + RAMP_UP;
    let users = crowd.iter().zip(streams).zip(0..).map(|((request, mut stream), number)| {
        let (client, request) = (client.clone(), request.clone());
        let delay = RAMP_UP / 2 * number / crowd.len() as u32;
        tokio::spawn(async move {
            sleep(delay).await;
            let mut latencies = Vec::new();
            let mut due = Instant::now();
            while due < start + STEP {
                match &mut stream {
                    Some(stream) => stream.exchange(vec![0; request.body_bytes]).await.map(drop)?,
                    None => client.send_ok(&request).await?,
                }
                latencies.extend((due >= start).then(|| due.elapsed()));
                // Counting from when the call was due includes a backlog in the client itself.
                let pause = LONGEST_PAUSE.mul_f64(rand::random());
                due = Instant::now() + pause;
                sleep(pause).await;
            }
            anyhow::Ok((latencies, stream))
        })
    });
    let (latencies, streams): (Vec<_>, Vec<_>) =
        try_join_all(users).await?.into_iter().collect::<Result<_>>()?;
    try_join_all(streams.into_iter().flatten().map(|stream| stream.finish())).await?;
    Ok(Latencies::new(latencies.concat()))
}

const STYLES: [(&str, Protocol, bool); 3] = [
    ("REST over HTTP/1.1", Protocol::Http1, false),
    ("gRPC, unary calls", Protocol::Grpc, false),
    ("gRPC, one stream a user", Protocol::Grpc, true),
];
const FEWEST_USERS: f64 = 50.0;
const LIMIT_MS: f64 = 25.0;
/// Equal pauses would make the users march in step.
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
const RAMP_UP: Duration = Duration::from_millis(200);
const STEP: Duration = Duration::from_millis(400);
const ROUNDS: usize = 3;
