//! A ledger's own record of its payments: ICRC-3's blocks or ICP's, with those in its archives.

use candid::{CandidType, Deserialize, Func, Int, Nat, Principal, define_function};
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Result};
use chaingate_target::Method;
use icrc_ledger_types::icrc1::account::Account;
use num_bigint::BigUint;

use super::movement::{E8s, LegacyTime};
use crate::account::{AccountId, account};
use crate::certified::ask;
use crate::replica::Replica;

const ICRC3: &str = "icrc3_get_blocks";
const ICP: &str = "query_blocks";
/// ICRC-3's names, less the standard's number, and ours.
const KINDS: [(&str, &str); 4] = [
    ("xfer", "transfer"),
    ("mint", "mint"),
    ("burn", "burn"),
    ("approve", "approve"),
];

#[derive(Clone, Copy, Debug)]
pub enum Log {
    Icrc3,
    Icp,
}

/// What a block says. Any part may be missing.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub time: Option<Timestamp>,
    pub created_at: Option<u64>,
    pub amount: Option<BigUint>,
    pub from: Option<AccountId>,
    pub to: Option<AccountId>,
    pub memo: Option<Vec<u8>>,
    pub deposit_memo: Option<u64>,
    pub kind: Option<&'static str>,
    pub fee: Option<BigUint>,
    /// `from` and `to`, as the ledger writes them.
    pub parties: [Option<String>; 2],
}

#[derive(Debug)]
pub struct Page {
    pub log_length: u64,
    /// From the first that was asked for, with no gap. There may be fewer than were asked for.
    pub blocks: Vec<Block>,
}

impl Log {
    pub fn of(methods: &[Method]) -> Option<Self> {
        let has = |name| methods.iter().any(|method| method.name == name);
        (has(ICRC3).then_some(Self::Icrc3)).or(has(ICP).then_some(Self::Icp))
    }

    /// Certified.
    pub async fn page(
        self,
        replica: &Replica,
        ledger: Principal,
        start: u64,
        length: u64,
    ) -> Result<Page> {
        match self {
            Self::Icrc3 => icrc3_page(replica, ledger, start, length).await,
            Self::Icp => icp_page(replica, ledger, start, length).await,
        }
    }
}

#[derive(CandidType, Deserialize)]
struct Range<N> {
    start: N,
    length: N,
}

define_function!(Icrc3Archive: (Vec<Range<Nat>>) -> () query);
define_function!(IcpArchive: (Range<u64>) -> () query);

#[derive(CandidType, Deserialize)]
struct Icrc3Blocks {
    log_length: Nat,
    blocks: Vec<Icrc3Block>,
    archived_blocks: Vec<Icrc3Archived>,
}

#[derive(CandidType, Deserialize)]
struct Icrc3Block {
    id: Nat,
    block: Value,
}

#[derive(CandidType, Deserialize)]
struct Icrc3Archived {
    args: Vec<Range<Nat>>,
    callback: Icrc3Archive,
}

#[derive(CandidType, Deserialize)]
enum Value {
    Blob(Vec<u8>),
    Text(String),
    Nat(Nat),
    Int(Int),
    Array(Vec<Value>),
    Map(Vec<(String, Value)>),
}

async fn icrc3_page(replica: &Replica, ledger: Principal, start: u64, length: u64) -> Result<Page> {
    let range = vec![Range::<Nat> {
        start: start.into(),
        length: length.into(),
    }];
    let own: Icrc3Blocks = ask(replica, None, (ledger, ICRC3), (range,)).await?;
    let holds_start = |it: &Icrc3Archived| it.args.iter().any(|range| range.start == start);
    let mut blocks = match own.archived_blocks.into_iter().find(holds_start) {
        Some(Icrc3Archived { args, callback }) => {
            let Func { principal, method } = callback.0;
            ask::<Icrc3Blocks>(replica, None, (principal, &method), (args,))
                .await?
                .blocks
        }
        None => own.blocks,
    };
    blocks.sort_by(|one, other| one.id.cmp(&other.id));
    let in_order = (start..)
        .zip(blocks)
        .take_while(|(index, it)| it.id == *index);
    Ok(Page {
        log_length: own.log_length.0.try_into().map_err(|_| unreadable())?,
        blocks: in_order.map(|(_, it)| it.block.read()).collect(),
    })
}

impl Value {
    fn read(&self) -> Block {
        let field = |key| self.get("tx")?.get(key);
        let small = |value: Option<&Self>| u64::try_from(value?.number()?).ok();
        let parties =
            [field("from"), field("to").or(field("spender"))].map(|it| it.and_then(Self::account));
        let kind = match self.get("btype").or(field("op")) {
            Some(Self::Text(name)) => KINDS
                .iter()
                .find(|it| name.trim_start_matches(['1', '2']) == it.0)
                .map(|it| it.1),
            _ => None,
        };
        Block {
            kind,
            fee: field("fee").or(self.get("fee")).and_then(Self::number),
            parties: parties.map(|it| it.map(|it| it.to_string())),
            time: small(self.get("ts")).map(Timestamp),
            created_at: small(field("ts")),
            amount: field("amt").and_then(Self::number),
            from: parties[0].map(AccountId::of),
            to: parties[1].map(AccountId::of),
            memo: field("memo").and_then(Self::bytes).map(<[u8]>::to_vec),
            deposit_memo: None,
        }
    }

    fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(fields) = self else { return None };
        fields
            .iter()
            .find_map(|(own, value)| (own == key).then_some(value))
    }

    fn number(&self) -> Option<BigUint> {
        match self {
            Self::Nat(number) => Some(number.0.clone()),
            Self::Int(number) => number.0.to_biguint(),
            _ => None,
        }
    }

    fn bytes(&self) -> Option<&[u8]> {
        let Self::Blob(bytes) = self else { return None };
        Some(bytes)
    }

    fn account(&self) -> Option<Account> {
        let Self::Array(parts) = self else {
            return None;
        };
        let owner = Principal::try_from_slice(parts.first()?.bytes()?).ok()?;
        let subaccount = parts.get(1).and_then(Self::bytes);
        account(owner, subaccount).ok()
    }
}

#[derive(CandidType, Deserialize)]
struct IcpBlocks {
    chain_length: u64,
    first_block_index: u64,
    blocks: Vec<IcpBlock>,
    archived_blocks: Vec<IcpArchived>,
}

#[derive(CandidType, Deserialize)]
struct IcpArchived {
    start: u64,
    length: u64,
    callback: IcpArchive,
}

#[derive(CandidType, Deserialize)]
struct IcpRange {
    blocks: Vec<IcpBlock>,
}

#[derive(CandidType, Deserialize)]
struct IcpBlock {
    timestamp: LegacyTime,
    transaction: IcpTransaction,
}

#[derive(CandidType, Deserialize)]
struct IcpTransaction {
    memo: u64,
    icrc1_memo: Option<Vec<u8>>,
    created_at_time: LegacyTime,
    operation: Option<IcpOperation>,
}

#[derive(CandidType, Deserialize)]
enum IcpOperation {
    Mint(IcpParties),
    Burn(IcpParties),
    Transfer(IcpParties),
    Approve(IcpParties),
}

#[derive(CandidType, Deserialize)]
struct IcpParties {
    from: Option<Vec<u8>>,
    fee: Option<E8s>,
    to: Option<Vec<u8>>,
    spender: Option<Vec<u8>>,
    amount: Option<E8s>,
    allowance: Option<E8s>,
}

async fn icp_page(replica: &Replica, ledger: Principal, start: u64, length: u64) -> Result<Page> {
    let own: IcpBlocks = ask(replica, None, (ledger, ICP), (Range { start, length },)).await?;
    let blocks = match own.archived_blocks.into_iter().find(|it| it.start == start) {
        Some(IcpArchived {
            length, callback, ..
        }) => {
            let Func { principal, method } = callback.0;
            let archived: Result<IcpRange, candid::Reserved> = ask(
                replica,
                None,
                (principal, &method),
                (Range { start, length },),
            )
            .await?;
            archived.map_err(|_| unreadable())?.blocks
        }
        None if own.first_block_index == start => own.blocks,
        None => Vec::new(),
    };
    Ok(Page {
        log_length: own.chain_length,
        blocks: blocks.into_iter().map(IcpBlock::read).collect(),
    })
}

impl IcpBlock {
    fn read(self) -> Block {
        use IcpOperation::{Approve, Burn, Mint, Transfer};
        let transaction = self.transaction;
        let account = |bytes: Option<Vec<u8>>| AccountId::from_bytes(&bytes?).ok();
        let (kind, from, to, amount, fee) = match transaction.operation {
            Some(Mint(it)) => (Some("mint"), None, it.to, it.amount, None),
            Some(Burn(it)) => (Some("burn"), it.from, None, it.amount, None),
            Some(Transfer(it)) => (Some("transfer"), it.from, it.to, it.amount, it.fee),
            Some(Approve(it)) => (Some("approve"), it.from, it.spender, it.allowance, it.fee),
            None => (None, None, None, None, None),
        };
        let (from, to) = (account(from), account(to));
        Block {
            time: Some(Timestamp(self.timestamp.timestamp_nanos)),
            created_at: Some(transaction.created_at_time.timestamp_nanos),
            amount: amount.map(|it| it.e8s.into()),
            from,
            to,
            kind,
            fee: fee.map(|it| it.e8s.into()),
            parties: [from, to].map(|it| it.map(|it| it.to_string())),
            memo: transaction.icrc1_memo,
            deposit_memo: Some(transaction.memo).filter(|memo| *memo != 0),
        }
    }
}

pub fn unreadable() -> Error {
    Error::new(
        Code::InterfaceUnavailable,
        "The ledger's blocks are not as its standard says.",
    )
}
