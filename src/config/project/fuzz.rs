//! The fuzz check of a project's files. An input is a file's number, and then its text.

use std::fs;

use chaingate_core::fuzz::assert_printable;

use super::{Files, Project, Wanted};

const FILES: [(&str, &str); 6] = [
    (
        "icp.yaml",
        "networks:\n  - &a {name: near, mode: connected, url: 'http://localhost:9000', root-key: fetch}\n  - *a\nenvironments:\n  - {name: local, network: near}\n",
    ),
    (
        ".icp/data/mappings/local.ids.json",
        r#"{"web-site": "aaaaa-aa", "vendor/mail:backend": "2vxsx-fae"}"#,
    ),
    (
        "dfx.json",
        r#"{"canisters": {"a": {"remote": {"id": {"local": "aaaaa-aa"}}}}, "networks": {"local": {"bind": "127.0.0.1:1"}}}"#,
    ),
    (
        "broadcast/A.s.sol/31337/run-latest.json",
        r#"{"timestamp": 1, "transactions": [{"hash": "0x1", "transactionType": "CREATE", "contractName": "A",
        "contractAddress": "0x1111111111111111111111111111111111111111", "additionalContracts": []}], "receipts": [{"status": "0x1", "logs": []}]}"#,
    ),
    (
        "ignition/deployments/chain-31337/deployed_addresses.json",
        r#"{"Shop#Till": "0x2222222222222222222222222222222222222222"}"#,
    ),
    ("foundry.toml", "[profile.default]\nout = 'out'"),
];

/// No file names a host off this machine, or puts terminal codes in a name or a warning.
pub fn check(input: &[u8]) -> bool {
    let Some((number, text)) = input.split_first() else {
        return false;
    };
    let (folder, files) = (tempfile::tempdir().expect("a folder"), Files::default());
    let built = [
        ("out/A.sol/A.json", "{}"),
        (
            "ignition/deployments/chain-31337/artifacts/Shop#Till.json",
            "{}",
        ),
    ];
    for (at, (name, own)) in FILES.into_iter().chain(built).enumerate() {
        let path = folder.path().join(name);
        let text = if at == usize::from(*number) % FILES.len() {
            text
        } else {
            own.as_bytes()
        };
        let written = path
            .parent()
            .map(fs::create_dir_all)
            .map(|_| fs::write(&path, text));
        assert!(matches!(written, Some(Ok(()))));
    }
    let project = Project::open(folder.path(), &files).expect("it has manifests");
    let mut names = Vec::new();
    match project.choose(&Wanted::default()) {
        Ok(chosen) => {
            assert!(chosen.network.iter().all(|it| it.endpoint().is_loopback()));
            names.extend(chosen.canisters(&files).into_iter().map(|it| it.name));
        }
        Err(cause) => assert_printable(&format!("{cause:#}")),
    }
    if let Some(contracts) = &project.contracts
        && let Some(chain) = contracts.development_chain(&files, "evm".to_owned())
    {
        assert!(chain.endpoint.is_loopback());
        names.extend(
            contracts
                .on(&files, &[&chain])
                .into_iter()
                .map(|it| it.name),
        );
    }
    assert_printable(&format!("{} {}", names.join(" "), files.warnings()));
    !names.is_empty()
}

pub fn seeds() -> Vec<Vec<u8>> {
    (0..)
        .zip(FILES)
        .map(|(at, it)| [&[at], it.1.as_bytes()].concat())
        .collect()
}
