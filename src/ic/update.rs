//! An update as a plan of one exact slot, and as the step that the guard sends.

use std::time::Duration;

use candid::Principal;
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use super::binding::{Binding, Origin};
use super::candid::compile_file;
use super::settle::{CALL_LIFE, Departure, Fate, Flight};
use super::signer::{SignedCall, Signer};
use super::{discover, management, reject};
use crate::base::{Code, Error, Reply, Result, Trust, file, foreign};
use crate::guard::{Fact, Permit, Plan, Progress, Receipt, Settled, Slot, Step, Terms, View};
use crate::shape::Value;
use crate::target::{Method, READ_WAIT};

/// How long an update is followed before its outcome is given as unknown.
const UPDATE_WAIT: Duration = Duration::from_secs(360);

/// `binding` must have been confirmed for this very call.
pub async fn plan(binding: &Binding, method: &Method, arguments: &[Value]) -> Result<Plan> {
    let address = &binding.address;
    let signer = binding.writer()?.clone();
    let route = management::route(address.id, method, arguments)?;
    let bytes = binding.service().encode_arguments(method, arguments)?;
    let module_hash = match binding.source_of_interface() {
        Origin::Metadata(hash) | Origin::Fallback(hash) => Some(hash.clone()),
        Origin::File(_) if management::is_management(address.id) => None,
        Origin::File(_) => {
            let module = discover::module(&address.replica, address.id).await;
            Some(module.map_err(|error| error.about(address))?.hash)
        }
    };
    let (network, network_name) = address.replica.identity().await?;

    let mut evidence = vec![
        Fact::new("Size", format!("{} bytes of arguments", bytes.len())),
        Fact::new("SHA-256", hex::encode(Sha256::digest(&bytes))),
        Fact::new(
            "Interface",
            match binding.source_of_interface() {
                Origin::File(path) => format!("the file {}", foreign::literal(&file::shown(path))),
                _ => "the canister's certified metadata".to_owned(),
            },
        ),
    ];
    evidence.extend(
        module_hash
            .as_ref()
            .map(|hash| Fact::new("Module", hex::encode(hash))),
    );
    let view = View {
        headline: format!(
            "Call {} on {}",
            foreign::literal(&method.name),
            address.name.as_deref().unwrap_or_default()
        ),
        warnings: Vec::new(),
        facts: vec![
            Fact::new("Canister", address.id),
            Fact::new("Network", network_name),
            Fact::new("Signer", signer.principal()),
        ],
        arguments: binding.service().show_arguments(method, &bytes)?,
        evidence,
    };
    let slot = Slot {
        target: address.id.to_text(),
        method: method.name.clone(),
        bytes,
    };
    let terms = Terms {
        signer: signer.principal().to_text(),
        network,
        slots: vec![slot],
    };
    let update = Update {
        binding: binding.clone(),
        method: method.clone(),
        signer,
        route,
        module_hash,
        terms: terms.clone(),
    };
    Ok(Plan::new(terms, view, |mut road| async move {
        road.send(&update).await
    }))
}

struct Update {
    binding: Binding,
    method: Method,
    signer: Signer,
    route: Principal,
    /// The code that the person approved a call to. The management canister has none.
    module_hash: Option<Vec<u8>>,
    terms: Terms,
}

impl Update {
    async fn confirm_code(&self) -> Result<Departure> {
        let address = &self.binding.address;
        let changed = |what: String| {
            let message = format!(
                "{address}: {what} while the approval was open, so nothing was sent. Check the \
                 method again with describe_method, then call again."
            );
            Error::new(Code::CodeChanged, message)
        };
        if let Origin::File(path) = self.binding.source_of_interface()
            && !compile_file(path.clone())
                .await
                .is_ok_and(|now| now.digest == self.binding.digest())
        {
            return Err(changed(format!(
                "its interface file {} changed",
                file::shown(path)
            )));
        }
        let Some(approved) = &self.module_hash else {
            return discover::departure(&address.replica, self.route).await;
        };
        match discover::module(&address.replica, address.id).await {
            Ok(module) if module.hash == *approved => Ok(module.departure),
            Ok(_) => Err(changed("its code was replaced".to_owned())),
            Err(error) if error.code == Code::InterfaceUnavailable => {
                Err(changed("its code was removed".to_owned()))
            }
            Err(error) => Err(error.about(address)),
        }
    }

    fn conclude(&self, fate: Fate) -> Settled<Reply> {
        match fate {
            Fate::Replied(reply) => {
                match self
                    .binding
                    .interpret(&self.method, &reply, Trust::Certified)
                {
                    Ok(reply) => Settled::Succeeded(reply),
                    Err(error) if error.code == Code::MethodFailed => Settled::Failed(error),
                    Err(error) => {
                        Settled::Unreadable(error.about("The update ran, so do not call again"))
                    }
                }
            }
            Fate::Rejected(rejection) => Settled::Failed(reject::explain_update(&rejection)),
            Fate::NeverRan(trouble) => {
                let silence = || {
                    Error::new(
                        Code::Unreachable,
                        "No node said why. It is safe to call again.",
                    )
                };
                let mut error = trouble
                    .unwrap_or_else(silence)
                    .about("The update expired and never ran");
                if let Some(detail) = &mut error.detail {
                    detail["ran"] = "no".into();
                }
                Settled::NeverRan(error)
            }
            Fate::Forgotten => unknown("The network no longer knows what became of the update"),
        }
    }
}

impl Step for Update {
    type Checked = Departure;
    type Signed = (SignedCall, Departure);
    type Output = Reply;

    fn call(&self) -> (&str, &str, &Slot) {
        (
            &self.terms.signer,
            &self.terms.network,
            &self.terms.slots[0],
        )
    }

    async fn recheck(&self) -> Result<Departure> {
        timeout(READ_WAIT, self.confirm_code()).await.unwrap_or_else(|_| {
            let message = "The network did not confirm the canister's code in time, so nothing was sent. Call again.";
            Err(Error::new(Code::Unreachable, message))
        })
    }

    fn sign(&self, permit: Permit, departure: Departure) -> Result<(String, Self::Signed)> {
        let call = self
            .signer
            .sign_update(permit, departure.time + CALL_LIFE)?;
        Ok((hex::encode(call.request_id.as_slice()), (call, departure)))
    }

    async fn send(&self, receipt: Receipt<Self::Signed>, progress: Progress<'_>) -> Settled<Reply> {
        let (call, departure) = receipt.into_signed();
        let flight = Flight {
            replica: &self.binding.address.replica,
            sender: &self.signer,
            route: self.route,
            call: &call,
            departure: &departure,
        };
        match timeout(
            UPDATE_WAIT,
            flight.settle(|activity| progress.report(activity)),
        )
        .await
        {
            Ok(fate) => self.conclude(fate),
            Err(_) => unknown("Six minutes brought no certified word of the update"),
        }
    }
}

fn unknown(cause: &str) -> Settled<Reply> {
    let message = format!(
        "{cause}. It may have run. Do not call again: read the canister's state to find out."
    );
    Settled::Unknown(Error::new(Code::OutcomeUnknown, message))
}
