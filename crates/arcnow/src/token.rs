//! A launched token with its curve, read at one block, and where it trades.

use alloy_primitives::{Address, U256};
use chaingate_core::amount::Unit;
use chaingate_core::{Code, Error, Json, Result, untrusted};
use chaingate_evm::curated::{Answers, Batch, Erc20, natural};
use serde_json::json;

use crate::abi::{ArcToken, Curve, CurveFactory, VERSIONCall};
use crate::quote_token::{QuoteToken, WAD_DECIMALS};
use crate::{Arcnow, version};

const NOT_A_CURVE: Code = Code::own("AddressIsNotACurve");
const NOT_MIGRATED: Code = Code::own("PoolNotMigrated");

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Curve,
    Pool,
    /// Its curve has closed and its pool was never opened.
    Stranded,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub address: Address,
    /// Untrusted text, as is `symbol`.
    pub name: String,
    pub symbol: String,
    pub unit: Unit,
    pub quote: QuoteToken,
    pub status: Status,
    pub migrator: Address,
    pub curve: CurveState,
}

#[derive(Clone, Debug)]
pub struct CurveState {
    pub address: Address,
    /// Whether arcnow.io's factory made it. Any contract can imitate the rest.
    pub is_genuine: bool,
    pub fee_bps: U256,
    pub target: U256,
    pub raised: U256,
    pub virtual_reserve: U256,
    pub price: U256,
    pub progress_bps: u16,
}

/// A token whose quote token is still only an address.
pub struct Unlabelled {
    address: Address,
    name: String,
    symbol: String,
    quote: Address,
    quote_decimals: u8,
    status: Status,
    migrator: Address,
    curve: CurveState,
}

impl Arcnow {
    /// `given` is a token or its curve.
    pub(crate) async fn token(&self, given: Address) -> Result<Token> {
        let mut batch = Batch::default();
        let version = batch.ask(given, VERSIONCall {});
        let its_token = batch.ask(given, Curve::tokenCall {});
        let its_curve = batch.ask(given, ArcToken::curveCall {});
        let answers = batch.run(&self.caller).await?;
        let pair = match answers
            .get(version)
            .ok()
            .filter(|version| version::CURVE.is_named_by(version))
        {
            Some(version) => {
                version::CURVE.accept(given, Some(version))?;
                answers.get(its_token).map(|token| (token, given))
            }
            None => answers.get(its_curve).map(|curve| (given, curve)),
        };
        let (token, curve) = pair.map_err(|_| not_ours(given))?;

        let mut batch = Batch::default();
        let read = self.ask_token(&mut batch, token, curve);
        self.label(read(&batch.run(&self.caller).await?)?).await
    }

    /// As [`Self::token`], for something that will be paid or called.
    pub(crate) async fn genuine_token(&self, given: Address) -> Result<Token> {
        let token = self.token(given).await?;
        token
            .imitation_warning()
            .map_or(Ok(token), |why| Err(Error::unsent(NOT_A_CURVE, why, "")))
    }

    pub(crate) fn ask_token(
        &self,
        batch: &mut Batch,
        token: Address,
        curve: Address,
    ) -> impl FnOnce(&Answers) -> Result<Unlabelled> + use<> {
        let version = batch.ask(curve, VERSIONCall {});
        let its_token = batch.ask(curve, Curve::tokenCall {});
        let name = batch.ask(token, Erc20::nameCall {});
        let symbol = batch.ask(token, Erc20::symbolCall {});
        let migrator = batch.ask(token, ArcToken::migratorCall {});
        let pool = batch.ask(token, ArcToken::migratedPoolCall {});
        let is_genuine = batch.ask(
            self.network().contracts.curve_factory,
            CurveFactory::isDeployedCall { curve },
        );
        let quote = batch.ask(curve, Curve::quoteTokenCall {});
        let quote_decimals = batch.ask(curve, Curve::quoteDecimalsCall {});
        let fee_bps = batch.ask(curve, Curve::tradeFeeBpsCall {});
        let target = batch.ask(curve, Curve::targetQuoteWadCall {});
        let raised = batch.ask(curve, Curve::realReserveWadCall {});
        let virtual_reserve = batch.ask(curve, Curve::virtualReserveWadCall {});
        let price = batch.ask(curve, Curve::spotPriceWadCall {});
        let progress = batch.ask(curve, Curve::graduationProgressBpsCall {});
        let graduated = batch.ask(curve, Curve::graduatedCall {});
        move |answers| {
            let version = answers
                .get(version)
                .ok()
                .filter(|version| version::CURVE.is_named_by(version));
            version::CURVE.accept(curve, Some(version.ok_or_else(|| not_ours(token))?))?;
            // A stranger's token can name a real curve as its own.
            if answers.get(its_token)? != token {
                return Err(not_ours(token));
            }
            let status = match (answers.get(pool)?.is_zero(), answers.get(graduated)?) {
                (false, _) => Status::Pool,
                (true, true) => Status::Stranded,
                (true, false) => Status::Curve,
            };
            let curve = CurveState {
                address: curve,
                is_genuine: answers.get(is_genuine)?,
                fee_bps: answers.get(fee_bps)?,
                target: answers.get(target)?,
                raised: answers.get(raised)?,
                virtual_reserve: answers.get(virtual_reserve)?,
                price: answers.get(price)?,
                progress_bps: answers.get(progress)?.saturating_to(),
            };
            Ok(Unlabelled {
                address: token,
                name: answers.get(name)?,
                symbol: answers.get(symbol)?,
                quote: answers.get(quote)?,
                quote_decimals: answers.get(quote_decimals)?,
                status,
                migrator: answers.get(migrator)?,
                curve,
            })
        }
    }

