//! The standard application: it answers each message with itself, or with the request's headers.

use bytes::Bytes;
use futures_util::TryStreamExt;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use tonic::server::Grpc;
use tonic::{Status, Streaming};

use super::Body;
use super::codec::RawCodec;

/// The path at which [`Server`](super::Server) answers with the headers that it received, one
/// `name:value` a line. Any other path gets its own body back.
pub const ECHO_PATH: &str = "/jwtsplit.Echo/Headers";

pub(super) async fn respond(request: Request<Body>) -> Response<Body> {
    let report = (request.uri().path() == ECHO_PATH).then(|| format_headers(request.headers()));
    if is_grpc(&request) {
        // On the wire, a unary call is a stream of one message.
        let echo = tower::service_fn(|call: tonic::Request<Streaming<Bytes>>| {
            let report = report.clone();
            let replies = call.into_inner().map_ok(move |sent| report.clone().unwrap_or(sent));
            async { Ok(tonic::Response::new(replies)) }
        });
        let mut grpc = Grpc::new(RawCodec).max_decoding_message_size(usize::MAX);
        return grpc.streaming(echo, request).await;
    }
    match request.into_body().collect().await {
        Ok(sent) => rest(StatusCode::OK, report.unwrap_or_else(|| sent.to_bytes())),
        Err(error) => rest(StatusCode::BAD_REQUEST, error.to_string().into()),
    }
}

pub(super) fn unauthenticated(request: &Request<Body>, reason: String) -> Response<Body> {
    match is_grpc(request) {
        true => Status::unauthenticated(reason).into_http(),
        false => rest(StatusCode::UNAUTHORIZED, reason.into()),
    }
}

fn is_grpc(request: &Request<Body>) -> bool {
    let content_type = request.headers().get(CONTENT_TYPE);
    content_type.is_some_and(|value| value.as_bytes().starts_with(b"application/grpc"))
}

fn rest(status: StatusCode, body: Bytes) -> Response<Body> {
    let mut response = Response::new(Body::new(Full::new(body)));
    *response.status_mut() = status;
    response
}

fn format_headers(headers: &HeaderMap) -> Bytes {
    let lines = headers.iter().map(|(key, value)| [key.as_ref(), &b":"[..], value.as_ref(), b"\n"]);
    lines.flatten().collect::<Vec<&[u8]>>().concat().into()
}
