use alloy_primitives::{Address, keccak256};
use chaingate_core::Json;
use chaingate_evm::{AbiSource, ChainSettings};
use serde_json::json;

use super::folder::{folder_of, without};
use crate::config::project::{Contracts, Files};

/// What is listed on the project's development chain, and on chain 1 as `main` if `with_main`.
fn check(files: &[(&str, &str)], with_main: bool) -> String {
    let (folder, files) = (folder_of(files), Files::default());
    let contracts = Contracts::open(&files, folder.path()).unwrap();
    let own = contracts.development_chain(&files, "evm".into()).unwrap();
    let main = ChainSettings {
        name: "main".into(),
        chain_id: Some(1),
        ..own.clone()
    };
    let chains = [&own, &main];
    let mut rows = vec![format!("{:?} at {}", own.chain_id, own.endpoint)];
    for it in contracts.on(&files, &chains[..1 + usize::from(with_main)]) {
        let AbiSource::File(abi) = it.abi else {
            panic!()
        };
        rows.push(format!(
            "{} = {} with {}",
            it.name,
            it.address[19],
            abi.display()
        ));
    }
    rows.push(files.warnings().replace(". \"", ".\n\""));
    without(&folder, &rows.join("\n"))
}

fn address(last: u8) -> Address {
    Address::with_last_byte(last)
}

fn create(name: &str, at: u8) -> Json {
    json!({"hash": format!("0x{at}"), "transactionType": "CREATE", "contractName": name, "contractAddress": address(at)})
}

fn with(sent: Json, more: Json) -> Json {
    chaingate_core::merged(sent, more)
}

fn run(timestamp: u64, transactions: &[Json], receipts: &[Json]) -> String {
    json!({"transactions": transactions, "receipts": receipts, "timestamp": timestamp}).to_string()
}

fn upgraded(event: &str, proxy: u8, logic: u8) -> Json {
    let topics = [keccak256(event), address(logic).into_word()];
    json!({"status": "0x1", "logs": [{"address": address(proxy), "topics": topics}]})
}

#[test]
fn the_runs_of_foundry() {
    let inner = json!([{"contractName": "Pair", "address": address(9)}, {"contractName": null}]);
    let older = run(
        1_700_000_000_000,
        &[create("Token", 1), create("Vault", 2)],
        &[],
    );
    let newer = [
        create("Token", 3),
        create("Token", 4),
        with(create("Unsent", 5), json!({"hash": null})),
        create("Failed", 6),
        create("Unbuilt", 7),
        with(
            create("Vault", 2),
            json!({"transactionType": "CALL", "additionalContracts": inner}),
        ),
        with(
            create("Twin", 10),
            json!({"transaction": {"input": "0xbb00"}}),
        ),
        with(create("Token", 11), json!({"contractAddress": "0x12"})),
        with(create("", 12), json!({"contractName": null})),
    ];
    let newer = run(
        1_800_000_000,
        &newer,
        &[json!({"status": "0x0", "transactionHash": "0x6"})],
    );
    let dry = run(1_900_000_000, &[create("Token", 20)], &[]);
    let multi = json!({"deployments": [{"chain": 1, "transactions": [create("Token", 21)]}]});
    let files = [
        ("foundry.toml", "[profile.default]\nout = 'built'"),
        ("broadcast/Z.s.sol/31337/run-latest.json", &older),
        ("broadcast/A.s.sol/31337/deploy-latest.json", &newer),
        ("broadcast/A.s.sol/31337/run-1900000000.json", &dry),
        ("broadcast/A.s.sol/31337/dry-run/run-latest.json", &dry),
        ("broadcast/B.s.sol/31337/run-latest.json", "{"),
        (
            "broadcast/multi/M.s.sol-latest/run.json",
            &multi.to_string(),
        ),
        ("broadcast/multi/dry-run/M.s.sol-latest/run.json", &dry),
        ("built/All.sol/Token.json", "{}"),
        ("built/All.sol/Vault.0.8.20.json", "{}"),
        ("built/All.sol/Pair.json", "{}"),
        (
            "built/a/Twin.sol/Twin.json",
            r#"{"bytecode": {"object": "0xaa"}}"#,
        ),
        (
            "built/b/Twin.sol/Twin.json",
            r#"{"bytecode": {"object": "0xbb"}}"#,
        ),
        (
            "built/c/Twin.sol/Twin.json",
            r#"{"bytecode": {"object": "0xcc"}}"#,
        ),
    ];
    insta::assert_snapshot!(check(&files, true));
}

