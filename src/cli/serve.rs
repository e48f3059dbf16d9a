//! `chaingate`, with no command: MCP on standard input and output, or over HTTP.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use chaingate_core::{Failure, file};
use zeroize::Zeroizing;

use super::{banner, signals, wiring};
use crate::approval::{Approve, Pages};
use crate::config::{Config, Folders, Options, Reloader};
use crate::gateway::Current;
use crate::mcp;

const MAX_TOKEN_BYTES: usize = 4 * 1024;
const MIN_TOKEN_CHARS: usize = 16;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Sharing reads over HTTP")]
pub struct HttpOptions {
    /// Serves stateless Streamable HTTP at /mcp, read-only and with no key, and /health
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    http: Option<SocketAddr>,

    /// A file with the bearer token that callers must give. Needed off loopback
    #[arg(long, value_name = "FILE", requires = "http")]
    http_token_file: Option<PathBuf>,

    /// A name that callers reach it by, beside loopback's. Needed off loopback
    #[arg(long, value_name = "NAME", requires = "http", value_parser = host)]
    http_host: Vec<String>,

    /// A web origin that may call it, as in https://app.example:443. By default only its own may
    #[arg(long, value_name = "ORIGIN", requires = "http", value_parser = origin)]
    http_origin: Vec<String>,
}

pub async fn exec(options: Options, http: HttpOptions) -> Result<(), Failure> {
    if let Some(address) = http.http {
        let config = options.check()?;
        return share(config, http.settings(address)?).await;
    }
    let is_terminal = std::io::stdin().is_terminal();
    let wired = async {
        let reloader = Reloader::start(&options)?;
        banner::show(reloader.config());
        wiring::follow(reloader, None).await
    };
    let wired = match wired.await {
        Err(failure) if !is_terminal => return explain(failure).await,
        wired => wired?,
    };
    if is_terminal {
        tracing::info!(
            "Waiting for an MCP client on standard input. To look around instead, try `chaingate --help`."
        );
    }
    on_stdio(Arc::clone(&wired.current)).await
}

async fn on_stdio(current: Arc<Current>) -> Result<(), Failure> {
    let pages = Pages::new(current.guard().clone(), Folders::passkeys());
    mcp::Sessions::start(current, Arc::new(pages))
        .serve_stdio()
        .await
}

/// A client hides why a server did not start, and some then do not start themselves. So it is
/// served the reason, and the failure ends the process only once the client has left.
async fn explain(failure: Failure) -> Result<(), Failure> {
    tracing::warn!(
        "No target is served until this is corrected and the client is restarted: {failure}"
    );
    let reason = format!(
        "chaingate serves no target, because its settings cannot be used: {failure} Tell the user, who can correct that and restart this client."
    );
    let _ = on_stdio(wiring::stopped(reason)).await;
    Err(failure)
}

async fn share(mut config: Config, settings: mcp::HttpSettings) -> Result<(), Failure> {
    let venue_has_key = config
        .venues
        .chains()
        .iter()
        .any(|it| it.signer().is_some());
    if config.ic.signer.is_some() || config.evm.signer.is_some() || venue_has_key {
        let message = "--http is shared, so it takes no key: any caller could sign with it. Remove the key from the options, the config file and the environment.";
        return Err(Failure::usage(message));
    }
    (config.ic.read_only, config.evm.read_only, config.is_shared) = (true, true, true);
    config.approve = Approve::None;
    banner::show(&config);
    let interrupted = signals::interruption()?;
    let wired = wiring::assemble(config).await?;
    mcp::serve_http(Arc::clone(&wired.current), settings, interrupted).await
}

impl HttpOptions {
    fn settings(self, address: SocketAddr) -> Result<mcp::HttpSettings> {
        let read = |path: &PathBuf| {
            let text = file::read_private(path, MAX_TOKEN_BYTES)
                .map_err(|error| anyhow!("the token file {error}"))?;
            let token = Some(text.trim()).filter(|token| {
                token.len() >= MIN_TOKEN_CHARS && token.bytes().all(|byte| byte.is_ascii_graphic())
            });
            token.map(|token| Zeroizing::new(token.to_owned())).context(format!(
                "the token file {} must hold one word of {MIN_TOKEN_CHARS} characters or more. Run: (umask 077; openssl rand -hex 32 > token)",
                file::shown(path)
            ))
        };
        let token = self.http_token_file.as_ref().map(read).transpose()?;
        if !address.ip().is_loopback() && token.is_none() {
            bail!(
                "other machines can reach {address}, so it needs a bearer token. Give --http-token-file FILE."
            );
        }
        if !address.ip().is_loopback() && self.http_host.is_empty() {
            bail!(
                "the Host of each request is checked. Give the name that callers reach {address} by, with --http-host NAME."
            );
        }
        Ok(mcp::HttpSettings {
            address,
            token,
            hosts: self.http_host,
            origins: self.http_origin,
        })
    }
}

fn address(text: &str) -> Result<SocketAddr> {
    let text = text.trim().replace("localhost:", "127.0.0.1:");
    text.parse()
        .or_else(|_| format!("127.0.0.1:{text}").parse())
        .ok()
        .context("expected IP:PORT, as in 127.0.0.1:8080, or a port on loopback.")
}

fn host(text: &str) -> Result<String> {
    let authority = text
        .trim()
        .parse::<http::uri::Authority>()
        .ok()
        .filter(|_| !text.contains('@'));
    authority
        .map(|it| it.to_string())
        .context("expected a host's name alone, as in gate.example or gate.example:8080.")
}

/// With its port, since one without would stand for any.
fn origin(text: &str) -> Result<String> {
    let whole = |url: url::Url| {
        let (host, port) = (url.host_str()?, url.port_or_known_default()?);
        Some(format!("{}://{host}:{port}", url.scheme()))
    };
    let origin = text.trim().parse().ok().and_then(whole);
    origin.context("expected an origin, as in https://app.example.")
}
