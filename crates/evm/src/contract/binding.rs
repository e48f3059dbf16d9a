//! A contract together with one version of its ABI: what reads it, and what may write to it.

use std::sync::Arc;

use alloy_primitives::{Bytes, U64, U256};
use async_trait::async_trait;
use chaingate_core::shape::{ShapeId, Value};
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Json, JsonObject, Reply, Result, Trust};
use chaingate_guard::{CallId, Guard};
use chaingate_target::times::{Scale, timeless};
use chaingate_target::{
    AMOUNT_HELP, CONFIRM_AFTER, CallContext, Effect, EventQuery, Holding, Interface, KnownUnit,
    Method, Prepared, Report, SIGN_TYPED_DATA, matches,
};
use serde_json::json;
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use super::holdings::{self, Standard};
use super::native::{VALUE_HELP, refuse_certified, wei};
use super::{events, lookup};
use crate::Pin;
use crate::abi::{
    Abi, AbiSource, Entry, Kind, Mutability, Param, Type, TypedMessage, decode_reply, encode,
    read_address,
};
use crate::calls::{Decoded, decode_call};
use crate::listing::Listing;
use crate::listing::proxy::no_contract;
use crate::plan::ahead::with_reads_ahead;
use crate::plan::prepare;
use crate::quote::{Call, Pinned};
use crate::rpc::snapshot::Snapshot;
use crate::signature::{self, TYPED_DATA};
use crate::simulation::safe;

/// ERC-20's writes, whose last parameter is an amount.
const AMOUNT_WRITES: [&str; 5] = [
    "transfer(address,uint256)",
    "approve(address,uint256)",
    "transferFrom(address,address,uint256)",
    "increaseAllowance(address,uint256)",
    "decreaseAllowance(address,uint256)",
];
const AMOUNT_READS: [&str; 3] = [
    "balanceOf(address)",
    "allowance(address,address)",
    "totalSupply()",
];
/// Uniswap's quoters are not `view`, since they swap and then revert.
const QUOTES: [&str; 2] = ["quoteExactInput*", "quoteExactOutput*"];
const OWN_VALUE_HELP: &str = "the function's own parameter named value, in base units. `value` is what the signer sends with the call";
const UNLISTED: &str = "This contract is not listed. Its name and symbol are its own claims, which any contract can copy.";
const TIMES: [&str; 4] = ["deadline", "expiration", "expiry", "validUntil"];
const AMOUNT_NOTE: &str =
    "The amount is base units, or whole tokens with their symbol, as in \"1.5 SYMBOL\".";

#[derive(Debug)]
pub struct Binding {
    listing: Arc<Listing>,
    abi: Arc<Abi>,
    methods: Vec<Method>,
    /// One for each method, in the same order.
    functions: Vec<Entry>,
    unit: KnownUnit,
    /// The contract as reads last saw it, and when.
    observed: tokio::sync::Mutex<Option<(Result<Pin>, Instant)>>,
}

impl Binding {
    pub fn new(listing: Arc<Listing>, abi: Abi) -> Self {
        let (mut methods, functions): (Vec<_>, Vec<_>) = abi.methods().into_iter().unzip();
        let (unit, coin) = (KnownUnit::default(), KnownUnit::fixed(listing.chain.coin()));
        // ERC-721 has two of the same signatures, with a token's id for the amount.
        let is_fungible = abi.function("ownerOf(uint256)").is_none();
        for (method, function) in methods.iter_mut().zip(&functions) {
            let has_amount = is_fungible && AMOUNT_WRITES.contains(&function.signature().as_str());
            method.note = has_amount.then_some(AMOUNT_NOTE);
            let reads = listing.settings.reads.iter().map(String::as_str);
            if reads
                .chain(QUOTES)
                .any(|it| matches(it, &function.name) || it == function.signature())
            {
                method.effect = Effect::Read;
            }
            method.names = listing.chain.names().clone();
            method.params = Arc::new(method.params.respelled(&method.shapes, |at, field| {
                match function.inputs.len() - at {
                    0 => coin.teach(field, VALUE_HELP),
                    1 if has_amount => unit.teach(field, AMOUNT_HELP),
                    1 if function.name == "execTransaction" && field.key == "signatures" => {
                        safe::teach_signatures(
                            field,
                            listing.chain.signer().and_then(|it| it.known_address()),
                        )
                    }
                    _ if is_time(&function.inputs[at]) => {
                        Scale::Seconds.teach(field, Timestamp::now)
                    }
                    _ if function.inputs[at].name == "value" && field.key != "value" => {
                        field.help = Some(OWN_VALUE_HELP)
                    }
                    _ => {}
                }
            }));
        }
        Self {
            listing,
            abi: Arc::new(abi),
            methods,
            functions,
            unit,
            observed: tokio::sync::Mutex::default(),
        }
    }

