//! Bidirectional gRPC streams.

use anyhow::{Context, Result};
use bytes::Bytes;
use http::HeaderMap;
use jwt_split_harness::{Client, RawCodec, Reply, Request, Status};
use tokio::sync::mpsc;
use tonic::{Code, Streaming};

/// An open bidirectional gRPC stream.
pub struct Duplex {
    sender: mpsc::Sender<Bytes>,
    replies: Streaming<Bytes>,
}

impl Duplex {
    /// With the request's path and headers.
    pub async fn open(client: &Client, request: &Request) -> Result<Self> {
        let (sender, mut queue) = mpsc::channel(1);
        let messages = futures_util::stream::poll_fn(move |context| queue.poll_recv(context));
        let (call, path) = (request.with_messages(messages), request.path.parse()?);
        let replies = client.grpc().await?.streaming(call, path, RawCodec).await?.into_inner();
        Ok(Self { sender, replies })
    }

    /// Sends one message and waits for one, leaving the stream open.
    pub async fn exchange(&mut self, message: impl Into<Bytes>) -> Result<Reply> {
        self.sender.send(message.into()).await?;
        let body = self.replies.message().await?.context("the server ended the stream")?;
        Ok(Reply { status: Status::Grpc(Code::Ok), headers: HeaderMap::new(), body })
    }

    /// Ends the stream and returns its trailers. Any status but OK is an error.
    pub async fn finish(self) -> Result<HeaderMap> {
        let Self { sender, mut replies } = self;
        drop(sender);
        Ok(replies.trailers().await?.unwrap_or_default().into_headers())
    }
}
