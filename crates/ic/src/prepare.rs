//! From a call to a plan: the checks that only this backend can make, and what the person reads.

use std::time::Duration;

use chaingate_core::{Code, Error, Json, JsonObject, Result, untrusted};
use chaingate_guard::{
    CallId, Fact, Guard, Order, Plan, Proposal, Role, Step, Template, Terms, WrittenLimits,
};
use chaingate_target::Method;
use chaingate_target::times::timeless;
use futures_util::future::OptionFuture;
use futures_util::{FutureExt, TryFutureExt};
use serde_json::json;

use crate::binding::{Binding, Origin};
use crate::labels::Labels;
use crate::ledger::{Ledger, Operation, consent_message, essentials};
use crate::meaning::{Meaning, Reading, Token};
use crate::settings::{Rules, Unasked};
use crate::update::{Conditions, UpdateDriver};
use crate::{management, view};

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
    let withdraws = binding.ledger().filter(|it| it.withdraws(method));
    let is_of_token = limited || operation.is_some() || withdraws.is_some();
    let token = OptionFuture::from(is_of_token.then(|| token(binding, &rules)));
    let ledger = binding.ledger().filter(|_| operation.is_some());
    let balance = OptionFuture::from(ledger.map(|it| it.balance(signer.principal().into())));
    let (token, balance) = tokio::try_join!(token.map(Option::transpose), balance.map(Ok))?;

    let values = method.read_arguments(arguments)?;
    let route = management::route(deployment.id, method, &values)?;
    let (network, _) = deployment.replica.identity().await?;
    let call = call_id(binding, method, arguments).await?;
    let reading = Reading {
        binding,
        method,
        given: arguments,
        canonical: method.params.write(&method.shapes, &values)?,
        labels: Labels::new(signer.principal(), &deployment.names, &rules),
        rules: &rules,
    };
    let understood = match (token.flatten(), ledger.zip(operation), withdraws) {
        (Some(token), Some(of), _) => {
            reading
                .payment(
                    of,
                    token,
                    balance.flatten(),
                    guard.earlier_unknown(call).await?,
                )
                .await?
        }
        (Some(token), _, Some(ledger)) => {
            reading
                .withdrawal(ledger, token, guard.earlier_unknown(call).await?)
                .await?
        }
        _ => None,
    };
    let is_payment = understood.is_some();
    let Meaning {
        bytes,
        spends,
        mut view,
        kind,
        repeats,
        uncertified,
        ambiguity,
        shortfall,
        is_plain_transfer,
        lowers,
    } = match understood {
        Some(meaning) => meaning,
        None if limited => return Err(spend_unknown(method).about(deployment)),
        None => reading.other(&values, route).await?,
    };
    let routine = OptionFuture::from(kind.map(|it| deployment.may_go_unasked(it)))
        .await
        .transpose()?
        == Some(true);

    let label = if is_payment { "Ledger" } else { "Canister" };
    view.facts.push(Fact::new(
        label,
        format!("{} ({})", deployment.id, listing.name),
    ));
    view.facts
        .extend(is_payment.then(|| Fact::new("Method", &method.name)));
    view::place(&mut view, deployment, signer.principal()).await?;
    if is_plain_transfer {
        view.abridge();
    }
    view.arguments = binding.service().show_arguments(method, &bytes)?;
    view.evidence = view::evidence(binding, &bytes, module_hash.as_deref());
    // A standard token call is worded here, and an update's time would add nothing to that.
    if !is_payment && !waived {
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
        lowers,
    };
    let step = Step {
        target: deployment.id.to_text(),
        method: method.name.clone(),
        role: Role::Main,
        bytes: Template::Exact(bytes),
        conditions: json!(conditions),
    };
    let terms = Terms {
        signer: signer.principal().to_text(),
        network: network.clone(),
        code,
        caps: String::new(),
        order: Order::Any,
        spends,
        steps: vec![step],
    };
    let mut plan = Plan::new(call, terms, view, deployment.replica.now());
    (plan.routine, plan.waived, plan.repeats) = (routine, waived, repeats);
    // A vote spends nothing, so it needs no limit.
    plan.curated = kind == Some(Unasked::Votes);
    plan.doubt = uncertified
        .or(ambiguity.filter(|_| routine))
        .filter(|_| !waived);
    plan.shortfall = shortfall;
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
    let (spent, is_unasked) = (
        spent.await?,
        deployment.may_go_unasked(Unasked::Payments).await?,
    );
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
            _ if management::is_management(deployment.id) => None,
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
