//! `transaction`: one of a ledger's blocks, read as a payment.

use chaingate_core::amount::Unit;
use chaingate_core::{Code, Error, Json, Reply, Result, Trust, untrusted};
use chaingate_guard::Moved;
use serde_json::json;

use super::Ledger;
use super::blocks::{Block, Log};
use super::facts::sane;

impl Ledger {
    pub async fn transaction(&self, id: &str) -> Result<Reply> {
        let invalid = |message: &str| Error::new(Code::InvalidArgument, format!("id: {message}"));
        let index: u64 = id
            .parse()
            .map_err(|_| invalid("expected a block's index, as a transfer's result gives it."))?;
        let log = self.log()?;
        let (page, unit) =
            tokio::try_join!(log.page(&self.replica, self.id, index, 1), self.unit())?;
        let missing = || {
            invalid(&format!(
                "the ledger has {} blocks, from index 0, and did not give that one.",
                page.log_length
            ))
        };
        let block = page.blocks.first().ok_or_else(missing)?;

        Ok(Reply {
            trust: Some(Trust::Certified),
            ..Reply::local(self.describe(index, block, &unit)?)
        })
    }

    pub(super) fn log(&self) -> Result<Log> {
        let no_blocks = "This ledger has neither icrc3_get_blocks nor query_blocks. list_methods names what it has.";
        self.log
            .ok_or(Error::new(Code::InterfaceUnavailable, no_blocks))
    }

    pub(super) fn describe(&self, index: u64, block: &Block, unit: &Unit) -> Result<Json> {
        let (amount, fee) = (
            block.amount.clone().map(|it| sane(it.into())).transpose()?,
            block.fee.clone().map(|it| sane(it.into())).transpose()?,
        );
        let [from, to] = &block.parties;
        // A burn can name who did it for the owner, and they get nothing.
        let to = &to.clone().filter(|_| block.kind != Some("burn"));
        let absent = if block.kind == Some("transfer") {
            "unknown"
        } else {
            "the minting account"
        };
        let party = |it: &Option<String>| it.clone().unwrap_or(absent.to_owned());
        let moves = amount
            .as_ref()
            .filter(|_| matches!(block.kind, Some("transfer" | "mint" | "burn")));
        let text = block
            .memo
            .as_deref()
            .and_then(|it| std::str::from_utf8(it).ok())
            .filter(|it| !it.chars().any(untrusted::is_invisible));
        Ok(json!({
            "index": index.to_string(),
            "kind": block.kind.unwrap_or("unknown"),
            "time": block.time.map(|it| it.to_string()),
            "from": from,
            "to": to,
            "amount": amount.as_ref().map(|it| unit.format(it)),
            "fee": fee.map(|it| unit.format(&it)),
            "memo": block.memo.as_ref().map(|it| json!({"hex": hex::encode(it), "text": text})),
            "deposit_memo": block.deposit_memo.map(|it| it.to_string()),
            "moved": Vec::from_iter(moves.map(|it| Moved::new(self.id, unit, it, party(from), party(to)))),
        }))
    }
}
