//! Token cost, measured by the tap. Run with `--nocapture` to see the figures.

use anyhow::Result;
use jwt_split_harness::{
    Algorithm, Codec, Cost, Hop, Issuer, Options, Protocol, Request, Runtime, binary, workload,
};
use jwt_split_tests::{data, envoys, fixtures, on_each_runtime, peer_metadata};
use serde_json::{Value, json};

on_each_runtime!(compressing_saves_bytes_at_any_table_size);

/// The inputs to one comparison.
pub(crate) struct Scenario {
    pub(crate) options: Options,
    pub(crate) peer_metadata: bool,
    pub(crate) requests: Vec<Request>,
    pub(crate) dictionary: String,
}

impl Scenario {
    /// Envoy's default codec and table, with a dictionary trained on `training`.
    pub(crate) fn new(training: &[String], requests: Vec<Request>) -> Result<Self> {
        let (options, dictionary) = (envoys::default()?, fixtures::train(training)?);
        Ok(Self { options, peer_metadata: false, requests, dictionary })
    }

    /// For many hops: the native module sends the same bytes, and starts in a tenth of the time.
    pub(crate) fn natively(self) -> Result<Self> {
        let envoy = envoys::pinned(binary::DEFAULT_VERSION, Codec::Nghttp2)?;
        Ok(Self { options: Options { runtime: Runtime::Native, ..envoy }, ..self })
    }

    /// Calls by `users` users, none of whom the dictionary has seen.
    fn shop(users: u64, requests: usize) -> Result<Self> {
        let tokens = workload::tokens(&Issuer::new(Algorithm::RS256)?, 0..users + 50)?;
        Self::new(&tokens[..50], workload::requests(&tokens[50..], requests)?)
    }

    pub(crate) async fn plain(&self) -> Result<f64> {
        self.token_bytes(Hop::plain()).await
    }

    /// The cost with the dictionary and the table size, unless `config` sets them otherwise.
    pub(crate) async fn compressing(&self, config: Value) -> Result<f64> {
        let table = self.options.hpack_table_size;
        let mut whole = json!({"dictionaries": [self.dictionary], "hpack_table_size": table});
        for (key, value) in config.as_object().into_iter().flatten() {
            whole[key] = value.clone();
        }
        self.token_bytes(Hop::compressing(&whole)).await
    }

    /// On a hop with Istio's headers, which a token that is indexed in vain evicts.
    pub(crate) async fn assert_auto_is_near_the_best(self, name: &str) -> Result<()> {
        let scenario = Self { peer_metadata: true, ..self.natively()? };
        let mut costs = Vec::new();
        for index in ["auto", "always", "never"] {
            costs.push(scenario.compressing(json!({"index": index})).await?);
        }
        let (auto, best) = (costs[0], costs[1].min(costs[2]));
        println!("{name}: auto {auto:.1}, always {:.1}, never {:.1}", costs[1], costs[2]);
        assert!(auto <= (best + 15.0).max(best * 1.1));
        Ok(())
    }

    async fn token_bytes(&self, hop: Hop) -> Result<f64> {
        let hop = if self.peer_metadata { peer_metadata::exchange(hop) } else { hop };
        let (hop, requests) = (hop.with_options(&self.options), &self.requests);
        let (traffic, baseline) = tokio::try_join!(hop.traffic(requests), hop.baseline(requests))?;
        Ok(Cost::new(traffic, baseline, requests.len()).token_bytes)
    }
}

fn one_call_each<'a>(tokens: impl IntoIterator<Item = &'a String>) -> Result<Vec<Request>> {
    tokens
        .into_iter()
        .map(|token| Request::new(Protocol::Grpc, "/shop.Cart/Get").bearer(token))
        .collect()
}

async fn compressing_saves_bytes_at_any_table_size(options: Options) -> Result<()> {
    let mut scenario = Scenario::shop(60, 300)?;
    for hpack_table_size in [0, 4096, 65536] {
        scenario.options = Options { hpack_table_size, ..options.clone() };
        let (plain, packed) =
            (scenario.plain().await?, scenario.compressing(json!({"negotiate": false})).await?);
        println!(
            "{:?}, table {hpack_table_size}: plain {plain:.1}, packed {packed:.1}",
            options.codec
        );
        assert!(packed < plain * 0.6);
    }
    Ok(())
}

/// Each bound is a few bytes above today's figure.
#[tokio::test]
#[ignore = "slow"]
async fn minted_traffic_keeps_its_headline_figures() -> Result<()> {
    let scenario = Scenario::shop(200, 2000)?.natively()?;
    let plain = scenario.plain().await?;
    assert!((835.0..855.0).contains(&plain), "plain: {plain:.1}");
    for (config, most) in [
        (json!({"format": "parts"}), 560.0),
        (json!({"dictionaries": []}), 320.0),
        (json!({}), 235.0),
        (json!({"references": true}), 65.0),
    ] {
        let bytes = scenario.compressing(config.clone()).await?;
        println!("{config}: {bytes:.1}");
        assert!(bytes <= most);
    }
    Ok(())
}

