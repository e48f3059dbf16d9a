//! A binding as the gateway sees it: its methods, their reads, and the plans of their updates.

use std::time::Duration;

use async_trait::async_trait;
use chaingate_core::shape::ShapeId;
use chaingate_core::{Code, Error, Json, JsonObject, Reply, Result, Trust, file};
use chaingate_guard::{CallId, Guard};
use chaingate_target::{Holding, Interface, Method, Prepared};
use futures_util::FutureExt;
use icrc_ledger_types::icrc1::account::Account;
use serde_json::json;
use tokio::time::timeout;

use crate::account::read_account;
use crate::binding::{Binding, Origin};
use crate::deployment::Deployment;
use crate::ledger::{self, Ledger, Operation};
use crate::prepare;

const UNIT_WAIT: Duration = Duration::from_secs(20);
const UNLISTED: &str =
    "This ledger is not listed. Its symbol is its own claim, which any canister can copy.";
const UNFORMATTED: &str = "The amount is in base units. The ledger's decimals could not be read, so there is no `formatted`.";

impl Binding {
    /// The signer's, unless `owner` is given.
    fn account(&self, owner: Option<&str>) -> Option<Account> {
        let Deployment { names, signer, .. } = &*self.deployment;
        owner.map_or(signer.as_ref().map(|it| it.principal().into()), |it| {
            read_account(names.resolve(it)).ok()
        })
    }

    fn ledger_with_blocks(&self) -> Result<&Ledger> {
        let message =
            "It is no ICRC-1 ledger with a trusted interface, so it has no blocks to read.";
        self.ledger()
            .ok_or(Error::new(Code::InvalidArgument, message))
    }

    /// An amount in whole tokens cannot be read before that.
    async fn learn_unit(&self, method: &Method) -> Result<()> {
        match self
            .ledger()
            .filter(|it| Operation::of(method).is_some() || it.withdraws(method))
        {
            Some(ledger) => ledger.unit().await.map(drop),
            None => Ok(()),
        }
    }

    fn unlisted_warning(&self) -> Option<String> {
        self.deployment
            .listing
            .is_none()
            .then(|| UNLISTED.to_owned())
    }
}

#[async_trait]
impl Interface for Binding {
    fn methods(&self) -> &[Method] {
        &self.methods
    }

    fn origin(&self) -> Json {
        match self.source_of_interface() {
            Origin::Metadata(hash) => {
                json!({"source": "metadata", "module_hash": hex::encode(hash)})
            }
            Origin::Fallback(hash) => {
                json!({"source": "tmp-hack", "module_hash": hex::encode(hash)})
            }
            Origin::Standard => json!({"source": "built-in"}),
            Origin::File(path) => json!({"source": "file", "path": file::shown(path)}),
        }
    }

    fn trust(&self) -> Option<Trust> {
        match self.source_of_interface() {
            Origin::Metadata(_) => Some(Trust::Certified),
            Origin::Standard if self.is_trusted() => None,
            Origin::Fallback(_) | Origin::Standard => Some(Trust::NodeSigned),
            Origin::File(_) => None,
        }
    }

    fn source(&self, method: &Method, part: Option<ShapeId>) -> (&'static str, String) {
        ("candid", self.service().source(method, part))
    }

    async fn writable(&self) -> Result<()> {
        self.writer()?;
        let rules = self.deployment.rules().await?;
        match rules.iter().any(|rules| rules.module_hash().is_some()) {
            true => prepare::pinned_module(self, &rules).await.map(drop),
            false => Ok(()),
        }
    }

    async fn read(
        &self,
        method: &Method,
        arguments: &JsonObject,
        certified: bool,
    ) -> Result<Reply> {
        let arguments = &method.read_arguments(arguments)?;
        let unit = async {
            let ledger = self.ledger().filter(|_| ledger::gives_an_amount(method))?;
            Some(match certified {
                true => timeout(UNIT_WAIT, Box::pin(ledger.certified_unit())).await,
                false => timeout(UNIT_WAIT, ledger.shown_unit().map(Result::ok)).await,
            })
        };
        let fetch = self.fetch(method, arguments, certified);
        let (mut reply, unit) = tokio::try_join!(fetch, unit.map(Ok))?;
        match unit {
            None => {}
            Some(Ok(Some(unit))) => {
                reply.formatted = ledger::formatted(method, &reply.result, &unit);
                reply.warnings.extend(self.unlisted_warning());
            }
            Some(_) => reply.warnings.push(UNFORMATTED.to_owned()),
        }
        Ok(reply)
    }

    fn is_asset(&self) -> bool {
        self.ledger().is_some()
    }

    async fn holding(&self, owner: Option<&str>) -> Result<Option<Holding>> {
        let names = &self.deployment.names;
        match self.ledger().zip(self.account(owner)) {
            Some((ledger, owner)) => ledger.holding(owner, names).await.map(Some),
            None => Ok(None),
        }
    }

    async fn transaction(&self, id: &str) -> Result<Reply> {
        Ok(self
            .ledger_with_blocks()?
            .transaction(id)
            .await?
            .warning(self.unlisted_warning()))
    }

    async fn payments(&self, owner: Option<&str>, before: Option<u64>) -> Result<Reply> {
        let ledger = self.ledger_with_blocks()?;
        let owner = self.account(owner).ok_or(Error::new(
            Code::InvalidArgument,
            "owner: give a principal, ICRC-1 account text or a contact.",
        ))?;
        Ok(ledger
            .payments(owner, before, &self.deployment.names)
            .await?
            .warning(self.unlisted_warning()))
    }

    async fn encode(&self, method: &Method, arguments: &JsonObject) -> Result<Vec<u8>> {
        self.learn_unit(method).await?;
        self.service()
            .encode_arguments(method, &method.read_arguments(arguments)?)
    }

    async fn parse_candid(&self, method: &Method, text: &str) -> Result<JsonObject> {
        self.service().parse_arguments(method, text).await
    }

    fn pays(&self, method: &Method) -> bool {
        self.ledger().is_some() && Operation::of(method).is_some_and(|it| it != Operation::Approve)
    }

    async fn identify(&self, method: &Method, arguments: &JsonObject) -> Result<CallId> {
        self.learn_unit(method).await?;
        prepare::call_id(self, method, arguments).await
    }

    async fn prepare(
        &self,
        method: &Method,
        arguments: &JsonObject,
        guard: &Guard,
    ) -> Result<Prepared> {
        prepare::plan(self, method, arguments, guard)
            .await
            .map(Into::into)
    }
}
