//! An application that serves each request by calling the next service with the same token.

use anyhow::Result;
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt, stream};
use http::{HeaderMap, Response};
use http_body_util::StreamBody;
use hyper::body::Frame;
use hyper_util::rt::TokioIo;
use jwt_split_harness::{Body, Client, ECHO_PATH, Protocol, Request, Server};
use jwt_split_tests::echoed::Echoed;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::Role;

pub(super) const EVENTS_PATH: &str = "/events";
pub(super) const WEBSOCKET_PATH: &str = "/socket";

/// With `events`, it serves [`EVENTS_PATH`] itself. Otherwise it passes that on like any request.
pub(super) async fn start(next: Client, events: bool) -> Result<Server> {
    Server::custom(move |request| {
        let next = next.clone();
        async move {
            let response = match request.uri().path() {
                EVENTS_PATH if events => endless_events(request.headers(), &next).await,
                WEBSOCKET_PATH => websocket(request, next),
                _ => pass_on(request, &next).await,
            };
            response.expect("the next service answers")
        }
    })
    .await
}

/// Streams both bodies, trailers included, and so carries gRPC as well as REST.
async fn pass_on(mut request: http::Request<Body>, next: &Client) -> Result<Response<Body>> {
    let received = std::mem::take(request.headers_mut());
    for name in ["authorization", "content-type", "te"] {
        if let Some(value) = received.get(name) {
            request.headers_mut().insert(name, value.clone());
        }
    }
    next.http(request).await
}

/// One event, and then a stream that never ends.
async fn endless_events(received: &HeaderMap, next: &Client) -> Result<Response<Body>> {
    let event = format!("data: {}\n\n", credential_downstream(received, next).await?);
    let frames =
        stream::iter([anyhow::Ok(Frame::data(Bytes::from(event)))]).chain(stream::pending());
    let response = Response::builder().header("content-type", "text/event-stream");
    Ok(response.body(Body::new(StreamBody::new(frames)))?)
}

fn websocket(mut request: http::Request<Body>, next: Client) -> Result<Response<Body>> {
    let response = create_response_with_body(&request, Body::empty)?;
    tokio::spawn(async move {
        let upgraded = TokioIo::new(hyper::upgrade::on(&mut request).await?);
        let mut socket = WebSocketStream::from_raw_socket(upgraded, Role::Server, None).await;
        while let Some(Ok(Message::Text(_))) = socket.next().await {
            socket.send(credential_downstream(request.headers(), &next).await?.into()).await?;
        }
        anyhow::Ok(())
    });
    Ok(response)
}

/// Calls on by gRPC, and returns the credential that the last service received.
async fn credential_downstream(received: &HeaderMap, next: &Client) -> Result<String> {
    let call = Request::new(Protocol::Grpc, ECHO_PATH)
        .header("authorization", &received["authorization"])?;
    Ok(next.send(&call).await?.echoed()?["authorization"].to_str()?.to_owned())
}
