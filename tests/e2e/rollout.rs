//! Adding, changing and removing the filters under load.

use anyhow::Result;
use jwt_split_harness::{
    Envoy, Hop, Issuer, Options, Place, RunningHop, Runtime, binary, filter, workload,
};
use jwt_split_tests::load::{Lane, Load};
use jwt_split_tests::memory::Memory;
use jwt_split_tests::slot::Slot;
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{fixtures, istio, on_each_runtime, on_every_envoy, soak, witness};
use serde_json::{Value, json};

on_every_envoy!(
    removing_ingress_first_fails_only_attempts_under_way,
    #[ignore = "slow"]
    retiring_a_dictionary_in_either_order_fails_no_attempt,
);
on_each_runtime!(
    adding_in_either_order_and_removing_egress_first_fails_nothing,
    rotating_a_dictionary_fails_nothing,
    #[ignore = "slow"]
    a_hundred_reloads_fail_nothing_and_keep_memory_bounded,
);

/// Two sidecars of two workers each, under load, with jwt_authn at the server.
struct Mesh {
    load: Load,
    hop: RunningHop,
    egress: Slot,
    ingress: Slot,
    issuer: Issuer,
    tokens: Vec<String>,
    options: Options,
}

impl Mesh {
    async fn start(options: Options) -> Result<Self> {
        let (issuer, tokens) = fixtures::users(6)?;
        let mut hop = witness::watch(without_jwt_split(&options)?)
            .with_options(&Options { workers: 2, ..options });
        let options = hop.egress.options.clone();
        let egress = Slot::declare(
            &mut hop.egress,
            options.place == Place::AfterLoadBalancing,
            &Slot::nothing(),
        )?;
        let ingress = Slot::declare(&mut hop.ingress, false, &Slot::nothing())?;
        hop.ingress.filters.push(istio::jwt_authn(&Issuer::jwks([&issuer])));
        let hop = hop.start().await?;
        let load = Load::start(hop.egress.address(), &tokens)?;
        Ok(Self { load, hop, egress, ingress, issuer, tokens, options })
    }

    /// Sets the egress filter's dictionaries, or with `None` removes the filter.
    async fn set_egress(&mut self, dictionaries: Option<&[&str]>) -> Result<()> {
        self.egress.set(&self.hop.egress, &slot(filter::egress, dictionaries)).await?;
        self.load.advance(20).await
    }

    async fn set_ingress(&mut self, dictionaries: Option<&[&str]>) -> Result<()> {
        self.ingress.set(&self.hop.ingress, &slot(filter::ingress, dictionaries)).await?;
        self.load.advance(20).await
    }

    /// Gives one filter the configuration that a commit holds for both.
    async fn sync(&mut self, is_egress: bool, config: &Value) -> Result<()> {
        match is_egress {
            true => self.egress.set(&self.hop.egress, &filter::egress(config)).await?,
            false => self.ingress.set(&self.hop.ingress, &filter::ingress(config)).await?,
        }
        self.load.advance(20).await
    }

    fn train(&self, first_user: u64) -> Result<String> {
        fixtures::train(&workload::tokens(&self.issuer, first_user..first_user + 50)?)
    }

    /// Waits until every lane packs with this dictionary, or with `None` the built-in one.
    async fn until_using(&mut self, dictionary: Option<&str>) -> Result<()> {
        let pack = |token: &String| fixtures::packed(token, dictionary);
        let expected = self.tokens.iter().map(pack).collect::<Result<Vec<_>>>()?;
        let met = |i: usize, lane: &Lane| {
            lane.on_the_hop.as_ref().is_some_and(|sent| sent == &expected[i])
        };
        self.load.until("the dictionary to be used", met).await
    }

    fn assert_no_failures(&self) {
        let failures = self.load.failures();
        assert!(failures.is_empty(), "{} failures, the first {:?}", failures.len(), failures[0]);
    }

    /// Upstream, the retry succeeds. Otherwise a lane sends one request at a time, so its first
    /// failure is the latest that its worker can learn of the change.
    async fn assert_only_attempts_under_way_failed(&self) -> Result<()> {
        if self.options.place == Place::AfterLoadBalancing {
            self.assert_no_failures();
            return self.until_a_retry().await;
        }
        let failures = self.load.failures();
        assert!(!failures.is_empty(), "the change was not noticed");
        assert!(failures.iter().all(fixtures::is_retryable), "{failures:?}");
        assert!(self.load.lanes().iter().all(|lane| lane.failures.len() <= 1), "{failures:?}");
        Ok(())
    }

    async fn until_a_retry(&self) -> Result<()> {
        let retries = fixtures::counter("egress_untouched_later_attempt");
        self.hop.egress.wait_for_stat(&retries, 1).await.map(drop)
    }
}

/// Envoy 1.36 crashes on CPUs with memory protection keys if its first Wasm module, whichever it
/// is, arrives after its workers have started. So it starts with filters that do nothing there.
fn without_jwt_split(options: &Options) -> Result<Hop> {
    if options.binary != Some(binary::install("1.36.4")?) {
        return Ok(Hop::plain());
    }
    let mut hop = Hop::with_filters([filter::egress(&json!({"destinations": []}))], []);
    hop.ingress.upstream_filters.push(filter::egress(&json!({})));
    Ok(hop)
}

