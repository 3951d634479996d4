//! Sidecars of two releases, on either end of a hop, with a dictionary that the older one trained.

use anyhow::{Context, Result, bail, ensure};
use jwt_split_harness::{Hop, Protocol, RunningHop, Sidecar, filter, wait_for};
use jwt_split_tests::fixtures::{self, PROTOCOLS, echo};
use serde_json::{Value, json};

use self::Form::{Indexed, Inline, Parts, Reference, Whole};
use crate::{Release, today};

/// Enough, over all protocols, for a negotiation to end.
const REQUESTS_PER_PROTOCOL: usize = 50;
const WITNESSED: [&str; 3] = ["authorization", "x-jwt-packed", "x-jwt-payload"];

/// Settings, the form that they give, and the form that they give towards the first release. Its
/// bare marker does not tell tokens apart, so that is sent only where it is asked for outright.
fn cases() -> [(Value, Form, Form); 7] {
    [
        (json!({"index": "never", "negotiate": true}), Inline, Inline),
        (json!({"index": "never", "negotiate": false}), Inline, Inline),
        (json!({"index": "always", "negotiate": true}), Indexed, Inline),
        (json!({"index": "always", "negotiate": false}), Indexed, Inline),
        (json!({"format": "parts", "negotiate": true}), Parts, Whole),
        (json!({"format": "parts", "negotiate": false}), Parts, Parts),
        (json!({"index": "never", "references": true}), Reference, Inline),
    ]
}

#[tokio::test]
#[ignore = "needs the earlier releases"]
async fn this_ingress_rejoins_all_that_an_old_egress_sends() -> Result<()> {
    for release in Release::all()? {
        let users = Users::new(&release)?;
        for (settings, form, _) in cases() {
            if form == Reference && release.is_first() {
                continue;
            }
            let config = users.config(&settings);
            users.cross_all(release.egresses(&config)?, today::ingresses(&config)?, form).await?;
        }
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs the earlier releases"]
async fn an_old_ingress_rejoins_all_that_this_egress_sends() -> Result<()> {
    for release in Release::all()? {
        let users = Users::new(&release)?;
        for (settings, form, form_to_first) in cases() {
            let config = users.config(&settings);
            let (old_config, form) = match release.is_first() {
                true => (users.config(&json!({})), form_to_first),
                false => (config.clone(), form),
            };
            users
                .cross_all(today::egresses(&config)?, release.ingresses(&old_config)?, form)
                .await?;
        }
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs the earlier releases"]
async fn an_old_ingress_gets_no_lessons_and_no_lists() -> Result<()> {
    let config = json!({"learn": true, "headers": ["*"], "index": "never"});
    let (_, tokens) = fixtures::users(2 * REQUESTS_PER_PROTOCOL as u64)?;
    for release in Release::all()? {
        for (_, egress) in today::egresses(&config)?.iter().filter(|it| it.0.ends_with("Upstream"))
        {
            for (_, mut ingress) in release.ingresses(&json!({}))? {
                ingress.filters.insert(0, witness());
                let hop = Hop { egress: egress.clone(), ingress, ..Hop::plain() }.start().await?;
                for (number, token) in tokens.iter().enumerate() {
                    let cookie = format!("session={token}");
                    let request = echo(Protocol::Grpc, token)?.header("cookie", &cookie)?;
                    let received = hop.client.send(&request).await?.echoed()?;
                    assert_eq!(received["cookie"], cookie);
                    assert!(
                        number == 0
                            || received["seen-authorization"] == fixtures::packed(token, None)?
                    );
                }
                assert_eq!(hop.egress.stat(&fixtures::counter("egress_lesson_bytes")).await?, 0);
            }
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
    Reference,
}

struct Users<'a> {
    release: &'a Release,
    tokens: Vec<String>,
    dictionary: String,
}

impl<'a> Users<'a> {
    fn new(release: &'a Release) -> Result<Self> {
        let (_, tokens) = fixtures::users(REQUESTS_PER_PROTOCOL as u64)?;
        let dictionary = release.command().printed(&["train"], tokens.join("\n"))?;
        Ok(Self { release, tokens, dictionary })
    }

    fn config(&self, settings: &Value) -> Value {
        let mut config = settings.clone();
        config["dictionaries"] = json!([self.dictionary.trim()]);
        config
    }

    async fn cross_all(
        &self,
        egresses: Vec<(String, Sidecar)>,
        ingresses: Vec<(String, Sidecar)>,
        form: Form,
    ) -> Result<()> {
        for (from, egress) in &egresses {
            // References need a known connection.
            let form = if form == Reference && !from.ends_with("Upstream") { Inline } else { form };
            for (to, ingress) in &ingresses {
                let crossed = self.cross(egress.clone(), ingress.clone(), form).await;
                crossed.with_context(|| format!("from {from} to {to}, as {form:?}"))?;
            }
        }
        Ok(())
    }

    /// Every token must arrive intact, and after negotiation must cross in the `expected` form.
    async fn cross(&self, egress: Sidecar, mut ingress: Sidecar, expected: Form) -> Result<()> {
        ingress.filters.insert(0, witness());
        let hop = Hop { egress, ingress, ..Hop::plain() }.start().await?;
        for protocol in PROTOCOLS {
            let value = wait_for("negotiation to end", async || {
                let (form, value) = deliver(&hop, protocol, &self.tokens[0]).await?;
                Ok((form == expected).then_some(value))
            })
            .await?;
            if matches!(expected, Inline | Indexed) {
                let unpacked = self.release.command().run(&["inspect"], value)?;
                let complaint = String::from_utf8(unpacked.stderr)?;
                ensure!(complaint.contains("--dictionary"), "the dictionary was not used");
            }
            for token in &self.tokens {
                if expected == Reference {
                    deliver(&hop, protocol, token).await?;
                }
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
        _ if !packed.is_empty() => (Indexed, format!("{line}\nx-jwt-packed: {packed}")),
        _ if !payload.is_empty() => (Parts, line),
        name if name.starts_with("Bearer split2.") => (Reference, line),
        other => bail!("no release has a form like {other}"),
    })
}
