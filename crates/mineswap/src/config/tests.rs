//! The agent kit's own rules for its config file.

use chaingate_core::fuzz::file_of;
use chaingate_core::{Json, merged};
use serde_json::json;

use super::kit::Kit;

fn verdict(change: Json) -> String {
    let signer = json!({"type": "local-test", "keyFile": "kit.key", "acknowledgeTestOnly": true});
    let file = file_of(
        merged(json!({"signer": signer}), change.clone())
            .to_string()
            .as_bytes(),
    );
    let verdict = Kit::load(file.path()).map_or_else(|it| format!("{it:#}"), |_| "read".to_owned());
    let verdict = verdict.replace(file.path().to_str().unwrap(), "FILE");
    format!("{change}\n=> {verdict}\n")
}

#[test]
fn the_kit_s_file_is_held_to_each_of_its_rules() {
    let files = [
        json!({"signer": null}),
        json!({"signer": {"type": "ledger"}}),
        json!({"signer": {"type": "cdp"}}),
        json!({"signer": {"type": "local-test", "keyFile": "kit.key", "acknowledgeTestOnly": false}}),
        json!({"signer": {"type": "cdp", "accountName": "agent", "colour": 1}}),
        json!({"routerV1": "0x"}),
        json!({"rpcUrl": "https://node.example", "rpcUrlFile": "rpc.txt"}),
        json!({"rpcUrl": "http://node.example"}),
    ];
    let edges = [
        ("maxSlippageBps", json!([0, 1, 1.5, 500, 501])),
        ("maxTxUsd", json!([-1, 0, 0.01, 1_000_000, 1_000_001, "5"])),
        ("maxDailyUsd", json!([0, 0.01, 1_000_000, 1_000_001])),
        ("maxDeadlineSeconds", json!([59, 60, 3_600, 3_601])),
        ("maxGasPerTx", json!([99_999, 100_000, 1e7, 10_000_001])),
        ("maxFeePerGasGwei", json!([0, 0.001, 100, 100.1])),
        ("maxUsd", json!([1])),
    ];
    let limits = edges.iter().flat_map(|(key, values)| {
        let values = values.as_array().unwrap().iter();
        values.map(|value| json!({"limits": {*key: value}}))
    });
    let verdicts = files.into_iter().chain(limits).map(verdict);
    insta::assert_snapshot!(Vec::from_iter(verdicts).join("\n"));
}
