//! Paying an offer: the plan, and the request that carries its one signature.

use std::sync::Arc;
use std::time::Duration;

use alloy_primitives::B256;
use async_trait::async_trait;
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Json, Names, Reply, Result, random, untrusted};
use chaingate_guard::{CallId, Fact, Progress, Proposal, StepOutcome};
use data_encoding::BASE64;
use serde_json::json;
use tokio::time::sleep;

use super::offer::Offer;
use super::request::{Request, describe, notice};
use crate::abi::TypedMessage;
use crate::listing::Listing;
use crate::rpc::chain::Chain;
use crate::rpc::token;
use crate::signature::{Authorization, Delivery, SignedMessage, plan_for};

/// In seconds: the least and the most that an authorization lives.
const LIFE: [u64; 2] = [60, 600];
const ANSWER_WAIT: Duration = Duration::from_secs(60);
/// Before each further attempt.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
const BUSY: [u16; 4] = [429, 502, 503, 504];
const UNSETTLED: &str =
    "The chain does not show the payment yet. It counts against the limits all the same.";

struct Purchase {
    chain: Arc<Chain>,
    request: Request,
    authorization: Authorization,
    /// The header's JSON, but for the signature.
    payment: Json,
    price: String,
}

/// `required` is all that the server said of its price.
pub async fn plan(
    call: CallId,
    request: Request,
    required: &Json,
    offer: Offer<'_>,
) -> Result<Proposal> {
    let Listing { settings, chain } = &*offer.token.listing;
    if !settings.methods.admits("transfer") {
        return Err(settings
            .methods
            .refusal("transfer")
            .about(&offer.token.listing));
    }
    let binding = offer.token.binding(Duration::ZERO).await?;
    let (pinned, from, block) =
        tokio::try_join!(binding.pinned(), chain.sender(), chain.latest_block())?;
    // A chain on this machine makes a block only on demand, so its last one may be old.
    let now = match chain.settings.endpoint.is_loopback() {
        true => block.time().max(Timestamp::now()),
        false => chain.no_later_than_now(block.time()),
    };
    // A person may need all of it to answer.
    let life = if settings.within_limits {
        offer.terms.max_timeout_seconds.clamp(LIFE[0], LIFE[1])
    } else {
        LIFE[1]
    };
    let authorization = Authorization {
        token: settings.address,
        from,
        to: offer.terms.pay_to,
        value: offer.price.clone(),
        valid_before: now.seconds() + life,
        // Some tokens read the last eight bytes as a count, which starts at zero.
        nonce: B256::right_padding_from(&random::<24>()?),
    };
    let (_, balance) = tokio::try_join!(
        authorization.is_used(chain, &block),
        token::ask_number(chain, settings.address, token::balance_of(from))
    )?;

    let (message, price) = (message(&authorization), offer.unit.format(&offer.price));
    let domain = json!({"name": offer.terms.extra.name, "version": offer.terms.extra.version, "chainId": offer.chain_id, "verifyingContract": settings.address});
    let typed = TypedMessage::read(&typed_data(domain, &message), &Names::default())?;
    let mut payment = json!({"x402Version": 2, "accepted": offer.accepted, "payload": {"authorization": message}});
    for key in ["resource", "extensions"]
        .into_iter()
        .filter(|it| !required[it].is_null())
    {
        payment[key] = required[key].clone();
    }
    let (shown, body) = (
        format!(
            "{} {}",
            request.method,
            untrusted::literal(request.url.url().as_str())
        ),
        untrusted::literal(&request.body),
    );
    let headline = format!("Pay {price} to fetch from {}", request.url);
    let has_body = !request.body.is_empty();
    let purchase = Purchase {
        chain: Arc::clone(chain),
        request,
        authorization,
        payment,
        price: price.clone(),
    };

    let mut proposal = plan_for(purchase, call, pinned, typed).await?;
    let plan = &mut proposal.plan;
    plan.view.headline = headline;
    plan.view.facts.insert(
        1,
        Fact::new(
            "Gets",
            format!("the server's answer to {shown}, if it gives one"),
        ),
    );
    if has_body {
        plan.view.arguments += &format!("\nbody: {body}");
    }
    (plan.routine, plan.is_repeatable) = (settings.within_limits, true);
    plan.doubt = block
        .misdated(&chain.settings.endpoint)
        .filter(|_| plan.routine);
    plan.shortfall = balance.filter(|it| *it < offer.price).map(|it| {
        format!(
            "It costs {price}, and {from} has {}.",
            offer.unit.format(&it)
        )
    });
    Ok(proposal)
}

