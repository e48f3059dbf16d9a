//! A chain as a target with two methods: the balance of its native coin, and sending it.

use std::sync::Arc;
use std::time::Duration;

use alloy_primitives::{Address, Bytes, U256};
use async_trait::async_trait;
use chaingate_core::shape::{Field, Params, Shape, ShapeId, Value};
use chaingate_core::{Code, Error, Json, JsonObject, Reply, Result};
use chaingate_guard::{CallId, Guard};
use chaingate_target::{Effect, Holding, Interface, KnownUnit, Method, Prepared, Target};

use super::{holdings, lookup};
use crate::abi::{ADDRESS, Arena, Type};
use crate::asset::Asset;
use crate::calls::Decoded;
use crate::plan::ahead::with_reads_ahead;
use crate::plan::prepare;
use crate::quote::Call;
use crate::quote::assets::limits_left;
use crate::rpc::chain::{Chain, network};
use crate::words::word;

pub const VALUE_HELP: &str = "the coins to send: wei as a decimal string, or whole coins with their symbol, as in \"0.01 ETH\"";

#[derive(Clone, Debug)]
pub struct Native(Arc<Coin>);

#[derive(Debug)]
struct Coin {
    chain: Arc<Chain>,
    methods: [Method; 2],
}

impl Native {
    pub fn new(chain: Arc<Chain>) -> Self {
        let mut arena = Arena::default();
        let address = arena.push(Shape::Notated(&ADDRESS));
        let amount = arena.of(&Type::UINT256);
        let (any_address, nothing) = (arena.push(Shape::Opt(address)), arena.push(Shape::Null));
        let shapes = Arc::new(arena.finish());
        let mut value = Field::new("value", amount);
        KnownUnit::fixed(chain.coin()).teach(&mut value, VALUE_HELP);

        let method = |name: &str, effect, signature: &str, note, fields, returns| Method {
            name: name.to_owned(),
            effect,
            signature: signature.to_owned(),
            doc: None,
            note: Some(note),
            shapes: Arc::clone(&shapes),
            params: Arc::new(Params::fixed(fields)),
            returns,
            names: chain.names().clone(),
        };
        let whose = vec![Field::new("address", any_address)];
        let payment = vec![Field::new("to", address), value];
        let own = "The native coin's, in wei: the signer's own unless an address is given.";
        let (read, write) = (
            "(address?) returns (uint256)",
            "(address to, uint256 value)",
        );
        let sends = "Sends the native coin.";
        let methods = [
            method("balance", Effect::Read, read, own, whose, amount),
            method("send", Effect::Write, write, sends, payment, nothing),
        ];
        Self(Arc::new(Coin { chain, methods }))
    }

    /// Of its one write.
    pub async fn to_call(&self, arguments: &JsonObject) -> Result<Call> {
        let [_, send] = &self.0.methods;
        self.0.to_call(send, arguments).await
    }
}

impl Coin {
    async fn to_call(&self, method: &Method, arguments: &JsonObject) -> Result<Call> {
        let (to, value) = payment(method, arguments)?;
        let spelled = method
            .params
            .given(&method.shapes, arguments, |_, key| key == "value");
        Ok(Call {
            to,
            value,
            data: Bytes::new(),
            method: method.name.clone(),
            identity: prepare::identity(value, &Bytes::new()),
            decoded: Decoded::send(self.chain.sender().await?, to, value),
            spelled: spelled.map(|given| (given, self.chain.coin())),
            within_limits: self.chain.settings.within_limits,
            contract: None,
        })
    }
}

#[async_trait]
impl Target for Native {
    fn name(&self) -> &str {
        &self.0.chain.settings.name
    }

    fn id(&self) -> String {
        let id = self.0.chain.settings.chain_id;
        id.map_or_else(|| self.name().to_owned(), network)
    }