#[test]
fn a_proxy_stands_for_its_logic_and_a_reset_drops_what_came_before() {
    let stale = run(1, &[create("Gone", 1), create("Gone", 30)], &[]);
    let first = [
        create("Box", 1),
        create("ERC1967Proxy", 2),
        create("Vault", 3),
        with(
            create("UpgradeableBeacon", 4),
            json!({"arguments": [address(3)]}),
        ),
        create("BeaconProxy", 5),
    ];
    let logs = [
        upgraded("Upgraded(address)", 2, 1),
        upgraded("BeaconUpgraded(address)", 5, 4),
    ];
    let first = run(2, &first, &logs);
    let second = run(
        3,
        &[create("BoxV2", 6)],
        &[upgraded("Upgraded(address)", 2, 6)],
    );
    let files = [
        ("broadcast/Old.s.sol/1337/run-latest.json", &*stale),
        ("broadcast/Deploy.s.sol/1337/run-latest.json", &first),
        ("broadcast/Upgrade.s.sol/1337/run-latest.json", &second),
        ("out/A.sol/Box.json", "{}"),
        ("out/A.sol/BoxV2.json", "{}"),
        ("out/A.sol/Vault.json", "{}"),
        ("out/A.sol/Gone.json", "{}"),
        ("out/A.sol/UpgradeableBeacon.json", "{}"),
    ];
    insta::assert_snapshot!(check(&files, false));
}

#[test]
fn only_a_node_on_this_machine_is_taken_from_foundry() {
    for (node, used) in [
        ("http://localhost:9545", "localhost:9545"),
        ("https://far.example", "127.0.0.1:8545"),
    ] {
        let sent = json!({"transactions": [{"rpc": node}]}).to_string();
        let files = [
            ("broadcast/A.s.sol/31337/run-latest.json", "{}"),
            ("cache/A.s.sol/31337/run-latest.json", &sent),
        ];
        assert_eq!(
            check(&files, false).trim(),
            format!("Some(31337) at {used}")
        );
    }
}

#[test]
fn the_deployments_of_hardhat() {
    let addresses = json!({
        "Proxies#Box": address(1), "Proxies#ERC1967Proxy": address(2), "Shop#Box": address(2),
        "Shop#Till": address(3), "Shop#Lost": address(4), "../../../up": address(5),
    });
    let [six, seven, eight] = [6, 7, 8].map(|at| json!({"address": address(at)}).to_string());
    let files = [
        ("hardhat.config.ts", ""),
        (
            "ignition/deployments/mine/journal.jsonl",
            "\n{\"chainId\":31337}\n{}",
        ),
        (
            "ignition/deployments/mine/deployed_addresses.json",
            &addresses.to_string(),
        ),
        ("ignition/deployments/mine/artifacts/Proxies#Box.json", "{}"),
        (
            "ignition/deployments/mine/artifacts/Proxies#ERC1967Proxy.json",
            "{}",
        ),
        ("ignition/deployments/mine/artifacts/Shop#Box.json", "{}"),
        ("ignition/deployments/mine/artifacts/Shop#Till.json", "{}"),
        ("deployments/mainnet/.chain", r#"{"chainId": "1"}"#),
        ("deployments/mainnet/.migrations.json", "{}"),
        ("deployments/mainnet/Coin.json", &six),
        ("deployments/mainnet/Coin_Proxy.json", &six),
        ("deployments/mainnet/Coin_Implementation.json", &seven),
        ("deployments/mainnet/Odd.json", "{}"),
        ("deployments/sepolia/.chainId", "11155111"),
        ("deployments/sepolia/Coin.json", &eight),
        ("deployments/unknown/Coin.json", &eight),
    ];
    insta::assert_snapshot!(check(&files, true));
}
