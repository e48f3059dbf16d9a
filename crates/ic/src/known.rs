//! Mainnet's canisters that people know by name.

use candid::Principal;

// Local replicas give these the same ids.
pub const NNS_GOVERNANCE: Principal = Principal::from_slice(&[0, 0, 0, 0, 0, 0, 0, 1, 1, 1]);
pub const ICP_LEDGER: Principal = Principal::from_slice(&[0, 0, 0, 0, 0, 0, 0, 2, 1, 1]);
pub const CMC: Principal = Principal::from_slice(&[0, 0, 0, 0, 0, 0, 0, 4, 1, 1]);
pub const CYCLES_LEDGER: Principal = Principal::from_slice(&[0, 0, 0, 0, 2, 0x10, 0, 2, 1, 1]);

const KNOWN: [(&str, &str); 10] = [
    ("icp", "ryjl3-tyaaa-aaaaa-aaaba-cai"),
    ("ckbtc", "mxzaz-hqaaa-aaaar-qaada-cai"),
    ("cketh", "ss2fx-dyaaa-aaaar-qacoq-cai"),
    ("ckusdc", "xevnm-gaaaa-aaaar-qafnq-cai"),
    ("ckusdt", "cngnf-vqaaa-aaaar-qag4q-cai"),
    ("cycles", "um5iw-rqaaa-aaaaq-qaaba-cai"),
    ("nns-governance", "rrkah-fqaaa-aaaaa-aaaaq-cai"),
    ("cmc", "rkp4c-7iaaa-aaaaa-aaaca-cai"),
    ("internet-identity", "rdmx6-jaaaa-aaaaa-aaadq-cai"),
    ("sns-w", "qaa6y-5yaaa-aaaaa-aaafa-cai"),
];

/// In any case, with `-` or `_`. Another network can have something else at the same id.
pub fn mainnet_id(name: &str) -> Option<Principal> {
    let name = name.trim().to_lowercase().replace('_', "-");
    KNOWN.iter().find(|(own, _)| *own == name)?.1.parse().ok()
}

pub fn mainnet_names() -> impl Iterator<Item = &'static str> {
    KNOWN.iter().map(|(name, _)| *name)
}
