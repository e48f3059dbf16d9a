//! From a call to a plan: the checks that only this backend can make, and what the person reads.

use std::time::Duration;

use chaingate_core::{Code, Error, Json, JsonObject, Result, untrusted};
use chaingate_guard::{
    CallId, Explorer, Fact, Guard, Limits, Order, Plan, Proposal, Role, Step, Template, Terms,
    WrittenLimits,
};
use chaingate_target::times::timeless;
use chaingate_target::{Method, ambiguity};
use futures_util::future::OptionFuture;
use futures_util::{FutureExt, TryFutureExt};
use serde_json::json;

use crate::binding::{Binding, Origin};
use crate::labels::Labels;
use crate::ledger::{Draft, Facts, Ledger, Operation, Payment, consent_message, essentials};
use crate::settings::Rules;
use crate::update::{Conditions, UpdateDriver};
use crate::{governance, management, view};

/// A canister's token, and the limits on it.
struct Token {
    facts: Facts,
    asset_id: String,
    limits: Limits,
}

/// `binding` must have been confirmed for this very call.
pub async fn plan(
    binding: &Binding,
    method: &Method,
    arguments: &JsonObject,
    guard: &Guard,
) -> Result<Proposal> {
    let deployment = &binding.deployment;
    let (signer, listing) = binding.writer()?;
    if !listing.methods.admits(&method.name) {
        return Err(listing.methods.refusal(&method.name).about(deployment));
    }
    let waived = deployment.waives_approval().await?;
    let rules = deployment.rules().await?;
    let module_hash = pinned_module(binding, &rules).await?;
    if let Some((ledger, hash)) = binding.ledger().zip(module_hash.as_deref()) {
        ledger.note_module(hash);
    }
    let limited = rules.iter().any(|rules| rules.has_limits());
    let operation = Operation::of(method);
    let token =
        OptionFuture::from((limited || operation.is_some()).then(|| token(binding, &rules)));
    let ledger = binding.ledger().filter(|_| operation.is_some());
    let balance = OptionFuture::from(ledger.map(|it| it.balance(signer.principal().into())));
    let (token, balance) = tokio::try_join!(token.map(Option::transpose), balance.map(Ok))?;
    let token = token.flatten();

    let values = method.read_arguments(arguments)?;
    let route = management::route(deployment.id, method, &values)?;
    let canonical = method.params.write(&method.shapes, &values)?;
    let (network, network_name) = deployment.replica.identity().await?;
    let (principal, target) = (signer.principal().to_text(), deployment.id.to_text());
    let call = call_id(binding, method, arguments).await?;

    let (mut earlier, mut payment) = (None, None);
    if let (Some(ledger), Some(token), Some(operation)) = (binding.ledger(), &token, operation) {
        earlier = guard.earlier_unknown(call).await?;
        let draft = Draft {
            operation,
            signer: signer.principal(),
            arguments: canonical.clone(),
            balance: balance.flatten(),
            earlier: earlier.as_ref().map(|earlier| earlier.bytes.as_slice()),
            encode: |arguments: &JsonObject| {
                binding
                    .service()
                    .encode_arguments(method, &method.read_arguments(arguments)?)
            },
        };
        payment = ledger.payment(token.facts.clone(), draft).await?;
    }
    let doubt = token.as_ref().and_then(|token| {
        let given = method
            .params
            .given(&method.shapes, arguments, |_, key| key == "amount")?;
        let unit = &token.facts.unit;
        ambiguity(&given, unit, &unit.number(token.limits.per_call.as_ref()?))
    });
    let labels = Labels::new(signer.principal(), &deployment.names, &rules);
    let (bytes, spends, mut view) = match (&payment, token) {
        (Some(payment), Some(token)) => {
            if !rules.iter().all(|rules| rules.allow_unlimited) {
                payment.refuse_if_unlimited()?;
            }
            let spend = payment.spend(token.asset_id, token.limits, &labels);
            (payment.bytes.clone(), vec![spend], payment.view(&labels))
        }
        _ if limited => return Err(spend_unknown(method).about(deployment)),
        _ => {
            let bytes = binding.service().encode_arguments(method, &values)?;
            let read = governance::read(binding, method, &canonical).await;
            let unknown = || {
                view::of_unknown(
                    binding,
                    &listing.name,
                    method,
                    (&canonical, &values),
                    &labels,
                )
            };
            let (spends, view) = read
                .map_err(|it| it.about(deployment))?
                .unwrap_or_else(|| (Vec::new(), unknown()));
            (bytes, spends, view)
        }
    };
    let repeats = earlier
        .filter(|_| payment.is_some())
        .map(|earlier| earlier.id);
    let routine = payment.as_ref().is_some_and(Payment::is_plain_transfer)
        && deployment.may_go_unasked().await?;

    let kind = if payment.is_some() {
        "Ledger"
    } else {
        "Canister"
    };
    view.facts
        .push(Fact::new(kind, format!("{target} ({})", listing.name)));
    view.facts
        .extend(payment.as_ref().map(|_| Fact::new("Method", &method.name)));
    view.explorer = (deployment
        .replica
        .known_identity()
        .is_some_and(|it| it.is_mainnet))
    .then(|| {
        Explorer::Page(format!(
            "https://dashboard.internetcomputer.org/canister/{target}"
        ))
    });
    view.facts.extend([
        Fact::new("Network", network_name),
        Fact::new("Signer", &principal),
    ]);
    view.arguments = binding.service().show_arguments(method, &bytes)?;
    view.evidence = view::evidence(binding, &bytes, module_hash.as_deref());
    // A standard token call is worded here, and an update's time would add nothing to that.
    if payment.is_none() && !waived {
        let (replica, methods) = (&deployment.replica, binding.service().methods());
        match consent_message(replica, deployment.id, methods, &method.name, &bytes).await {
            Ok(message) => view.quote = message,
            Err(warning) => view.warnings.push(warning.to_owned()),
        }
    }

    let module = module_hash.as_deref().unwrap_or_default();
    let code = hex::encode([module, &binding.digest()].concat());
    let conditions = Conditions {
        route,
        module_hash,
        interface_digest: binding.digest(),
        lowers: payment.as_ref().is_some_and(Payment::lowers_an_allowance),
    };
    let step = Step {
        target,
        method: method.name.clone(),
        role: Role::Main,
        bytes: Template::Exact(bytes),
        conditions: json!(conditions),
    };
    let terms = Terms {
        signer: principal,
        network: network.clone(),
        code,
        caps: String::new(),
        order: Order::Any,
        spends,
        steps: vec![step],
    };
    let mut plan = Plan::new(call, terms, view, deployment.replica.now());
    (plan.routine, plan.waived, plan.repeats) = (routine, waived, repeats);
    let uncertified = payment.as_ref().and_then(Payment::doubt);
    plan.doubt = uncertified
        .or(doubt.filter(|_| routine))
        .filter(|_| !waived);
    plan.shortfall = payment.and_then(|it| it.shortfall);
    let driver = UpdateDriver {
        binding: binding.clone(),
        signer: signer.clone(),
        network,
        was_asked: true,
    };
    Ok(Proposal::new(plan, driver))
}