    pub fn abi(&self) -> &Abi {
        &self.abi
    }

    fn function(&self, method: &Method) -> Result<&Entry> {
        let at = self
            .methods
            .binary_search_by(|it| it.name.cmp(&method.name));
        let at = at.map_err(|_| {
            Error::new(
                Code::UnknownMethod,
                "That is no function of the contract. list_methods names them.",
            )
        })?;
        Ok(&self.functions[at])
    }

    /// The coins and the calldata.
    fn encode_call(&self, function: &Entry, arguments: &[Value]) -> Result<(U256, Bytes)> {
        let data = [&function.hash()[..4], &encode(&function.inputs, arguments)?].concat();
        Ok((wei(arguments.get(function.inputs.len())), data.into()))
    }

    /// What tells this call from any other of its method.
    fn identity(&self, method: &Method, arguments: &JsonObject) -> Result<String> {
        let values = method.read_arguments(&timeless(method, arguments))?;
        let (value, data) = self.encode_call(self.function(method)?, &values)?;
        Ok(prepare::identity(value, &data))
    }

    async fn observe(&self) -> Result<(Pin, Option<&'static str>)> {
        let observed = self.listing.observe(&self.abi).await;
        observed.inspect(|(pin, _)| self.unit.set(pin.unit.clone()))
    }

    pub async fn pinned(&self) -> Result<Pinned> {
        let (pin, caveat) = self.observe().await?;
        *self.observed.lock().await = Some((Ok(pin.clone()), Instant::now()));
        self.listing.check_pins(&pin)?;
        Ok(Pinned {
            listing: Arc::clone(&self.listing),
            abi: Arc::clone(&self.abi),
            pin,
            caveat,
        })
    }

    pub async fn to_call(&self, method: &Method, arguments: &JsonObject) -> Result<Call> {
        let Listing { settings, chain } = &*self.listing;
        if !settings.methods.admits(&method.name) {
            return Err(settings.methods.refusal(&method.name).about(&self.listing));
        }
        let (pinned, function) = (self.pinned().await?, self.function(method)?);
        let (value, data) = self.encode_call(function, &method.read_arguments(arguments)?)?;
        let outer = Decoded {
            from: chain.sender().await?,
            to: settings.address,
            value,
            ..Decoded::default()
        };
        let (entry, bytes, listed) = (function.clone(), data.clone(), chain.listed_abis(|_| true));
        let decoded = spawn_blocking(move || decode_call(outer, &entry, &bytes, listed)).await;
        let decoded = decoded
            .ok()
            .flatten()
            .ok_or_else(|| Error::internal("a call does not decode"))?;
        let is_last = |at, _: &str| at + 1 == function.inputs.len();
        let spelled = method.params.given(&method.shapes, arguments, is_last);
        Ok(Call {
            to: settings.address,
            value,
            data,
            method: function.signature(),
            decoded,
            identity: self.identity(method, arguments)?,
            spelled: spelled.zip(pinned.pin.unit.clone()),
            within_limits: settings.within_limits,
            contract: Some(pinned),
        })
    }

    async fn learn_unit(&self, method: &Method) -> Result<()> {
        if method.note.is_some() && self.unit.get().is_none() {
            self.observe().await?;
        }
        Ok(())
    }

    fn typed_data(&self, arguments: &JsonObject) -> Result<TypedMessage> {
        let given = match TYPED_DATA.read_arguments(arguments)?.pop() {
            Some(Value::Object(json)) => *json,
            _ => Json::Null,
        };
        TypedMessage::read(&given, self.listing.chain.names()).map_err(|it| it.about("typed_data"))
    }

    /// The contract is looked at once a minute, which also tells a token's unit.
    async fn pin_warning(&self) -> Option<String> {
        let (asked, mut observed) = (Instant::now(), self.observed.lock().await);
        let stands = |(pin, seen): &(Result<Pin>, Instant)| match pin {
            Err(error) if error.is_transient => *seen > asked,
            _ => seen.elapsed() <= CONFIRM_AFTER,
        };
        if !observed.as_ref().is_some_and(stands) {
            *observed = Some((self.observe().await.map(|(pin, _)| pin), Instant::now()));
        }
        match &observed.as_ref()?.0 {
            Ok(_) if !self.listing.chain.is_listed(self.listing.settings.address) => {
                Some(UNLISTED.to_owned())
            }
            Ok(pin) => Some(self.listing.check_pins(pin).err()?.to_string()),
            Err(error) => Some(format!("Its pin could not be checked. {error}")),
        }
    }

