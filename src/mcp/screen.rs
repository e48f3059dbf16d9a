//! Refuses a message that is too large to parse. The protocol library would parse any number of
//! values, and drop a long or a deep message in silence, which leaves its caller waiting.

use std::io;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::sync::mpsc;
use tokio_util::io::StreamReader;

use crate::base::json::Measure;

pub struct Refusal {
    id: Option<RequestId>,
    /// Whether the message was the answer to a request of ours.
    is_response: bool,
    error: ErrorData,
}

impl Refusal {
    pub fn of(message: &Measure) -> Option<Self> {
        let words = format!(
            "The message {}, so it was not read and nothing was sent. Send less at a time.",
            message.excess()?
        );
        let outline = message.outline();
        Some(Self {
            id: RequestId::deserialize(&outline["id"]).ok(),
            is_response: outline.get("result").or(outline.get("error")).is_some(),
            error: ErrorData::invalid_request(words, None),
        })
    }

    pub fn answer(self) -> ServerJsonRpcMessage {
        ServerJsonRpcMessage::error(self.error, self.id)
    }
}

type Lines = StreamReader<BoxStream<'static, io::Result<Bytes>>, Bytes>;

/// One message a line, of which only those within the limits reach the parser.
pub struct Screened<W: AsyncWrite> {
    inner: AsyncRwTransport<RoleServer, Lines, W>,
    refusals: mpsc::Receiver<Refusal>,
}

impl<W: AsyncWrite + Send + Unpin + 'static> Screened<W> {
    pub fn new(input: impl AsyncRead + Send + Unpin + 'static, output: W) -> Self {
        let (refuse, refusals) = mpsc::channel(1);
        let state = (BufReader::new(input), refuse);
        let lines = stream::try_unfold(state, |(mut input, refuse)| async move {
            while let Some(line) = next_line(&mut input).await? {
                match line {
                    Ok(line) => return Ok(Some((line, (input, refuse)))),
                    Err(refusal) => drop(refuse.send(refusal).await),
                }
            }
            Ok(None)
        });
        Self {
            inner: AsyncRwTransport::new_server(StreamReader::new(lines.boxed()), output),
            refusals,
        }
    }
}

impl<W: AsyncWrite + Send + Unpin + 'static> Transport<RoleServer> for Screened<W> {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let refusal = tokio::select! {
                biased;
                Some(refusal) = self.refusals.recv() => refusal,
                message = self.inner.receive() => return message,
            };
            tracing::warn!("{}", refusal.error.message);
            if refusal.is_response {
                return Some(ClientJsonRpcMessage::error(refusal.error, refusal.id));
            }
            // In a task, because this future can be dropped at any await.
            tokio::spawn(self.inner.send(refusal.answer()));
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.inner.close().await
    }
}

/// A line past a limit is read to its end, where its id may be, and none of it is kept.
async fn next_line(
    input: &mut BufReader<impl AsyncRead + Unpin>,
) -> io::Result<Option<Result<Bytes, Refusal>>> {
    let (mut line, mut measure) = (Vec::new(), Measure::default());
    loop {
        let available = input.fill_buf().await?;
        let Some(part) = available.split_inclusive(|byte| *byte == b'\n').next() else {
            return Ok(None);
        };
        measure.add(part);
        match measure.excess() {
            None => line.extend_from_slice(part),
            Some(_) => line = Vec::new(),
        }
        let (length, is_last) = (part.len(), part.ends_with(b"\n"));
        input.consume(length);
        if is_last {
            return Ok(Some(Refusal::of(&measure).map_or(Ok(line.into()), Err)));
        }
    }
}