/// By its arguments in canonical form, with no default filled in and no duration counted from now.
pub async fn call_id(binding: &Binding, method: &Method, arguments: &JsonObject) -> Result<CallId> {
    let values = method.read_arguments(&timeless(method, arguments))?;
    let canonical = &method.params.write(&method.shapes, &values)?;
    let deployment = &binding.deployment;
    let signer = match &deployment.signer {
        Some(signer) => signer,
        None => binding.writer()?.0,
    };
    let identity = match binding.ledger().and(Operation::of(method)) {
        Some(_) => essentials(canonical),
        None => json!(canonical),
    };
    Ok(CallId::new(
        &signer.principal().to_text(),
        &deployment.replica.identity().await?.0,
        &deployment.id.to_text(),
        &method.name,
        &identity.to_string(),
    ))
}

/// The limits on a canister and what is left of them, as `whoami` shows them.
pub async fn limits_left(binding: &Binding, rules: &[&Rules], guard: &Guard) -> Result<Json> {
    let ((signer, _), deployment) = (binding.writer()?, &binding.deployment);
    let ledger =
        ledger_of(binding, rules)?.ok_or_else(|| Error::internal("limits without a token"))?;
    let replica = &deployment.replica;
    let now = replica
        .certified_time(deployment.id)
        .map_err(|it| replica.explain(&it));
    let (unit, now) = tokio::try_join!(ledger.shown_unit(), now)?;
    let spent = guard.spent_lately(
        deployment.asset_id().await?,
        signer.principal().to_text(),
        now,
    );
    let (spent, is_unasked) = (spent.await?, deployment.may_go_unasked().await?);
    let described = WrittenLimits::describe(&written(rules), &unit, &spent, is_unasked);
    described.map_err(|error| error.about(deployment))
}

fn written<'a>(rules: &[&'a Rules]) -> Vec<&'a WrittenLimits> {
    rules.iter().map(|rules| &rules.limits).collect()
}

/// The hash of the installed module, if every pin allows it. The management canister has none.
pub async fn pinned_module(binding: &Binding, rules: &[&Rules]) -> Result<Option<Vec<u8>>> {
    let deployment = &binding.deployment;
    let check = async {
        let installed = match binding.source_of_interface() {
            Origin::Metadata(hash) | Origin::Fallback(hash) => Some(hash.clone()),
            Origin::File(_) if management::is_management(deployment.id) => None,
            Origin::File(_) | Origin::Standard => {
                Some(deployment.module(Duration::ZERO).await?.hash)
            }
        };
        rules
            .iter()
            .try_for_each(|rules| rules.check_pin(installed.as_deref()))?;
        Ok(installed)
    };
    check.await.map_err(|error: Error| error.about(deployment))
}

/// `None` for a canister that is no token and has no limits.
async fn token(binding: &Binding, rules: &[&Rules]) -> Result<Option<Token>> {
    let deployment = &binding.deployment;
    let Some(ledger) = ledger_of(binding, rules)? else {
        return Ok(None);
    };
    // A failure is not passed over, or one node could take the fee and the timestamp out of a call.
    let facts = ledger
        .facts()
        .await
        .map_err(|error| error.about(format_args!("{deployment} did not certify its token")))?;
    let limits = WrittenLimits::strictest(&written(rules), &facts.unit)
        .map_err(|error| error.about(deployment))?;
    Ok(Some(Token {
        facts,
        asset_id: deployment.asset_id().await?,
        limits,
    }))
}

/// Only a ledger can have limits.
fn ledger_of<'a>(binding: &'a Binding, rules: &[&Rules]) -> Result<Option<&'a Ledger>> {
    match (
        binding.ledger(),
        rules.iter().find(|rules| rules.has_limits()),
    ) {
        (None, Some(rules)) => {
            let misfit = rules.limits.misfit("it is not an ICRC-1 token ledger. A governance canister is bound by those of its `token`.");
            Err(misfit.about(&binding.deployment))
        }
        (ledger, _) => Ok(ledger),
    }
}

fn spend_unknown(method: &Method) -> Error {
    let message = format!(
        "it has limits, and what this call of {} would spend cannot be worked out. Only the standard \
         transfers and allowances, with the standard's fields, can be sent to it.",
        untrusted::name(&method.name)
    );
    Error::new(Code::SpendUnknown, message)
}
