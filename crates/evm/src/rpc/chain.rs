//! One chain: its node, the rules that bind on it, and the questions that everything else asks it.

use std::sync::Arc;
use std::time::Duration;

use alloy_primitives::{Address, Bytes, U64};
use chaingate_core::amount::Unit;
use chaingate_core::{Code, Error, Json, Names, Result};
use chaingate_guard::CallId;
use num_bigint::BigUint;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::time::timeout;

use super::client::Rpc;
use super::known::Known;
use super::refusal::Kind;
use crate::settings::ContractSettings;
use crate::signer::{Account, Signer};
use crate::words::natural;
use crate::{AbiSource, ChainRules, ChainSettings, ContractRules, Settings};

const BALANCE_WAIT: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct Chain {
    pub settings: ChainSettings,
    pub rpc: Rpc,
    all: Arc<Settings>,
    names: Names,
    pub(crate) known: Known,
}

impl Chain {
    pub fn new(settings: ChainSettings, all: Arc<Settings>) -> Self {
        Self {
            rpc: Rpc::new(&settings),
            names: all.names_on(&settings.name),
            settings,
            all,
            known: Known::default(),
        }
    }

    /// A venue's own chain. `all` has the venue's signer, and every rule that binds it.
    pub fn alone(settings: ChainSettings, all: Settings) -> Arc<Self> {
        Arc::new(Self::new(settings, Arc::new(all)))
    }

    /// A venue's chain, allowing nothing that `earlier` did not.
    pub fn kept_within(&self, earlier: &Settings) -> Arc<Self> {
        let mut all = Settings::clone(&self.all);
        all.keep_within(earlier);
        Self::alone(self.settings.clone(), all)
    }

    /// The same chain through each of its nodes alone.
    pub(crate) fn by_node(&self) -> impl Iterator<Item = Self> {
        self.settings.endpoint.each().map(|endpoint| {
            let mut settings = self.settings.clone();
            settings.endpoint = endpoint;
            Self::new(settings, Arc::clone(&self.all))
        })
    }

    pub fn all_settings(&self) -> &Settings {
        &self.all
    }

    /// The operator's settings that shape a transaction, to tell whether they have changed.
    pub fn caps(&self, id: u64) -> String {
        let fee = self.rules(id).filter_map(|rules| rules.max_fee).min();
        let gas = self.rules(id).filter_map(|rules| rules.max_gas).min();
        format!("{fee:?} {gas:?} {}", self.settings.tolerance_bps)
    }

    /// What a write to `to` is known by, whether or not writes are on.
    pub async fn call_id(&self, to: &str, method: &str, arguments: &str) -> Result<CallId> {
        let wallet = match self.wallet().await? {
            Some(wallet) => wallet,
            None => self.sender().await?,
        };
        let network = network(self.known_id().await?);
        let wallet = wallet.to_string();
        Ok(CallId::new(&wallet, &network, to, method, arguments))
    }

    pub fn coin(&self) -> Unit {
        Unit::new(&self.settings.symbol, 18)
    }

    pub fn signer(&self) -> Option<&dyn Signer> {
        self.all.signer.as_deref()
    }

    /// The signer's address, whether or not it may write.
    pub async fn wallet(&self) -> Result<Option<Address>> {
        match self.signer() {
            Some(signer) => signer.address(self.writer().is_ok()).await,
            None => Ok(None),
        }
    }

    /// The signer of a write.
    pub async fn account(&self) -> Result<Account> {
        let signer = Arc::clone(self.writer()?);
        if let Some(relayer) = signer.relayer() {
            relayer.check_chain(self.known_id().await?)?;
        }
        let missing = || Error::internal("a signer has no address");
        let address = signer.address(true).await?.ok_or_else(missing)?;
        Ok(Account { address, signer })
    }

    /// The address that a write would come from.
    pub async fn sender(&self) -> Result<Address> {
        Ok(self.account().await?.address)
    }

    /// The chain's id, without asking the node if the operator gave it.
    pub async fn known_id(&self) -> Result<u64> {
        match self.settings.chain_id {
            Some(configured) => Ok(configured),
            None => self.id().await,
        }
    }

    /// Its id, if that takes no request.
    pub fn settled_id(&self) -> Option<u64> {
        self.settings.chain_id.or(self.known.id.get().copied())
    }

    pub fn writer(&self) -> Result<&Arc<dyn Signer>> {
        self.all.writer()
    }

    /// Whether `--skip-local-approval` holds here.
    pub fn waives_approval(&self, id: u64) -> bool {
        self.all.skips_approval && self.settings.is_development(id)
    }

    pub fn is_read_only(&self) -> bool {
        self.all.read_only
    }

