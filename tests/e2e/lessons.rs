//! What a receiver makes of lessons that no filter wrote.

use anyhow::{Context, Result};
use jwt_split_core::Taught;
use jwt_split_harness::{Client, Options, Protocol, Runtime};
use jwt_split_tests::echoed::Echoed;
use jwt_split_tests::fixtures::{self, counter, echo};
use jwt_split_tests::learning::{USERS, teach, teach_as};
use jwt_split_tests::memory::Memory;
use jwt_split_tests::pod::{self, Pod};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{on_the_newest_envoy, witness};
use serde_json::{Value, json};

on_the_newest_envoy!(a_dictionary_that_shares_an_id_changes_no_other_callers_token);
on_the_newest_envoy!(a_full_receiver_leaves_callers_with_the_built_in_dictionary);
on_the_newest_envoy!(a_gateway_passes_on_no_clients_lesson);

/// Two dictionaries with one id: the line, its name, a compressed token and its token.
fn twins() -> Result<[[String; 4]; 2]> {
    let golden: Value =
        serde_json::from_str(include_str!("../../core/tests/core/golden_learned.json"))?;
    let text = |twin: usize, key| golden["same_id"][twin][key].as_str().unwrap_or_default().into();
    Ok([0, 1].map(|twin| ["dictionary", "name", "wire", "token"].map(|key| text(twin, key))))
}

async fn a_dictionary_that_shares_an_id_changes_no_other_callers_token(
    options: Options,
) -> Result<()> {
    let [ada, eve] = twins()?;
    let pod = Pod::start(&json!({"learn": true}), &options).await?;
    let client = Client::new(pod.address());
    assert_eq!(teach_as(&client, &ada[1], &eve[0]).await?, "declined");
    assert_eq!(teach(&client, &eve[0]).await?, "holds=600");
    assert!(fixtures::is_retryable(&client.send(&echo(Protocol::Grpc, &ada[2])?).await?));

    assert_eq!(teach(&client, &ada[0]).await?, "holds=600");
    for [_, _, wire, token] in [ada, eve] {
        let received = client.send(&echo(Protocol::Grpc, &wire)?).await?.echoed()?;
        assert_eq!(received["authorization"], format!("Bearer {token}"));
    }
    Ok(())
}

async fn a_full_receiver_leaves_callers_with_the_built_in_dictionary(
    options: Options,
) -> Result<()> {
    let config = json!({"learn": true, "index": "never"});
    let (pod, (_, tokens)) = (Pod::start(&config, &options).await?, fixtures::users(2000)?);
    let memory = || match options.runtime {
        Runtime::Wasm => pod.sidecar.wasm_bytes(),
        Runtime::Native => pod.sidecar.resident_bytes(),
    };
    let (receiver, mut held) = (Client::new(pod.address()), 0);
    teach(&receiver, &fixtures::train(&tokens[..3])?).await?;
    let before = memory()?;
    for samples in tokens.windows(8) {
        if teach(&receiver, &fixtures::train(samples)?).await? == "declined" {
            break;
        }
        held += 1;
    }
    assert!((800..1990).contains(&held), "{held} dictionaries");
    let growth = memory()?.checked_sub(before).context("memory shrank")?;
    // Envoy's own grows a little too.
    let slack = if options.runtime == Runtime::Native { 4 << 20 } else { 0 };
    assert!(growth <= Taught::MAX_BYTES as u64 + slack, "{growth} bytes");

    let caller = pod::caller(&config, &options).start(&[pod.address()]).await?;
    let client = Client::new(caller.address());
    for token in &tokens[..10 * USERS as usize] {
        witness::deliver(&client, &echo(Protocol::Grpc, token)?).await?;
    }
    assert_eq!(pod.server.last_headers()[witness::HEADER], fixtures::packed(&tokens[319], None)?);
    pod.sidecar.wait_for_stat(&counter("ingress_lessons_declined"), 2).await.map(drop)
}

async fn a_gateway_passes_on_no_clients_lesson(options: Options) -> Result<()> {
    let ([_, eve], config) = (twins()?, json!({"learn": true}));
    let pod = Pod::start(&config, &options).await?;
    let gateway = pod::caller(&config, &options).start(&[pod.address()]).await?;
    assert_eq!(teach(&Client::new(gateway.address()), &eve[0]).await?, "none");
    let reply = Client::new(pod.address()).send(&echo(Protocol::Grpc, &eve[2])?).await?;
    assert!(fixtures::is_retryable(&reply));
    Ok(())
}
