//! Each mistake in a config file, with the line and the cure that it is given.

use chaingate_core::fuzz::file_of;

use super::file::ConfigFile;
use super::ic_file::IcFile;
use super::ic_flags::IcOptions;

/// Files with a blank line between them. `{ledger}`, `{pin}` and `{usdc}` stand for sound lines.
const MISTAKES: &str = include_str!("mistakes.txt");

fn refusal(text: &str) -> String {
    let text = text
        .replace("{ledger}", "[canisters.ledger]\nid = '{id}'")
        .replace("{id}", "ryjl3-tyaaa-aaaaa-aaaba-cai")
        .replace("{pin}", &format!("module_hash = '{}'", "ab".repeat(32)))
        .replace(
            "{usdc}",
            "[contracts.usdc]\nchain = 'base'\naddress = '{address}'\nabi = 'erc20'",
        )
        .replace("{address}", "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913");
    let file = file_of(text.as_bytes());
    let error = match ConfigFile::load(file.path()) {
        Ok(loaded) => loaded.ic.lacks_a_pin.expect("it was accepted"),
        Err(error) => error,
    };
    format!("{error:#}").replace(file.path().to_str().unwrap(), "FILE")
}

#[test]
fn a_mistake_is_given_its_line_and_its_cure() {
    let row = |text: &str| format!("{}\n=> {}\n", text.trim_end(), refusal(text));
    insta::assert_snapshot!(Vec::from_iter(MISTAKES.split("\n\n").map(row)).join("\n"));
}

#[test]
fn no_refusal_repeats_a_value() {
    let keys = "read_only approve ic.root_key ic.private_key evm.allow_writes evm.cdp chains.base.max_gas \
                chains.base.rpc_url chains.base.approval chains.base.limits.per_day canisters.icp.methods";
    for key in keys.split_whitespace() {
        for value in ["'5f5f5f5f'", "5f5f5f5f", "['5f5f5f5f', 1]"] {
            let refusal = refusal(&format!("{key} = {value}\n[canisters.x]"));
            assert!(!refusal.contains("5f5f"), "{refusal}");
        }
    }
}

#[test]
fn a_project_without_canisters_moves_none_to_mainnet_or_off_it() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("foundry.toml"), "").unwrap();
    let project = |is_given: bool| is_given.then(|| folder.path().to_owned());
    for (in_file, in_flag, canisters, is_mainnet) in [
        (false, true, vec![], true),
        (false, true, vec!["a=aaaaa-aa".to_owned()], false),
        (true, false, vec![], false),
        (true, true, vec![], false),
    ] {
        let file = IcFile {
            project: project(in_file),
            ..IcFile::default()
        };
        let flags = IcOptions {
            project: project(in_flag),
            canisters,
            ..IcOptions::default()
        };
        let network = flags.network(&file).unwrap().unwrap();
        assert_eq!(network.is_mainnet(), is_mainnet, "{in_file} {in_flag}");
    }
}