    /// `None` for a write that returns nothing, as some tokens' do whatever their ABI says.
    async fn call(
        &self,
        function: &Entry,
        arguments: &[Value],
        context: &CallContext,
    ) -> Result<Option<(Value, usize)>> {
        let Listing { settings, chain } = &*self.listing;
        let (value, data) = self.encode_call(function, arguments)?;
        let mut call = json!({"to": settings.address, "data": data, "value": value});
        let named = |it| {
            read_address(chain.names().resolve(it))
                .map_err(|why| Error::new(Code::InvalidArgument, format!("from: {why}")))
        };
        let caller = match &context.from {
            Some(from) => Some(named(from)?),
            None => chain.wallet().await?,
        };
        if let Some(caller) = caller {
            call["from"] = json!(caller);
        }
        let block = context
            .block
            .map_or(json!("latest"), |it| json!(U64::from(it)));
        let answer = chain.rpc.request("eth_call", json!([call, block]));
        let (id, answer) = tokio::join!(chain.id(), answer);
        let reverted = |code, data: &[u8]| Abi::explain_revert(Some(&self.abi), code, data);
        id?;
        let reply: Bytes = answer.map_err(|error| error.of_call(Code::Rejected, reverted))?;
        if reply.is_empty() && chain.code(settings.address).await?.is_empty() {
            return Err(no_contract().about(&self.listing));
        }
        if let Some(block) = context
            .block
            .filter(|_| reply.is_empty() && !function.outputs.is_empty())
        {
            let message = format!(
                "it gave no answer at block {block}, and may not have been deployed by then."
            );
            return Err(Error::new(Code::Rejected, message).about(&self.listing));
        }
        if reply.is_empty() && function.kind != Kind::Function(Mutability::View) {
            return Ok(None);
        }
        let (mut values, unread) = decode_reply(&function.outputs, &reply).map_err(|fault| {
            let message = format!("the reply of {} does not fit the ABI: {fault}. Check that the ABI is this contract's.", function.name);
            Error::new(Code::InterfaceUnavailable, message).about(&self.listing)
        })?;
        match values.len() {
            0 | 1 => Ok(Some((values.pop().unwrap_or(Value::Null), unread))),
            _ => Ok(Some((Value::List(values), unread))),
        }
    }
}

#[async_trait]
impl Interface for Binding {
    fn methods(&self) -> &[Method] {
        &self.methods
    }

    /// By its name, or by its full signature.
    fn method(&self, name: &str) -> Option<&Method> {
        if name == SIGN_TYPED_DATA {
            return Some(&TYPED_DATA);
        }
        let (wanted, mut functions) = (name.replace(' ', ""), self.functions.iter());
        let by_name = self.methods.binary_search_by(|it| it.name.cmp(&wanted));
        let by_signature = || functions.position(|it| it.signature() == wanted);
        self.methods.get(by_name.ok().or_else(by_signature)?)
    }

    fn origin(&self) -> Json {
        let source = &self.listing.settings.abi;
        let kind = match source {
            AbiSource::File(_) => "file",
            AbiSource::BuiltIn(_) => "built-in",
        };
        json!({"source": kind, "abi": source.to_string(), "abi_hash": self.abi.hash(), "skipped": self.skipped()})
    }

    fn skipped(&self) -> &[String] {
        &self.abi.skipped
    }

    fn source(&self, method: &Method, _: Option<ShapeId>) -> (&'static str, String) {
        let declaration = self.function(method).map(Entry::to_string);
        ("solidity", declaration.unwrap_or_default())
    }

    async fn writable(&self) -> Result<()> {
        self.listing.chain.writer()?;
        self.pinned().await.map(drop)
    }

    fn simulates_writes(&self) -> bool {
        true
    }

    async fn read(
        &self,
        method: &Method,
        arguments: &JsonObject,
        certified: bool,
    ) -> Result<Reply> {
        refuse_certified(certified)?;
        self.read_in(method, arguments, &CallContext::default())
            .await
    }

