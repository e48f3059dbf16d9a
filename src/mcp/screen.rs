//! Refuses a message that cannot be parsed, can be read in two ways, or that there is no room for. The
//! protocol library would parse any number of values, take the last of a repeated key, and drop an
//! unreadable message in silence, which leaves its caller waiting.

use std::io;

use chaingate_core::json::{Ambiguity, Measure};
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, GetExtensions, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};

use super::delivery::Deliveries;
use super::load::Load;
use super::outbox::Outbox;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

pub struct Refusal {
    /// Each different `id` that the message gave, or `None` for one that is no id.
    ids: Vec<Option<RequestId>>,
    kind: Kind,
    error: ErrorData,
}

/// What the refused message was, as far as can be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Request,
    Notification,
    /// The answer to a request of ours.
    Response,
}

impl Refusal {
    /// Of a message that is past a limit, or ambiguous.
    pub fn of(text: &[u8], measure: &Measure) -> Option<Self> {
        let words = match measure.excess() {
            Some(excess) => format!(
                "The message {excess}, so it was not read and nothing was sent. Send less at a time."
            ),
            None => {
                let ambiguity = Ambiguity::of(text)?;
                let words =
                    format!("The message {ambiguity} It was not read and nothing was sent.");
                // Afresh, since `measure` may have seen a byte-order mark.
                return Some(Self::new(&Measure::of(text), words));
            }
        };
        Some(Self::new(measure, words))
    }

    /// `None` for noise, which could echo an answer for ever.
    fn of_malformed(line: &[u8]) -> Option<Self> {
        let measure = Measure::of(line);
        let words = "The message is not valid JSON-RPC, so nothing was sent. Check its types, numbers and escapes.";
        (!measure.outline().is_null()).then(|| Self::new(&measure, words.to_owned()))
    }

    fn new(message: &Measure, words: String) -> Self {
        let mut ids = message.outer_values("id");
        ids.dedup();
        let outline = message.outline();
        let has = |key| outline.get(key).is_some();
        Self {
            ids: ids
                .iter()
                .map(|id| RequestId::deserialize(id).ok())
                .collect(),
            kind: match has("method") {
                true if !has("id") => Kind::Notification,
                false if has("result") || has("error") => Kind::Response,
                _ => Kind::Request,
            },
            error: ErrorData::invalid_request(words, None),
        }
    }

    /// Of two ids it names neither: the wrong one could be a write that is on its way.
    pub fn answer(self) -> ServerJsonRpcMessage {
        let id = <[_; 1]>::try_from(self.ids).ok().and_then(|[id]| id);
        ServerJsonRpcMessage::error(self.error, id)
    }
}

/// One message a line, of which only those within the limits reach the server.
pub struct Screened<R> {
    input: BufReader<R>,
    /// The line so far, which is kept here because a read can be dropped at any await.
    partial: (Vec<u8>, Measure),
    /// Errors that stand in for a refused answer, one for each request of ours that it named.
    failed_answers: Vec<ClientJsonRpcMessage>,
    outbox: Outbox,
    load: Load,
    deliveries: Deliveries,
    was_initialized: bool,
}

impl<R: AsyncRead + Unpin> Screened<R> {
    pub fn new(
        input: R,
        output: impl AsyncWrite + Send + Unpin + 'static,
        deliveries: Deliveries,
    ) -> Self {
        Self {
            input: BufReader::new(input),
            partial: Default::default(),
            failed_answers: Vec::new(),
            outbox: Outbox::new(output),
            load: Load::default(),
            deliveries,
            was_initialized: false,
        }
    }

    /// A line past a limit is read to its end, where its id may be, and none of it is kept.
    async fn next_line(&mut self) -> Option<(Vec<u8>, Measure)> {
        loop {
            let available = self.input.fill_buf().await.ok()?;
            let part = available.split_inclusive(|byte| *byte == b'\n').next()?;
            let (line, measure) = &mut self.partial;
            measure.add(part);
            match measure.excess() {
                None => line.extend_from_slice(part),
                Some(_) => *line = Vec::new(),
            }
            let (length, is_last) = (part.len(), part.ends_with(b"\n"));
            self.input.consume(length);
            if is_last {
                return Some(std::mem::take(&mut self.partial));
            }
        }
    }

    /// What the server is to see of a line, if anything.
    fn screen(&mut self, line: &[u8], measure: &Measure) -> Option<ClientJsonRpcMessage> {
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        let refusal = match Refusal::of(line, measure) {
            Some(refusal) => refusal,
            None => match serde_json::from_slice(line) {
                Ok(mut message) => {
                    return self
                        .admits(&mut message, measure.weight())
                        .then_some(message);
                }
                Err(_) => Refusal::of_malformed(line)?,
            },
        };
        // Not a warning, with which a client could fill the log.
        tracing::debug!("{}", refusal.error.message);
        match refusal.kind {
            Kind::Request => drop(self.outbox.post(&refusal.answer(), None)),
            Kind::Notification => {}
            Kind::Response => {
                let failed = |id| ClientJsonRpcMessage::error(refusal.error.clone(), Some(id));
                self.failed_answers = refusal.ids.into_iter().flatten().map(failed).collect();
            }
        }
        None
    }

    fn admits(&mut self, message: &mut ClientJsonRpcMessage, bytes: usize) -> bool {
        match message {
            JsonRpcMessage::Request(request) => {
                let error = match self.load.begin(&request.id, bytes) {
                    Ok(delivery) => {
                        request.request.extensions_mut().insert(delivery);
                        return true;
                    }
                    Err(error) => error,
                };
                let refusal = JsonRpcMessage::error(error, Some(request.id.clone()));
                drop(self.outbox.post(&refusal, None));
                false
            }
            JsonRpcMessage::Notification(told) => match &told.notification {
                ClientNotification::CancelledNotification(cancelled) => {
                    self.load.end(cancelled.params.request_id.as_ref());
                    true
                }
                // Each would start another task that tells of changes.
                ClientNotification::InitializedNotification(_) => {
                    !std::mem::replace(&mut self.was_initialized, true)
                }
                _ => true,
            },
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => true,
        }
    }
}

impl<R: AsyncRead + Send + Unpin> Transport<RoleServer> for Screened<R> {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let delivery = self.load.end(match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            JsonRpcMessage::Request(_) | JsonRpcMessage::Notification(_) => None,
        });
        let answering = delivery.and_then(|it| self.deliveries.begin(&it));
        self.outbox.post(&message, answering)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(failed) = self.failed_answers.pop() {
                return Some(failed);
            }
            if self.outbox.room().await.is_none() {
                tracing::warn!("The client has stopped reading its answers, so the session ends.");
                return None;
            }
            self.load.room().await;
            let (line, measure) = self.next_line().await?;
            if let Some(message) = self.screen(&line, &measure) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.outbox.close().await;
        Ok(())
    }
}
