//! The play-money ledger that every sandbox starts with. Its source is in this crate's `ledger` folder.

use std::collections::BTreeSet;

use candid::{CandidType, Principal};
use wasm_encoder::{CustomSection, Section};

use crate::canister::{Canisters, NO_VALUES, Origin};
use crate::reject::Reject;
use crate::subnet::canister_id;
use crate::wasm::{self, Incoming, MainMemory, Upgrade};

/// `ryjl3-tyaaa-aaaaa-aaaba-cai`, where mainnet has the ICP ledger.
pub const ID: Principal = canister_id(2);

const MODULE: &[u8] = include_bytes!("../ledger/ledger.wasm.gz");

#[derive(CandidType)]
struct Account {
    owner: Principal,
}

pub fn install(
    canisters: &mut Canisters,
    origin: Origin,
    controllers: &BTreeSet<Principal>,
    funded: &BTreeSet<Principal>,
) -> Result<(), Reject> {
    let ledger = canisters.create(Some(ID), controllers.clone())?;
    ledger.install(MODULE, NO_VALUES, origin)?;
    for &owner in funded {
        let account = candid::encode_one(Account { owner }).expect("a principal always encodes");
        ledger
            .call("faucet", &account, origin, Incoming::default())?
            .outcome()?;
    }
    Ok(())
}

/// Upgrades to the same module plus a custom section that no earlier upgrade had.
pub fn upgrade(canisters: &mut Canisters, origin: Origin) -> Result<(), Reject> {
    let ledger = canisters.get_mut(ID)?;
    let mut module = wasm::inflate(MODULE)?.into_owned();
    let revision = CustomSection {
        name: "revision".into(),
        data: ledger.version.to_le_bytes().to_vec().into(),
    };
    revision.append_to(&mut module);
    let options = Upgrade {
        skip_pre_upgrade: false,
        main_memory: Some(MainMemory::Keep),
    };
    ledger.upgrade(&module, NO_VALUES, options, origin)
}
