//! The ingress filter's CPU beside what `jwt_authn` already spends on the same tokens.

use anyhow::Result;
use jwt_split_harness::{Algorithm, Hop, Issuer, Protocol, filter, workload};
use serde_json::{Value, json};

use crate::Bench;
use crate::inputs::{calls, config, mint};
use crate::line::Line;
use crate::report::{Cell, Table};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let columns = ["neither", "jwt_authn", "Wasm and jwt_authn", "ratio"];
    let mut table = Table::new(
        "verification",
        "Microseconds of the receiver's Envoy CPU a request, 100 users",
        columns,
    );
    let algorithms = [Algorithm::HS256, Algorithm::RS256, Algorithm::ES256];
    bench.progress.set_length((algorithms.len() * 2 * ROUNDS) as u64);
    for algorithm in algorithms {
        let issuer = Issuer::new(algorithm)?;
        let (tokens, dictionary) = mint(&issuer, 100)?;
        let requests = calls(Protocol::Grpc, tokens.iter().cycle().take(500))?;
        for (cache, has_cache) in [("off", false), ("on", true)] {
            let mut hops = [Hop::plain(), Hop::plain(), Hop::compressing(&config(&dictionary))];
            hops[1..]
                .iter_mut()
                .for_each(|hop| hop.ingress.filters.push(jwt_authn(&issuer, has_cache)));
            let mut lines = Vec::new();
            for hop in &hops {
                lines.push(Line::start(hop, false, &requests).await?);
            }
            let mut rounds = Vec::new();
            for _ in 0..ROUNDS {
                let mut times = [0.0; 3];
                for (time, line) in times.iter_mut().zip(&lines) {
                    [_, *time] = line.cpu_per_request(&requests).await?;
                }
                rounds.push([times[0], times[1], times[2], times[2] / times[1]]);
                bench.progress.inc(1);
            }
            table.row(format!("{algorithm:?}, cache {cache}"), Cell::of_columns(&rounds));
        }
    }
    Ok(vec![table])
}

fn jwt_authn(issuer: &Issuer, has_cache: bool) -> Value {
    let jwks = Issuer::jwks([issuer]).to_string();
    let mut provider =
        json!({"issuer": workload::ISSUER, "local_jwks": {"inline_string": jwks}, "forward": true});
    if has_cache {
        provider["jwt_cache_config"] = json!({"jwt_cache_size": 1000});
    }
    let rule = json!({"match": {"prefix": "/"}, "requires": {"provider_name": "shop"}});
    let config = json!({"providers": {"shop": provider}, "rules": [rule]});
    filter::built_in("envoy.filters.http.jwt_authn", "jwt_authn.v3.JwtAuthentication", config)
}

const ROUNDS: usize = 7;
