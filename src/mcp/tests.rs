//! What no well-behaved backend can show from outside.

use std::sync::Arc;

use chaingate_core::{Json, Live, Result};
use chaingate_guard::{Guard, Journal};
use chaingate_target::{Backend, Finding, Target};
use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use serde_json::json;

use super::server::Server;
use crate::approval::{Pages, Passkeys};
use crate::gateway::{Current, Gateway, Parts};

struct Faulty;

#[async_trait::async_trait]
impl Backend for Faulty {
    fn listed(&self) -> Vec<Arc<dyn Target>> {
        Vec::new()
    }

    fn find(&self, _: &str) -> Option<Arc<dyn Target>> {
        panic!("a bug in a backend");
    }

    fn writes_enabled(&self) -> Result<()> {
        Ok(())
    }

    async fn signers(&self) -> Vec<Json> {
        Vec::new()
    }

    fn networks(&self) -> Vec<Json> {
        Vec::new()
    }

    async fn diagnose(&self) -> Vec<Finding> {
        Vec::new()
    }
}

#[tokio::test]
async fn a_panic_becomes_an_error_result_and_the_server_goes_on() {
    let (ours, theirs) = tokio::io::duplex(1 << 16);
    let parts = Parts {
        backends: vec![Arc::new(Faulty)],
        ..Parts::default()
    };
    let guard = Guard::new(Journal::in_memory(), Vec::new());
    let current = Current::new(Gateway::new(parts, guard, Live::new(|| Ok(()))), None);
    let pages = Pages::new(current.guard().clone(), Passkeys::default());
    let server = Server::new(current, Arc::new(pages));
    let (server, client) = tokio::join!(server.serve(ours), ().serve(theirs));
    let (_server, client) = (server.unwrap(), client.unwrap());

    let mut request = CallToolRequestParams::new("list_methods");
    request.arguments = json!({"target": "any"}).as_object().cloned();
    let result = client.call_tool(request).await.unwrap();
    let answer: Json = serde_json::from_str(&result.content[0].as_text().unwrap().text).unwrap();
    assert_eq!(result.is_error, Some(true));
    assert_eq!(
        (&answer["error"]["code"], &answer["error"]["sent"]),
        (&json!("INTERNAL_ERROR"), &json!("no"))
    );

    let next = client
        .call_tool(CallToolRequestParams::new("whoami"))
        .await
        .unwrap();
    assert_eq!(next.is_error, Some(false));
}
