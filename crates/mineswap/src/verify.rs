//! Every pin, checked once before this process signs anything for the venue.

use alloy_primitives::{Address, U256, address, keccak256};
use alloy_sol_types::SolCall;
use chaingate_core::{Code, Error, Result};
use chaingate_evm::curated::{Allowance, CallRequest, Erc20, Overrides};
use futures_util::future::try_join_all;
use serde_json::json;

use crate::MineSwap;
use crate::pins::{Contract, Report, Token};
use crate::settings::Settings;

/// Nobody has its key.
pub const PROBE: Address = address!("E2687dA3D1C833990Cd4aeab9eEc39ebFD3017eA");
const MARKER: u64 = 0x1234_5678_90ab_cdef;
const PROBED: [Token; 3] = [Token::Usdc, Token::Bg, Token::Weth];

impl MineSwap {
    /// A report with failures is not kept, so that a renewed pin takes effect.
    pub(crate) async fn pin_report(&self) -> Result<Report> {
        let check = async || match self.settings.check_pins().await {
            Ok(report) if report.failed.is_empty() => Ok(report),
            other => Err(other),
        };
        self.verified
            .get_or_try_init(check)
            .await
            .cloned()
            .or_else(|other| other)
    }

    pub(crate) async fn require_pins(&self) -> Result<()> {
        let failed = self.pin_report().await?.failed;
        if failed.is_empty() {
            return Ok(());
        }
        let message = format!(
            "The chain is not as it was pinned ({}), so this venue signs nothing. The operator can look with `chaingate pin mineswap`.",
            failed.join(", ")
        );
        Err(Error::new(Code::PinMismatch, message).with_detail(json!({"failed": failed})))
    }
}

impl Settings {
    pub async fn check_pins(&self) -> Result<Report> {
        let block = self.chain.latest_block().await?.number.to();
        match self.chain.confirm_id().await {
            Err(error) if error.code == Code::Unverified => {
                return Ok(Report {
                    block,
                    checks: 1,
                    failed: vec!["chain id".to_owned()],
                });
            }
            confirmed => confirmed?,
        };
        let code = self.pins.contracts.iter().map(async |(contract, pinned)| {
            let holds = keccak256(self.chain.code(pinned.address).await?) == pinned.code_hash;
            Ok::<_, Error>(
                (!holds)
                    .then(|| format!("{}.codeHash", json!(contract).as_str().unwrap_or_default())),
            )
        });
        let slots = PROBED.map(async |token| {
            Ok((!self.has_pinned_slots(token).await?).then(|| format!("{}.slots", token.symbol())))
        });
        let expected = self.expected_state()?;
        let (code, owner, slots) = tokio::try_join!(
            try_join_all(code),
            self.read_owner_state(&expected),
            try_join_all(slots)
        )?;
        Ok(Report {
            block,
            checks: 1 + code.len() + owner.checks() + slots.len(),
            failed: code
                .into_iter()
                .flatten()
                .chain(owner.failed())
                .chain(slots.into_iter().flatten())
                .collect(),
        })
    }

    /// `owner` holds `amount` of `token`, and `spender` may take it.
    pub(crate) fn pretend_funds(
        &self,
        token: Token,
        owner: Address,
        spender: Address,
        amount: U256,
    ) -> Overrides {
        let (address, (balances, allowances)) = (self.pins.token_address(token), token.slots());
        Overrides::default()
            .balance(address, balances, owner, amount)
            .allowance(
                Allowance {
                    token: address,
                    spender,
                },
                allowances,
                owner,
                amount,
            )
    }

    /// The reference price rests on overriding these.
    async fn has_pinned_slots(&self, token: Token) -> Result<bool> {
        let spender = self.pins.address(Contract::RouterV1);
        let marker = U256::from(MARKER);
        let caller = self.caller();
        for data in [
            Erc20::balanceOfCall { owner: PROBE }.abi_encode(),
            Erc20::allowanceCall {
                owner: PROBE,
                spender,
            }
            .abi_encode(),
        ] {
            let overrides = self.pretend_funds(token, PROBE, spender, marker);
            match caller
                .read(&CallRequest {
                    to: self.pins.token_address(token),
                    data: data.into(),
                    overrides,
                    ..CallRequest::default()
                })
                .await
            {
                Ok(word) if word[..] == marker.to_be_bytes::<32>() => {}
                Err(error) if error.is_silence() => return Err(error),
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}
