//! A small MCP client, with which the demo and `doctor` drive a server process as any other client would.

use std::process::Stdio;

use anyhow::{Context, Result};
use chaingate_core::Json;
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult,
    ElicitationAction, Implementation,
};
use rmcp::service::{RequestContext, RunningService};
use rmcp::{ClientHandler, ErrorData, RoleClient, ServiceExt};
use serde_json::json;
use tokio::process::{Child, Command};
use tokio::sync::{mpsc, oneshot};

pub struct Client {
    session: RunningService<RoleClient, Forms>,
    forms: mpsc::Receiver<(String, oneshot::Sender<bool>)>,
    _server: Child,
}

/// Hands each form's message to whoever is making the call.
struct Forms(mpsc::Sender<(String, oneshot::Sender<bool>)>);

impl Client {
    pub async fn start(mut server: Command) -> Result<Self> {
        server
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        let mut server = server.spawn().context("the server did not start")?;
        let pipes = server
            .stdout
            .take()
            .zip(server.stdin.take())
            .context("the server has no pipes")?;
        let (sender, forms) = mpsc::channel(1);
        let session = Forms(sender).serve(pipes).await?;
        Ok(Self {
            session,
            forms,
            _server: server,
        })
    }

    /// Each one's name, and whether it only reads.
    pub async fn tools(&self) -> Result<Vec<(String, bool)>> {
        let tools = self.session.list_all_tools().await?.into_iter();
        Ok(tools
            .map(|it| {
                (
                    it.name.into_owned(),
                    it.annotations
                        .is_some_and(|it| it.read_only_hint == Some(true)),
                )
            })
            .collect())
    }

    /// Gives the tool's JSON, an error's too. `approves` is shown any form that the call raises.
    pub async fn call(
        &mut self,
        tool: &'static str,
        arguments: Json,
        approves: impl AsyncFn(String) -> bool,
    ) -> Result<Json> {
        let mut request = CallToolRequestParams::new(tool);
        request.arguments = arguments.as_object().cloned();
        let mut call = std::pin::pin!(self.session.call_tool(request));
        let result = loop {
            tokio::select! {
                result = &mut call => break result?,
                Some((message, answer)) = self.forms.recv() => drop(answer.send(approves(message).await)),
            }
        };
        let text = result.content.first().and_then(|content| content.as_text());
        serde_json::from_str(&text.context("the result has no text")?.text).map_err(Into::into)
    }
}

impl ClientHandler for Forms {
    fn get_info(&self) -> ClientConfig {
        let capabilities = ClientCapabilities::builder().enable_elicitation().build();
        ClientConfig::new(
            capabilities,
            Implementation::new("chaingate-demo", env!("CARGO_PKG_VERSION")),
        )
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let (answer, answered) = oneshot::channel();
        if let ElicitRequestParams::FormElicitationParams { message, .. } = request
            && self.0.send((message, answer)).await.is_ok()
            && answered.await == Ok(true)
        {
            return Ok(
                ElicitResult::new(ElicitationAction::Accept).with_content(json!({"confirm": true}))
            );
        }
        Ok(ElicitResult::new(ElicitationAction::Decline))
    }
}