    fn kind(&self) -> &'static str {
        "chain"
    }

    fn writes_enabled(&self) -> Result<()> {
        self.0.chain.writer().map(drop)
    }

    async fn limits(&self, guard: &Guard) -> Result<Option<Json>> {
        let chain = &self.0.chain;
        limits_left(chain, Asset::Coin, chain.settings.within_limits, guard).await
    }

    async fn interface(&self, _: Duration) -> Result<Arc<dyn Interface>> {
        Ok(Arc::clone(&self.0) as _)
    }
}

#[async_trait]
impl Interface for Coin {
    fn methods(&self) -> &[Method] {
        &self.methods
    }

    fn source(&self, method: &Method, _: Option<ShapeId>) -> (&'static str, String) {
        ("solidity", format!("{}{}", method.name, method.signature))
    }

    async fn writable(&self) -> Result<()> {
        self.chain.writer().map(drop)
    }

    async fn read(
        &self,
        method: &Method,
        arguments: &JsonObject,
        certified: bool,
    ) -> Result<Reply> {
        refuse_certified(certified)?;
        let whose = match address(method.read_arguments(arguments)?.first()) {
            Some(given) => Some(given),
            None => self.chain.wallet().await?,
        };
        let keyless = "This server has no EVM key, so give an `address`.";
        let whose = whose.ok_or_else(|| Error::new(Code::InvalidArgument, keyless))?;
        let (_, balance) = tokio::try_join!(self.chain.id(), self.chain.balance(whose))?;
        let formatted = Some(self.chain.coin().format(&balance));
        Ok(Reply {
            formatted,
            ..Reply::rpc(balance.to_string().into())
        })
    }

    fn is_asset(&self) -> bool {
        true
    }

    async fn holding(&self, owner: Option<&str>) -> Result<Option<Holding>> {
        let Some(owner) = holdings::owner(&self.chain, owner).await? else {
            return Ok(None);
        };
        let (_, balance) = tokio::try_join!(self.chain.id(), self.chain.balance(owner))?;
        Ok(Some(holdings::of_amount(
            owner,
            Some(balance),
            &self.chain.coin(),
        )))
    }

    async fn transaction(&self, id: &str) -> Result<Reply> {
        lookup::transaction(&self.chain, id).await
    }

    fn pays(&self, method: &Method) -> bool {
        method.effect == Effect::Write
    }

    async fn identify(&self, method: &Method, arguments: &JsonObject) -> Result<CallId> {
        let (to, value) = payment(method, arguments)?;
        let identity = prepare::identity(value, &Bytes::new());
        self.chain
            .call_id(&to.to_string(), &method.name, &identity)
            .await
    }

    async fn prepare(
        &self,
        method: &Method,
        arguments: &JsonObject,
        _: &Guard,
    ) -> Result<Prepared> {
        let call = self.to_call(method, arguments).await?;
        let (guess, unasked) = (
            Some((call.to, call.value, Bytes::new())),
            call.within_limits,
        );
        let plan = prepare::plan(&self.chain, call);
        let planned = with_reads_ahead(&self.chain, guess, unasked, plan);
        planned.await.map(Into::into)
    }
}

fn payment(method: &Method, arguments: &JsonObject) -> Result<(Address, U256)> {
    let values = method.read_arguments(arguments)?;
    let to = address(values.first()).ok_or_else(|| Error::internal("no recipient"))?;
    Ok((to, wei(values.get(1))))
}

fn address(value: Option<&Value>) -> Option<Address> {
    value?.as_text()?.parse().ok()
}

/// A `value` argument, which has been read as a `uint256`. Zero if there is none.
pub fn wei(value: Option<&Value>) -> U256 {
    match value.map(Value::present) {
        Some(Value::Int(wei)) => word(wei.magnitude()),
        _ => U256::ZERO,
    }
}

pub fn refuse_certified(certified: bool) -> Result<()> {
    let message = "An EVM node certifies nothing. Leave `certified` out.";
    match certified {
        true => Err(Error::new(Code::InvalidArgument, message)),
        false => Ok(()),
    }
}
