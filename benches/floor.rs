//! The least that a verified call of a canister can cost: `ic-agent` alone, with no MCP and no Candid.
//!
//! `floor query|update URL ROOT_KEY_HEX CANISTER METHOD ARGUMENT_HEX` makes as many calls as each line of its
//! input says, and answers each line with the last reply in hex.

use std::error::Error;
use std::io::{BufRead, Write};

use ic_agent::Agent;
use ic_agent::export::Principal;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [kind, url, root_key, canister, method, argument] = &arguments[..] else {
        return Err(
            "usage: floor query|update URL ROOT_KEY_HEX CANISTER METHOD ARGUMENT_HEX".into(),
        );
    };
    // The platform's roots are of no use on loopback, and loading them would raise the floor.
    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .build()?;
    let agent = Agent::builder()
        .with_url(url)
        .with_http_client(client)
        .build()?;
    agent.set_root_key(hex::decode(root_key)?);
    let (canister, argument) = (Principal::from_text(canister)?, hex::decode(argument)?);

    for line in std::io::stdin().lock().lines() {
        let mut reply = Vec::new();
        for _ in 0..line?.trim().parse::<u32>()? {
            reply = match kind.as_str() {
                "update" => {
                    agent
                        .update(&canister, method)
                        .with_arg(argument.clone())
                        .await?
                }
                _ => {
                    agent
                        .query(&canister, method)
                        .with_arg(argument.clone())
                        .await?
                }
            };
        }
        writeln!(std::io::stdout(), "{}", hex::encode(reply))?;
    }
    Ok(())
}