    /// As `whoami` shows it.
    pub fn describe(&self) -> Json {
        let it = &self.settings;
        json!({"chain": it.name, "chain_id": it.chain_id, "host": it.endpoint.to_string()})
    }

    /// As `whoami` shows it. `None` if there is no key.
    pub async fn describe_signer(&self) -> Option<Json> {
        let wallet = match self.wallet().await {
            Ok(wallet) => wallet?,
            Err(error) => return Some(json!({"chain": self.settings.name, "error": error})),
        };
        let mut json = json!({"chain": self.settings.name, "address": wallet.to_string()});
        let asked = async { tokio::try_join!(self.id(), self.balance(wallet)) };
        let late = Error::new(Code::Unreachable, "The node did not answer in time.");
        match timeout(BALANCE_WAIT, asked).await.unwrap_or(Err(late)) {
            Ok((id, balance)) => {
                (json["chain_id"], json["balance"]) =
                    (id.into(), self.coin().format(&balance).into())
            }
            Err(error) => json["error"] = json!(error),
        }
        Some(json)
    }

    /// The chain's id, as the node confirmed it once.
    pub async fn id(&self) -> Result<u64> {
        (self.known.id.get_or_try_init(|| self.confirm_id()).await).copied()
    }

    /// Asks the node again, as every write does.
    pub async fn confirm_id(&self) -> Result<u64> {
        let said = self.ask::<U64>("eth_chainId", json!([])).await?.to();
        let (nodes, known) = (&self.rpc.nodes, self.known.id.get().copied());
        nodes.require_id(nodes.endpoint(), said, known)?;
        Ok(said)
    }

    pub fn rules(&self, id: u64) -> impl Iterator<Item = &ChainRules> {
        let all = self.all.chain_rules.iter();
        all.filter(move |rules| rules.chain_id == id)
    }

    pub fn contract_rules(&self, id: u64) -> impl Iterator<Item = &ContractRules> {
        let all = self.all.contract_rules.iter();
        all.filter(move |rules| rules.chain_id == id)
    }

    /// One address can be listed several times, and the rules of each listing hold.
    pub fn rules_at(&self, id: u64, address: Address) -> impl Iterator<Item = &ContractRules> {
        self.contract_rules(id)
            .filter(move |rules| rules.address == address)
    }

    pub fn names(&self) -> &Names {
        &self.names
    }

    pub fn is_listed(&self, address: Address) -> bool {
        (self.all.contracts.iter())
            .any(|it| it.address == address && it.chain == self.settings.name)
    }

    pub fn listed(&self, name: &str) -> Option<&ContractSettings> {
        self.all.contracts.iter().find(|it| it.name == name)
    }

    /// The ABIs of the contracts on this chain whose address is `wanted`.
    pub fn listed_abis(&self, wanted: impl Fn(Address) -> bool) -> Vec<(Address, AbiSource)> {
        let listed = self.all.contracts.iter();
        let listed = listed.filter(|it| it.chain == self.settings.name && wanted(it.address));
        listed.map(|it| (it.address, it.abi.clone())).collect()
    }

    /// For a question to which a refusal is no answer.
    pub async fn ask<T: DeserializeOwned>(&self, method: &str, params: Json) -> Result<T> {
        Ok(self.rpc.request(method, params).await?)
    }

    pub async fn code(&self, address: Address) -> Result<Bytes> {
        self.ask("eth_getCode", json!([address, "latest"])).await
    }

    pub async fn balance(&self, address: Address) -> Result<BigUint> {
        self.balance_at(address, "latest").await
    }

    pub async fn balance_at(&self, owner: Address, block: impl Serialize) -> Result<BigUint> {
        let balance = self.ask("eth_getBalance", json!([owner, block]));
        balance.await.map(natural)
    }

    /// How many transactions `address` had sent by `block`, a tag or a number.
    pub async fn nonce(&self, address: Address, block: impl Serialize) -> Result<u64> {
        let count = self.ask::<U64>("eth_getTransactionCount", json!([address, block]));
        Ok(count.await?.to())
    }

    /// What a contract answers, or `None` if it fails. A node that will not say is an error.
    pub async fn probe(&self, to: Address, data: Vec<u8>) -> Result<Option<Bytes>> {
        self.probe_at(to, data, "latest").await
    }

    pub async fn probe_at(
        &self,
        to: Address,
        data: Vec<u8>,
        block: impl Serialize,
    ) -> Result<Option<Bytes>> {
        let call = json!([{"to": to, "data": Bytes::from(data)}, block]);
        match self.rpc.request("eth_call", call).await {
            Err(error) if error.is(Kind::Execution) => Ok(None),
            answer => Ok(Some(answer?)),
        }
    }
}

/// A chain's identity in the journal.
pub fn network(id: u64) -> String {
    format!("eip155:{id}")
}
