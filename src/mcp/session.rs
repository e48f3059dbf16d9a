//! One client's conversation, a message a line.

use std::sync::Arc;

use chaingate_core::Failure;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::io::InspectReader;

use super::delivery::Deliveries;
use super::screen::Screened;
use super::server::Server;
use super::stdio;
use crate::approval::Pages;
use crate::gateway::Current;

/// What all the conversations of a process share.
#[derive(Clone)]
pub struct Sessions {
    current: Arc<Current>,
    pages: Arc<Pages>,
}

impl Sessions {
    /// Also starts following the settings, and settling what a crash left.
    pub fn start(current: Arc<Current>, pages: Arc<Pages>) -> Self {
        tokio::spawn(Arc::clone(&current).watch());
        let guard = current.guard().clone();
        tokio::spawn(async move {
            guard
                .recover()
                .await
                .inspect_err(|error| tracing::warn!("{error}"))
        });
        Self { current, pages }
    }

    pub async fn serve_stdio(self) -> Result<(), Failure> {
        stdio::lend(async |input, output| self.serve(input, output).await).await
    }

    /// Until the client closes `input`.
    pub async fn serve(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), Failure> {
        let guard = self.current.guard().clone();
        let server = Server::new(self.current, self.pages);
        let closed = server.input_closed.clone();
        let deliveries = Deliveries {
            guard,
            input_closed: closed.clone(),
        };
        let input = InspectReader::new(input, move |read| {
            if read.is_empty() {
                closed.cancel();
            }
        });
        match server.serve(Screened::new(input, output, deliveries)).await {
            Ok(running) => running.waiting().await.map(drop).map_err(Failure::failed),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            // The cause quotes the client's message, which could hold anything.
            Err(_) => Err(Failure::failed(
                "the first message on standard input does not open an MCP session",
            )),
        }
    }
}
