//! The `ic0` functions for calls between canisters, and for cycles.

use candid::Principal;

use super::execution::{Call, Callbacks, Closure, Context, Execution, Message};
use super::heap::{Heap, violation};
use crate::reject::Reject;

const LARGEST_CALL: usize = 2 << 20;
/// As many as a canister's queue holds.
const MAX_CALLS: usize = 500;
const SYS_TRANSIENT: u64 = 2;

/// A function that returns nothing gives 0 here.
pub fn dispatch(
    name: &str,
    args: [usize; 8],
    heap: &mut Heap<'_>,
    execution: &mut Execution,
) -> Result<u64, Reject> {
    let [a, b, c, ..] = args;
    let (message, context) = (&mut execution.message, execution.context);
    let narrow = |cycles: u128| {
        u64::try_from(cycles).map_err(|_| violation("those cycles do not fit 64 bits"))
    };
    let (rejected, no_reject) = (message.incoming.reject.as_ref(), || {
        violation("there is no reject to read")
    });
    match name {
        _ if name.starts_with("call_") && context != Context::Update => {
            return Err(violation("here only an update can call another canister"));
        }
        _ if name.starts_with("call_") => return call(name, args, heap, execution),
        "msg_reject_code" => return Ok(rejected.map_or(0, |it| it.cause.reject_code() as u64)),
        "msg_reject_msg_size" => return Ok(rejected.ok_or_else(no_reject)?.message.len() as u64),
        "msg_reject_msg_copy" => heap.copy_in(
            rejected.ok_or_else(no_reject)?.message.as_bytes(),
            [a, b, c],
        )?,

        "canister_cycle_balance" => return narrow(message.cycles),
        "canister_cycle_balance128" | "canister_liquid_cycle_balance128" => {
            put(heap, a, message.cycles)?
        }
        "msg_cycles_available" => return narrow(message.incoming.available),
        "msg_cycles_available128" => put(heap, a, message.incoming.available)?,
        "msg_cycles_refunded" => return narrow(message.incoming.refunded),
        "msg_cycles_refunded128" => put(heap, a, message.incoming.refunded)?,
        "msg_cycles_accept" | "msg_cycles_accept128" if context == Context::Cleanup => {
            return Err(violation("a cleanup cannot accept cycles"));
        }
        "msg_cycles_accept" | "msg_cycles_accept128" => {
            let is_wide = name.ends_with("128");
            let accepted =
                message
                    .incoming
                    .available
                    .min(if is_wide { wide(a, b) } else { wide(0, a) });
            message.incoming.available -= accepted;
            message.cycles = message.cycles.saturating_add(accepted);
            match is_wide {
                true => put(heap, c, accepted)?,
                false => return narrow(accepted),
            }
        }
        "cycles_burn128" => {
            let burnt = message.cycles.min(wide(a, b));
            message.cycles -= burnt;
            put(heap, c, burnt)?;
        }
        // Nothing costs cycles here, and no response is ever late.
        "cost_call" => put(heap, c, 0)?,
        "cost_create_canister" => put(heap, a, 0)?,
        "msg_deadline" => {}
        _ => return Err(violation(&format!("ic0.{name} is not available here"))),
    }
    Ok(0)
}

fn call(
    name: &str,
    args: [usize; 8],
    heap: &mut Heap<'_>,
    execution: &mut Execution,
) -> Result<u64, Reject> {
    let [a, b, c, d, e, f, g, h] = args;
    let closure = |function: usize, environment: usize| Closure {
        function: function as u64,
        environment: environment as u64,
    };
    if name == "call_new" {
        execution.discard_draft();
        execution.draft = Some(Call {
            callee: Principal::try_from_slice(heap.at(a, b)?)
                .map_err(|_| violation("the callee is not a principal"))?,
            method: String::from_utf8_lossy(heap.at(c, d.min(LARGEST_CALL))?).into_owned(),
            arg: Vec::new(),
            cycles: 0,
            callbacks: Callbacks {
                on_reply: closure(e, f),
                on_reject: closure(g, h),
                on_cleanup: None,
            },
        });
        return Ok(0);
    }
    let no_draft = || violation("no call is under construction");
    let draft = execution.draft.as_mut().ok_or_else(no_draft)?;
    let Message {
        cycles, incoming, ..
    } = &mut execution.message;
    match name {
        "call_on_cleanup" if draft.callbacks.on_cleanup.is_some() => {
            return Err(violation("a call has one cleanup"));
        }
        "call_on_cleanup" => draft.callbacks.on_cleanup = Some(closure(a, b)),
        "call_data_append" if draft.arg.len().saturating_add(b) > LARGEST_CALL => {
            return Err(violation("the call is too large"));
        }
        "call_data_append" => draft.arg.extend_from_slice(heap.at(a, b)?),
        "call_cycles_add" | "call_cycles_add128" => {
            let added = if name.ends_with("128") {
                wide(a, b)
            } else {
                wide(0, a)
            };
            *cycles = cycles.checked_sub(added).ok_or_else(|| {
                violation("the canister has fewer cycles than it adds to the call")
            })?;
            draft.cycles = draft.cycles.saturating_add(added);
        }
        "call_with_best_effort_response" => {}
        "call_perform" => {
            let room = &mut incoming.room;
            if execution.calls.len() == MAX_CALLS || room.calls == 0 || room.bytes < draft.bytes() {
                execution.discard_draft();
                return Ok(SYS_TRANSIENT);
            }
            room.calls -= 1;
            room.bytes -= draft.bytes();
            execution.calls.extend(execution.draft.take());
        }
        _ => return Err(violation(&format!("ic0.{name} is not available here"))),
    }
    Ok(0)
}

fn wide(high: usize, low: usize) -> u128 {
    (high as u128) << 64 | low as u128
}

fn put(heap: &mut Heap<'_>, address: usize, cycles: u128) -> Result<(), Reject> {
    heap.copy_in(&cycles.to_le_bytes(), [address, 0, 16])
}
