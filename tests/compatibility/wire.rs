//! Sidecars of the two releases, on either end of a hop, with a dictionary that 0.1.0 trained.

use anyhow::{Context, Result, bail, ensure};
use jwt_split_harness::{Hop, Protocol, RunningHop, Sidecar, filter, wait_for};
use jwt_split_tests::fixtures::{self, PROTOCOLS, echo};
use serde_json::{Value, json};

use self::Form::{Indexed, Inline, Parts, Whole};
use crate::{baseline, today};

/// Enough, over all protocols, for a negotiation to end.
const REQUESTS_PER_PROTOCOL: usize = 50;
const WITNESSED: [&str; 3] = ["authorization", "x-jwt-packed", "x-jwt-payload"];

#[tokio::test]
#[ignore = "needs the build of 0.1.0"]
async fn this_ingress_rejoins_all_that_the_old_egress_sends() -> Result<()> {
    let users = Users::new()?;
    for (settings, form) in [
        (json!({"index": "never", "negotiate": true}), Inline),
        (json!({"index": "never", "negotiate": false}), Inline),
        (json!({"index": "always", "negotiate": true}), Indexed),
        (json!({"index": "always", "negotiate": false}), Indexed),
        (json!({"format": "parts", "negotiate": true}), Parts),
        (json!({"format": "parts", "negotiate": false}), Parts),
    ] {
        let config = users.config(&settings);
        for (name, ingress) in today::ingresses(&config)? {
            let crossed = users.cross(baseline::egress(&config)?, ingress, form).await;
            crossed.with_context(|| format!("from 0.1.0 to {name}, with {settings}"))?;
        }
    }
    Ok(())
}

/// A bare marker does not tell tokens apart, so it is sent only where it is asked for outright.
#[tokio::test]
#[ignore = "needs the build of 0.1.0"]
async fn the_old_ingress_rejoins_all_that_this_egress_sends() -> Result<()> {
    let users = Users::new()?;
    for (settings, form) in [
        (json!({"index": "never", "negotiate": true}), Inline),
        (json!({"index": "never", "negotiate": false}), Inline),
        (json!({"index": "always", "negotiate": true}), Inline),
        (json!({"index": "always", "negotiate": false}), Inline),
        (json!({"references": true}), Inline),
        (json!({"format": "parts", "negotiate": true}), Whole),
        (json!({"format": "parts", "negotiate": false}), Parts),
    ] {
        let config = users.config(&settings);
        let old_config = users.config(&json!({}));
        for (name, egress) in today::egresses(&config)? {
            let crossed = users.cross(egress, baseline::ingress(&old_config)?, form).await;
            crossed.with_context(|| format!("from {name} to 0.1.0, with {settings}"))?;
        }
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Whole,
    Inline,
    Indexed,
    Parts,
}

struct Users {
    tokens: Vec<String>,
    dictionary: String,
}

impl Users {
    fn new() -> Result<Self> {
        let (_, tokens) = fixtures::users(REQUESTS_PER_PROTOCOL as u64)?;
        let dictionary = baseline::command()?.printed(&["train"], tokens.join("\n"))?;
        Ok(Self { tokens, dictionary })
    }

    fn config(&self, settings: &Value) -> Value {
        let mut config = settings.clone();
        config["dictionaries"] = json!([self.dictionary.trim()]);
        config
    }

    /// Every token must arrive intact, and after negotiation must cross in the `expected` form.
    async fn cross(&self, egress: Sidecar, mut ingress: Sidecar, expected: Form) -> Result<()> {
        ingress.filters.insert(0, witness());
        let hop = Hop { egress, ingress, ..Hop::plain() }.start().await?;
        for protocol in PROTOCOLS {
            let (form, value) = wait_for("negotiation to end", async || {
                let (form, value) = deliver(&hop, protocol, &self.tokens[0]).await?;
                Ok((form != Whole || expected == Whole).then_some((form, value)))
            })
            .await?;
            if matches!(form, Inline | Indexed) {
                let unpacked = baseline::command()?.run(&["inspect"], value)?;
                let complaint = String::from_utf8(unpacked.stderr)?;
                ensure!(complaint.contains("--dictionary"), "the dictionary was not used");
            }
            for token in &self.tokens {
                let (form, _) = deliver(&hop, protocol, token).await?;
                ensure!(form == expected, "over {protocol:?}, a token crossed as {form:?}");
            }
        }
        Ok(())
    }
}

/// Copies what crossed the hop into headers that reach the application.
fn witness() -> Value {
    let copies = WITNESSED.map(|name| {
        let header = json!({"key": format!("seen-{name}"), "value": format!("%REQ({name})%")});
        json!({"append": {"header": header, "keep_empty_value": true}})
    });
    let config = json!({"mutations": {"request_mutations": copies}});
    filter::built_in("witness", "header_mutation.v3.HeaderMutation", config)
}

/// The form in which the token crossed, and the header line that held it.
async fn deliver(hop: &RunningHop, protocol: Protocol, token: &str) -> Result<(Form, String)> {
    let received = hop.client.send(&echo(protocol, token)?).await?.echoed()?;
    let sent = format!("Bearer {token}");
    ensure!(received["authorization"] == sent, "the application received another credential");
    let left_over = received.keys().find(|name| name.as_str().starts_with("x-jwt-"));
    ensure!(left_over.is_none(), "the application received {left_over:?}");

    let [credential, packed, payload] =
        WITNESSED.map(|name| String::from_utf8_lossy(received[&format!("seen-{name}")].as_bytes()));
    let line = format!("authorization: {credential}");
    Ok(match &*credential {
        whole if whole == sent => (Whole, line),
        inline if inline.starts_with("Bearer split1.") => (Inline, line),
        "Bearer split1" if !packed.is_empty() => (Indexed, format!("x-jwt-packed: {packed}")),
        "Bearer split1" if !payload.is_empty() => (Parts, line),
        other => bail!("0.1.0 has no form like {other}"),
    })
}