fn slot(filter: fn(&Value) -> Value, dictionaries: Option<&[&str]>) -> Value {
    // The inline form shows the witness which dictionary packed it.
    let configured =
        |dictionaries| filter(&json!({"dictionaries": dictionaries, "index": "never"}));
    dictionaries.map_or_else(Slot::nothing, configured)
}

async fn adding_in_either_order_and_removing_egress_first_fails_nothing(
    options: Options,
) -> Result<()> {
    let mut mesh = Mesh::start(options).await?;
    for egress_first in [true, false] {
        if egress_first {
            mesh.set_egress(Some(&[])).await?;
            mesh.set_ingress(Some(&[])).await?;
        } else {
            mesh.set_ingress(Some(&[])).await?;
            mesh.set_egress(Some(&[])).await?;
        }
        mesh.until_using(None).await?;
        mesh.set_egress(None).await?;
        mesh.set_ingress(None).await?;
    }
    mesh.assert_no_failures();
    Ok(())
}

async fn rotating_a_dictionary_fails_nothing(options: Options) -> Result<()> {
    let mut mesh = Mesh::start(options).await?;
    let (old, new) = (&mesh.train(100)?, &mesh.train(200)?);
    assert_ne!(old, new);

    // While the two ends share no dictionary, they have the built-in one.
    mesh.set_ingress(Some(&[])).await?;
    mesh.set_egress(Some(&[old])).await?;
    mesh.until_using(None).await?;
    mesh.set_ingress(Some(&[old])).await?;
    mesh.until_using(Some(old)).await?;

    mesh.set_egress(Some(&[new, old])).await?;
    mesh.until_using(Some(old)).await?;
    mesh.set_ingress(Some(&[new, old])).await?;
    mesh.set_egress(Some(&[new])).await?;
    mesh.until_using(Some(new)).await?;
    mesh.set_ingress(Some(&[new])).await?;

    mesh.set_egress(Some(&[])).await?;
    mesh.set_ingress(Some(&[])).await?;
    mesh.until_using(None).await?;
    mesh.assert_no_failures();
    Ok(())
}

async fn retiring_a_dictionary_in_either_order_fails_no_attempt(options: Options) -> Result<()> {
    let mut mesh = Mesh::start(options).await?;
    let (first, second) = (&mesh.train(100)?, &mesh.train(200)?);
    mesh.set_ingress(Some(&[first])).await?;
    mesh.set_egress(Some(&[first])).await?;
    mesh.until_using(Some(first)).await?;

    for (old, new, egress_first) in [(first, second, false), (second, first, true)] {
        // Halfway through the first commit, the two ends share only the built-in dictionary.
        for (retired, halfway) in [(json!([old]), None), (json!([]), Some(new.as_str()))] {
            let commit =
                json!({"dictionaries": [new], "retired_dictionaries": retired, "index": "never"});
            mesh.sync(egress_first, &commit).await?;
            mesh.until_using(halfway).await?;
            mesh.sync(!egress_first, &commit).await?;
            mesh.until_using(Some(new)).await?;
        }
    }
    mesh.assert_no_failures();
    let refusals = fixtures::counter("ingress_rejected_unknown_dictionary");
    assert_eq!(mesh.hop.ingress.stat(&refusals).await?, 0);
    Ok(())
}

async fn removing_ingress_first_fails_only_attempts_under_way(options: Options) -> Result<()> {
    let mut mesh = Mesh::start(options).await?;
    mesh.set_ingress(Some(&[])).await?;
    mesh.set_egress(Some(&[])).await?;
    mesh.until_using(None).await?;
    mesh.assert_no_failures();

    mesh.set_ingress(None).await?;
    mesh.load.advance(100).await?;
    mesh.assert_only_attempts_under_way_failed().await
}

async fn a_hundred_reloads_fail_nothing_and_keep_memory_bounded(options: Options) -> Result<()> {
    let mut mesh = Mesh::start(options).await?;
    let dictionary = mesh.train(100)?;
    let (measure, growth): (fn(&Envoy) -> Result<u64>, u64) = match mesh.options.runtime {
        Runtime::Wasm => (Envoy::wasm_bytes, 1 << 20),
        Runtime::Native => (Envoy::resident_bytes, 8 << 20),
    };
    let mut memory = Vec::new();
    for reload in 0..100 {
        // Envoy ignores an update that changes nothing.
        let config = json!({"dictionaries": [dictionary], "max_token_bytes": 60_000 + reload, "references": true});
        mesh.ingress.set(&mesh.hop.ingress, &filter::ingress(&config)).await?;
        mesh.egress.set(&mesh.hop.egress, &filter::egress(&config)).await?;
        if reload % 10 == 9 {
            mesh.load.until_compressed().await?;
            memory.push([measure(&mesh.hop.egress)?, measure(&mesh.hop.ingress)?]);
        }
    }
    mesh.assert_no_failures();
    for (side, envoy) in [&mesh.hop.egress, &mesh.hop.ingress].into_iter().enumerate() {
        assert!(memory[9][side] <= memory[0][side] + growth, "memory grew: {memory:?}");
        soak::ensure_no_vm_failed(envoy)?;
    }
    Ok(())
}
