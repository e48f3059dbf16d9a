//! The management canister. It is on no subnet, so its calls go to the canister that they are about.

mod reads;
mod wording;

use candid::Principal;
use chaingate_core::shape::{Shape, Value};
use chaingate_core::{Code, Error, Result, untrusted};
use chaingate_target::Method;

use crate::candid::{Compiled, compile_text};

pub use reads::{CanisterId, Running, logs, status};
pub use wording::reword;

pub const MAY_BE_STOPPED: &str = "The canister may still be stopped: see canister_status. A controller can start it with icp or dfx.";

/// The first id of the first subnet, where a local replica creates canisters unless told otherwise.
const FIRST_CANISTER: Principal = Principal::from_slice(&[0, 0, 0, 0, 0, 0, 0, 0, 1, 1]);

pub async fn interface() -> Result<Compiled> {
    compile_text(include_str!("management.did").to_owned()).await
}

pub fn is_management(canister: Principal) -> bool {
    canister == Principal::management_canister()
}

/// The effective canister id: the one that goes in the URL.
pub fn route(canister: Principal, method: &Method, arguments: &[Value]) -> Result<Principal> {
    if !is_management(canister) {
        return Ok(canister);
    }
    let named = |key| {
        let (Shape::Record(fields), Value::List(values)) =
            (&method.shapes[method.params.first()?], arguments.first()?)
        else {
            return None;
        };
        let (_, value) = fields
            .iter()
            .zip(values)
            .find(|(field, _)| field.key == key)?;
        Principal::from_text(value.as_text()?).ok()
    };
    let route = match method.name.as_str() {
        "install_chunked_code" => named("target_canister"),
        "provisional_create_canister_with_cycles" => named("specified_id").or(Some(FIRST_CANISTER)),
        _ => named("canister_id"),
    };
    route.ok_or_else(|| {
        let message = format!(
            "{} names no canister_id, so no subnet would take it. Only a canister can call such a \
             method of the management canister.",
            untrusted::name(&method.name)
        );
        Error::new(Code::InvalidArgument, message)
    })
}