fn message(
    Authorization {
        from,
        to,
        value,
        valid_before,
        nonce,
        ..
    }: &Authorization,
) -> Json {
    json!({
        "from": from.to_string(),
        "to": to.to_string(),
        "value": value.to_string(),
        "validAfter": "0",
        "validBefore": valid_before.to_string(),
        "nonce": nonce,
    })
}

fn typed_data(domain: Json, message: &Json) -> Json {
    let members = [
        ("from", "address"),
        ("to", "address"),
        ("value", "uint256"),
        ("validAfter", "uint256"),
        ("validBefore", "uint256"),
        ("nonce", "bytes32"),
    ];
    let members = members.map(|(name, ty)| json!({"name": name, "type": ty}));
    json!({"domain": domain, "types": {"TransferWithAuthorization": members}, "primaryType": "TransferWithAuthorization", "message": message})
}

impl Purchase {
    /// By the chain, and not by the server's word.
    async fn is_paid(&self, progress: &Progress) -> bool {
        let ask = async {
            self.authorization
                .is_used(&self.chain, &self.chain.latest_block().await?)
                .await
        };
        let is_paid = ask.await.unwrap_or(false);
        if is_paid {
            progress.observed(self.authorization.evidence(&self.chain).await);
        }
        is_paid
    }
}

#[async_trait]
impl Delivery for Purchase {
    fn authorization(&self) -> Option<Authorization> {
        Some(self.authorization.clone())
    }

    async fn deliver(&self, signed: &SignedMessage, progress: &Progress) -> StepOutcome<Reply> {
        let mut payment = self.payment.clone();
        payment["payload"]["signature"] = json!(signed.signature);
        let (header, mut pauses) = (
            BASE64.encode(payment.to_string().as_bytes()),
            PAUSES.into_iter(),
        );
        loop {
            let answer = self.request.clone().send(Some(&header), ANSWER_WAIT).await;
            let is_paid = self.is_paid(progress).await;
            let mut error = match answer {
                Ok(response) if response.status().is_success() => {
                    let (mut result, hash) = (
                        describe(&response),
                        notice(&response, "payment-response")["transaction"].clone(),
                    );
                    result["price"] = self.price.as_str().into();
                    result["transaction_hash"] =
                        json!(hash.as_str().and_then(|it| it.parse::<B256>().ok()));
                    return StepOutcome::Succeeded(
                        Reply::server(result).warning((!is_paid).then(|| UNSETTLED.to_owned())),
                    );
                }
                Ok(response) => {
                    let (status, mut detail) = (response.status().as_u16(), describe(&response));
                    detail["reason"] = notice(&response, "payment-required")["error"].clone();
                    let message = format!(
                        "{} answered the paid request with HTTP {status}.",
                        self.request.url
                    );
                    Error::new(Code::Rejected, message)
                        .with_detail(detail)
                        .transient(BUSY.contains(&status))
                }
                Err(error) => error,
            };
            if is_paid {
                error.note("It has taken the payment all the same.");
                return StepOutcome::Failed(error.transient(false));
            }
            let Some(pause) = pauses.next().filter(|_| error.is_transient) else {
                let expiry = Timestamp::from_seconds(self.authorization.valid_before);
                error.note(format!("It can still take the payment until {expiry}, and that counts against the limits until it has expired unused. Do not call again before then."));
                return StepOutcome::Unknown(error.transient(false));
            };
            sleep(pause).await;
        }
    }
}