    async fn read_in(
        &self,
        method: &Method,
        arguments: &JsonObject,
        context: &CallContext,
    ) -> Result<Reply> {
        if method.note.is_some() {
            // An amount in whole tokens cannot be read before the unit is known.
            self.pin_warning().await;
        }
        let (function, arguments) = (self.function(method)?, method.read_arguments(arguments)?);
        let both =
            async { tokio::join!(self.call(function, &arguments, context), self.pin_warning()) };
        let (returned, warning) = Snapshot::default().run(both).await;
        let (result, unread) = match returned? {
            Some((value, unread)) => (method.answer(&value)?, unread),
            None => (Json::Null, 0),
        };
        let longer = (unread > 0).then(|| {
            format!("The reply has {unread} more bytes than the ABI says. Check that the ABI is this contract's.")
        });
        let simulated = (method.effect == Effect::Write).then(|| {
            "This is a write function. It was only simulated, and nothing was sent.".to_owned()
        });
        let is_amount = AMOUNT_READS.contains(&function.signature().as_str());
        let unit = self.unit.get().filter(|_| is_amount);
        Ok(Reply {
            formatted: unit.and_then(|unit| Some(unit.format(&result.as_str()?.parse().ok()?))),
            result,
            trust: Some(Trust::Rpc),
            warnings: [simulated, longer, warning].into_iter().flatten().collect(),
        })
    }

    fn is_asset(&self) -> bool {
        Standard::of(&self.abi).is_some()
    }

    async fn holding(&self, owner: Option<&str>) -> Result<Option<Holding>> {
        let Listing { settings, chain } = &*self.listing;
        match (
            Standard::of(&self.abi),
            holdings::owner(chain, owner).await?,
        ) {
            (Some(standard), Some(owner)) => standard
                .holding(chain, settings.address, owner)
                .await
                .map(Some),
            _ => Ok(None),
        }
    }

    async fn transaction(&self, id: &str) -> Result<Reply> {
        lookup::transaction(&self.listing.chain, id).await
    }

    async fn events(&self, query: &EventQuery, report: &Report) -> Result<Reply> {
        let search = events::search(&self.listing, &self.abi, query, report);
        let (result, warning) = tokio::join!(search, self.pin_warning());
        Ok(Reply::rpc(result?).warning(warning))
    }

    async fn encode(&self, method: &Method, arguments: &JsonObject) -> Result<Vec<u8>> {
        self.learn_unit(method).await?;
        match self.encode_call(self.function(method)?, &method.read_arguments(arguments)?)? {
            (U256::ZERO, data) => Ok(data.into()),
            _ => Err(Error::new(
                Code::InvalidArgument,
                "value: bytes carry no coins. Give them in the outer call's own argument.",
            )),
        }
    }

    fn pays(&self, method: &Method) -> bool {
        self.function(method).is_ok_and(|function| {
            let is_payable = method.params.count(&method.shapes) > function.inputs.len();
            is_payable || (method.note.is_some() && function.name.starts_with("transfer"))
        })
    }

    async fn identify(&self, method: &Method, arguments: &JsonObject) -> Result<CallId> {
        let Listing { settings, chain } = &*self.listing;
        if method.name == SIGN_TYPED_DATA {
            return signature::call_id(chain, &self.typed_data(arguments)?).await;
        }
        self.learn_unit(method).await?;
        let (to, identity) = (
            settings.address.to_string(),
            self.identity(method, arguments)?,
        );
        chain
            .call_id(&to, &self.function(method)?.signature(), &identity)
            .await
    }

    async fn prepare(
        &self,
        method: &Method,
        arguments: &JsonObject,
        _: &Guard,
    ) -> Result<Prepared> {
        let Listing { settings, chain } = &*self.listing;
        if method.name == SIGN_TYPED_DATA {
            let (message, plan) = (self.typed_data(arguments)?, async |it| {
                signature::plan(self.pinned().await?, it).await
            });
            return Snapshot::default()
                .run(Box::pin(plan(message)))
                .await
                .map(Into::into);
        }
        let guess = || {
            let values = method.read_arguments(arguments).ok()?;
            let (value, data) = self
                .encode_call(self.function(method).ok()?, &values)
                .ok()?;
            Some((settings.address, value, data))
        };
        let plan = async { prepare::plan(chain, self.to_call(method, arguments).await?).await };
        let planned = with_reads_ahead(
            chain,
            guess().filter(|_| settings.methods.admits(&method.name)),
            settings.within_limits,
            plan,
        );
        planned.await.map(Into::into)
    }
}

fn is_time(param: &Param) -> bool {
    matches!(param.ty, Type::Int { bits: 32.., .. })
        && TIMES.contains(&param.name.trim_start_matches('_'))
}
