//! Lets the application see what crossed the hop, so that a test cannot pass with nothing compressed.

use anyhow::{Result, ensure};
use http::HeaderMap;
use http::header::AUTHORIZATION;
use jwt_split_harness::{Client, Hop, Request, filter, wait_for};
use serde_json::{Value, json};

use crate::echoed::Echoed;

/// Holds `authorization` as it reached the server's sidecar.
pub const HEADER: &str = "x-on-the-hop";
/// How every form of `authorization` begins.
pub const MARKER: &str = "Bearer split";

/// The HTTP filter that sets [`HEADER`]. It goes ahead of the ingress filter.
pub fn filter() -> Value {
    let header = json!({"key": HEADER, "value": "%REQ(authorization)%"});
    let append = json!({"header": header, "append_action": "OVERWRITE_IF_EXISTS_OR_ADD"});
    let config = json!({"mutations": {"request_mutations": [{"append": append}]}});
    filter::built_in("witness", "header_mutation.v3.HeaderMutation", config)
}

/// The hop, with [`filter`] first on its server's side.
pub fn watch(mut hop: Hop) -> Hop {
    hop.ingress.filters.insert(0, filter());
    hop
}

/// Whether the request with these headers crossed the hop compressed.
pub fn saw_compressed(received: &HeaderMap) -> bool {
    received.get(HEADER).is_some_and(|value| value.as_bytes().starts_with(MARKER.as_bytes()))
}

/// Sends a request to the echo path, checks that its token arrived, and says if it was compressed.
pub async fn deliver(client: &Client, request: &Request) -> Result<bool> {
    let received = client.send(request).await?.echoed()?;
    let intact = received.get_all(AUTHORIZATION) == request.headers.get_all(AUTHORIZATION);
    ensure!(intact, "the application received another credential: {received:?}");
    let left_over = received.keys().find(|name| name.as_str().starts_with("x-jwt-"));
    ensure!(left_over.is_none(), "the application received {left_over:?}");
    Ok(saw_compressed(&received))
}

/// [Delivers](deliver) the request until negotiation ends and it is compressed.
pub async fn negotiate(client: &Client, request: &Request) -> Result<()> {
    wait_for("a request to be compressed", async || {
        for _ in 0..16 {
            if deliver(client, request).await? {
                return Ok(Some(()));
            }
        }
        Ok(None)
    })
    .await
}
