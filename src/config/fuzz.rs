//! The fuzz check of the config file.

use chaingate_core::fuzz::{assert_printable, file_of};

use super::file::ConfigFile;
pub use super::project::fuzz as project;

const SEEDS: [&str; 3] = [
    r#"read_only = false
approve = "page"
[ic]
network = "ic"
identity = "~/agent.pem"
[canisters.icp]
methods = ["icrc1_*", "transfer"]
limits = { per_call = "5", per_day = "20.5", recipients = ["rkp4c-7iaaa-aaaaa-aaaca-cai"] }
approval = "within-limits"
module_hash = "0000000000000000000000000000000000000000000000000000000000000000"
[canisters.other]
id = "aaaaa-aa"
allow_unlimited = true"#,
    r#"[evm]
key_file = "agent.key"
allow_writes = true
[chains.own]
rpc_url = "http://127.0.0.1:1"
chain_id = 31337
max_fee_gwei = "0.5"
max_gas = 100000
limits = { per_call = "1" }
[contracts.usdc]
chain = "own"
address = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"
abi = "erc20"
limits = { per_day = "20", per_month = "90", until = 2027-06-30, recipients = ["alice"], spenders = ["alice"] }
[contacts]
alice = ["0x1111111111111111111111111111111111111111", "aaaaa-aa"]"#,
    r#"[evm.cdp]
account = "agent"
credentials_file = "cdp.json"
[venues.arcnow]
network = "arc-testnet"
max_spend = { USDC = "100", EURC = "50" }
max_spend_per_day = { USDC = "25" }
max_slippage_bps = 100
tokens = ["0x1111111111111111111111111111111111111111"]
[venues.mineswap]
max_tx_usd = "2"
approval = "ask""#,
];

pub fn check(input: &[u8]) -> bool {
    let loaded = ConfigFile::load(file_of(input).path());
    loaded
        .inspect_err(|cause| assert_printable(&format!("{cause:#}")))
        .is_ok()
}

pub fn seeds() -> Vec<Vec<u8>> {
    SEEDS.map(Vec::from).into()
}
