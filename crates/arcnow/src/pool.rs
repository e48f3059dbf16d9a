//! A graduated token's Uniswap v4 pool: finding it, and its price.

use alloy_primitives::{Address, B256, U256, keccak256};
use alloy_sol_types::SolValue;
use chaingate_core::{Code, Error, Json, Result};
use chaingate_evm::curated::{Batch, natural, word};
use serde_json::json;

use crate::abi::{FeeConfig, FeeHook, Migrator, PoolKey, PoolManager, Router};
use crate::quote_token::WAD;
use crate::token::Token;
use crate::{Arcnow, shares, version};

const NO_ROUTER: Code = Code::own("NoRouterDeployed");
const UNREACHABLE: Code = Code::own("PoolUnreachable");
/// Where the PoolManager keeps its pools.
const POOLS_SLOT: u8 = 6;

#[derive(Clone, Debug)]
pub struct Pool {
    pub router: Address,
    pub manager: Address,
    pub id: B256,
    pub key: PoolKey,
    /// Currencies are sorted by address, so an ERC-20 quote can be either.
    pub quote_is_first: bool,
    pub hook_bps: U256,
    pub hook_split: FeeConfig,
    /// In wads, as is `spot`.
    pub accrued_fee: U256,
    pub spot: Option<U256>,
}

impl Arcnow {
    /// The key is the migrator's own word, never built from constants.
    pub(crate) async fn pool(&self, token: &Token) -> Result<Pool> {
        let router = self.network().contracts.router.ok_or_else(|| {
            Error::new(NO_ROUTER, "This network has no router, so no pool can be reached. The operator can add contracts.v4Router to the network file.")
        })?;
        let mut batch = Batch::default();
        let migrator_version = version::MIGRATOR.ask(&mut batch, token.migrator);
        let key = batch.ask(
            token.migrator,
            Migrator::poolKeyCall {
                token: token.address,
            },
        );
        let id = batch.ask(
            token.migrator,
            Migrator::poolIdOfCall {
                token: token.address,
            },
        );
        let manager = batch.ask(token.migrator, Migrator::poolManagerCall {});
        let routers_manager = batch.ask(router, Router::poolManagerCall {});
        let answers = batch.run(&self.caller).await?;
        let (manager, routers_manager) = (answers.get(manager), answers.get(routers_manager));
        if let Ok(manager) = manager
            && routers_manager.ok() != Some(manager)
        {
            let message = format!(
                "The pool is in the PoolManager {manager}, and the router {router} does not use that one. The operator can correct contracts.v4Router."
            );
            return Err(Error::new(UNREACHABLE, message));
        }
        migrator_version(&answers)?;
        let (manager, key, id) = (manager?, answers.get(key)?, answers.get(id)?);
        let quote_is_first = key.currency0 == token.quote.address;
        let pair = if quote_is_first {
            (key.currency0, key.currency1)
        } else {
            (key.currency1, key.currency0)
        };
        if pair != (token.quote.address, token.address) || keccak256(key.abi_encode()) != id {
            let cause = format!(
                "The migrator {} names a pool that is not this token's.",
                token.migrator
            );
            return Err(Error::unsent(UNREACHABLE, cause, "Nothing was priced."));
        }

        let mut batch = Batch::default();
        let hook_version = version::HOOK.ask(&mut batch, key.hooks);
        let hook_bps = batch.ask(key.hooks, FeeHook::feeBpsCall {});
        let hook_split = batch.ask(key.hooks, FeeHook::feeConfigOfCall { poolId: id });
        let accrued_fee = batch.ask(key.hooks, FeeHook::accruedFeeCall { poolId: id });
        let slot0 = batch.ask(
            manager,
            PoolManager::extsloadCall {
                slot: keccak256([id, B256::with_last_byte(POOLS_SLOT)].concat()),
            },
        );
        let answers = batch.run(&self.caller).await?;
        hook_version(&answers)?;
        Ok(Pool {
            router,
            manager,
            id,
            key,
            quote_is_first,
            hook_bps: answers.get(hook_bps)?,
            hook_split: answers.get(hook_split)?,
            accrued_fee: token.quote.wad(answers.get(accrued_fee)?),
            spot: answers
                .get(slot0)
                .ok()
                .and_then(|slot0| spot_price(slot0, quote_is_first, token.quote.scale())),
        })
    }
}

impl Pool {
    /// In millionths.
    pub fn lp_fee(&self) -> U256 {
        U256::from(self.key.fee)
    }

    /// The two fees are apart because only the hook's is anyone's revenue.
    pub fn fees(&self) -> Json {
        json!({
            "hook": {"bps": shares::bps(self.hook_bps), "ofTrade": shares::percent(self.hook_bps, 2), "split": shares::split(&self.hook_split, self.hook_bps)},
            "lp": {"ofTrade": shares::percent(self.lp_fee(), 4)},
            "total": shares::percent(self.hook_bps.saturating_mul(U256::from(100)).saturating_add(self.lp_fee()), 4),
        })
    }

    pub fn describe(&self, token: &Token) -> Json {
        json!({
            "reachable": true,
            "router": self.router.to_string(),
            "poolManager": self.manager.to_string(),
            "poolId": self.id,
            "quoteIs": if self.quote_is_first { "currency0" } else { "currency1" },
            "hook": self.key.hooks.to_string(),
            "spotPrice": self.spot.map(|spot| token.price(spot)),
            "fees": self.fees(),
            "accruedFee": token.quote.show(self.accrued_fee),
        })
    }
}

/// In wads of the quote for each whole token. The low 160 bits of `slot0` are the root of the
/// second currency's price in the first, times 2^96.
pub fn spot_price(slot0: B256, quote_is_first: bool, scale: U256) -> Option<U256> {
    let root = natural(U256::from_be_slice(&slot0[12..]));
    let (square, one) = (&root * &root, natural(U256::ONE << 192));
    let (over, under) = if quote_is_first {
        (one, square)
    } else {
        (square, one)
    };
    (root.bits() > 0).then(|| word(&(natural(WAD) * natural(scale) * over / under)))
}