#[tokio::test]
async fn references_cost_little_where_no_token_repeats() -> Result<()> {
    let (_, tokens) = fixtures::users(450)?;
    let mut scenario = Scenario::new(&tokens[..50], one_call_each(&tokens[50..])?)?.natively()?;
    for protocol in [Protocol::Grpc, Protocol::Http1] {
        scenario.requests.iter_mut().for_each(|request| request.protocol = protocol);
        let (without, with) = (
            scenario.compressing(json!({})).await?,
            scenario.compressing(json!({"references": true})).await?,
        );
        println!("{protocol:?}: {without:.1} without references, {with:.1} with");
        assert!(with <= without + 20.0);
    }
    Ok(())
}

#[tokio::test]
async fn compressing_saves_bytes_without_huffman_coding() -> Result<()> {
    let mut scenario = Scenario::shop(60, 200)?;
    for codec in [Codec::Nghttp2, Codec::Oghttp2] {
        // With no table, each request pays for every character.
        let options = envoys::pinned(binary::DEFAULT_VERSION, codec)?;
        scenario.options = Options { huffman: false, hpack_table_size: 0, ..options };
        let plain = scenario.plain().await?;
        let built_in =
            scenario.compressing(json!({"negotiate": false, "dictionaries": []})).await?;
        println!("{codec:?}, no Huffman: plain {plain:.1}, packed with no training {built_in:.1}");
        assert!(built_in < plain);
    }
    Ok(())
}

#[tokio::test]
#[ignore = "slow"]
async fn compressing_saves_bytes_for_any_number_of_users() -> Result<()> {
    for users in [1, 10, 200, 600] {
        let mut scenario =
            Scenario { peer_metadata: true, ..Scenario::shop(users, 600)?.natively()? };
        for request in &mut scenario.requests {
            let (trace, span) = (rand::random::<u128>(), rand::random::<u64>());
            request
                .headers
                .insert("traceparent", format!("00-{trace:032x}-{span:016x}-01").try_into()?);
        }
        let (plain, packed) = (scenario.plain().await?, scenario.compressing(json!({})).await?);
        println!(
            "{users} users, with Istio's and trace headers: plain {plain:.1}, packed {packed:.1}"
        );
        assert!(packed < plain * 0.6);
    }
    Ok(())
}

#[tokio::test]
async fn auto_indexing_suits_distinct_tokens() -> Result<()> {
    let tokens = workload::tokens(&Issuer::new(Algorithm::RS256)?, 0..550)?;
    let scenario = Scenario::new(&tokens[..50], one_call_each(&tokens[50..])?)?;
    scenario.assert_auto_is_near_the_best("all tokens distinct").await
}

#[tokio::test]
async fn auto_indexing_suits_one_repeated_token() -> Result<()> {
    Scenario::shop(1, 500)?.assert_auto_is_near_the_best("one token repeated").await
}

/// Bytes of each issuer's tokens 101 to 200 as a never-indexed `authorization`, when compressed
/// by zstd at level 3 with a 16 KiB dictionary from tokens 1 to 100.
const ZSTD_BYTES: [(&str, f64); 17] = [
    ("auth0", 412.0),
    ("aws-alb", 160.0),
    ("cognito-access", 420.0),
    ("cognito-id", 473.0),
    ("duende", 429.0),
    ("entra-v1", 767.0),
    ("entra-v2", 638.0),
    ("entra-v2-groups", 1716.0),
    ("github-actions", 461.0),
    ("google-iap", 174.0),
    ("google-id", 455.0),
    ("keycloak", 488.0),
    ("keycloak-large", 894.0),
    ("kubernetes", 435.0),
    ("okta", 410.0),
    ("spiffe", 134.0),
    ("supabase", 196.0),
];

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA"]
async fn seventeen_issuers_meet_their_targets() -> Result<()> {
    let (mut trained_product, mut built_in_product, mut above_zstd) = (1.0, 1.0, Vec::new());
    println!("{:16} {:>8} {:>8} {:>8} {:>8}", "issuer", "plain", "built-in", "trained", "zstd");
    for (issuer, zstd) in ZSTD_BYTES {
        let tokens = data::issuer_tokens(issuer)?;
        let scenario = Scenario::new(&tokens[..100], one_call_each(&tokens[100..])?)?.natively()?;
        let plain = scenario.plain().await?;
        let built_in =
            scenario.compressing(json!({"negotiate": false, "dictionaries": []})).await?;
        let trained = scenario.compressing(json!({"negotiate": false})).await?;
        println!("{issuer:16} {plain:8.0} {built_in:8.0} {trained:8.0} {zstd:8.0}");
        trained_product *= trained / plain;
        built_in_product *= built_in / plain;
        above_zstd.extend((trained > zstd * 1.05).then_some(issuer));
    }
    let [trained, built_in] =
        [trained_product, built_in_product].map(|p| p.powf(1.0 / ZSTD_BYTES.len() as f64));
    println!("geometric mean, share of plain: built-in {built_in:.3}, trained {trained:.3}");
    assert!(trained <= 0.32 && built_in <= 0.56);
    assert!(above_zstd.is_empty(), "more than 5% above zstd: {above_zstd:?}");
    Ok(())
}