    pub(crate) async fn label(&self, token: Unlabelled) -> Result<Token> {
        let Unlabelled {
            address,
            name,
            symbol,
            quote,
            quote_decimals,
            status,
            migrator,
            curve,
        } = token;
        let quote = self.quote_token(quote).await?;
        if quote.unit.decimals() != quote_decimals {
            let message = format!(
                "The curve {} gives its quote token {quote_decimals} decimals, and {} has {}. Nothing was priced. Check the network's quoteTokens.",
                curve.address,
                quote.address,
                quote.unit.decimals()
            );
            return Err(Error::new(Code::Unverified, message));
        }
        let unit = self.network().untrusted_unit(&symbol, WAD_DECIMALS);
        Ok(Token {
            address,
            name,
            symbol,
            unit,
            quote,
            status,
            migrator,
            curve,
        })
    }

    /// The operator's word for it, or else its own.
    pub(crate) async fn quote_token(&self, address: Address) -> Result<QuoteToken> {
        if let Some(configured) = self.network().quote_at(address) {
            return Ok(configured.clone());
        }
        let mut batch = Batch::default();
        let name = batch.ask(address, Erc20::nameCall {});
        let symbol = batch.ask(address, Erc20::symbolCall {});
        let decimals = batch.ask(address, Erc20::decimalsCall {});
        let answers = batch.run(&self.caller).await?;
        let decimals = answers.get(decimals).ok().filter(|decimals| *decimals <= WAD_DECIMALS).ok_or_else(|| {
            Error::new(Code::InvalidArgument, format!("{address} is no ERC-20 token with at most 18 decimals. arcnow_quote_tokens lists the quote tokens."))
        })?;
        Ok(QuoteToken {
            address,
            name: answers.get(name).unwrap_or_default(),
            unit: self
                .network()
                .untrusted_unit(&answers.get(symbol).unwrap_or_default(), decimals),
            is_configured: false,
            allowance_slot: None,
        })
    }
}

impl Token {
    /// "1200.5 MOON"
    pub fn show(&self, wad: U256) -> String {
        self.unit.format(&natural(wad))
    }

    pub fn price(&self, wad: U256) -> String {
        self.quote.price(wad, &self.unit)
    }

    /// Its name, symbol and address, on one line for a person.
    pub fn title(&self) -> String {
        format!(
            "{} ({}), {}",
            untrusted::name(&self.name),
            untrusted::name(&self.symbol),
            self.address
        )
    }

    pub fn imitation_warning(&self) -> Option<String> {
        let curve = self.curve.address;
        (!self.curve.is_genuine).then(|| format!("arcnow.io's factory did not make the curve {curve}. It is an imitation, and its figures mean nothing."))
    }

    pub fn refuse_if_stranded(&self) -> Result<()> {
        match self.status {
            Status::Stranded => Err(Error::new(
                NOT_MIGRATED,
                format!(
                    "{} is stranded. {}",
                    self.address,
                    Status::Stranded.explanation()
                ),
            )),
            Status::Curve | Status::Pool => Ok(()),
        }
    }

    /// Which it is, and how far it has come.
    pub fn summary(&self) -> Json {
        json!({
            "name": untrusted::field(&self.name),
            "symbol": untrusted::field(&self.symbol),
            "status": self.status,
            "tradesAt": self.status.explanation(),
            "curvePrice": self.price(self.curve.price),
            "raised": self.quote.show(self.curve.raised),
            "target": self.quote.show(self.curve.target),
            "progressBps": self.curve.progress_bps,
        })
    }
}

impl Status {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Curve => "It trades on its bonding curve.",
            Self::Pool => {
                "It has graduated, and trades in its Uniswap v4 pool. Its curve's figures are history."
            }
            Self::Stranded => {
                "Its curve has closed and its pool is not open, so it trades nowhere. Anyone can open the pool with arcnow_migrate."
            }
        }
    }
}

fn not_ours(address: Address) -> Error {
    let message = format!(
        "{address} is not an arcnow.io bonding curve, and not an arcnow.io token either. Check the address and the network; arcnow_list_tokens lists the tokens."
    );
    Error::new(NOT_A_CURVE, message)
}
