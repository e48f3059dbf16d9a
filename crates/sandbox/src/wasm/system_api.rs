//! The `ic0` functions that a canister imports.
//!
//! A pointer is 32 or 64 bits wide as the module's memory is, so each function takes its
//! signature from the import and sees its arguments widened.

use candid::Principal;
use wasmi::{Caller, Func, FuncType, Memory, Store, StoreLimits, Val, ValType};

use super::calls_api;
use super::execution::{Context, Durable, Execution};
use super::heap::{Heap, out_of_bounds, violation};
use crate::reject::{Cause, Reject};

/// The instructions that a system call costs, on top of one for each byte that it moves.
const CALL_COST: u64 = 200;
const LONGEST_TEXT: usize = 16 << 10;
const LARGEST_CERTIFIED_DATA: usize = 32;

pub struct Host {
    pub limits: StoreLimits,
    pub memory: Option<Memory>,
    pub durable: Durable,
    pub execution: Option<Execution>,
}

impl Host {
    pub fn new(limits: StoreLimits) -> Self {
        Self {
            limits,
            memory: None,
            durable: Durable::default(),
            execution: None,
        }
    }
}

impl wasmi::errors::HostError for Reject {}

/// Any name links. One that the sandbox lacks traps, but only if it is called.
pub fn link(store: &mut Store<Host>, name: &str, ty: FuncType) -> Func {
    let name = name.to_owned();
    let result_types = ty.results().to_vec();
    Func::new(store, ty, move |mut caller, params, results| {
        let value = enter(&mut caller, &name, params)?;
        for (result, ty) in results.iter_mut().zip(&result_types) {
            *result = match ty {
                ValType::I64 => Val::I64(value.cast_signed()),
                // Only the -1 of a failed `stable_grow` does not fit.
                ValType::I32 => Val::I32(i32::try_from(value).unwrap_or(-1)),
                _ => return Err(wasmi::Error::host(violation("an import has a wrong type"))),
            };
        }
        Ok(())
    })
}

fn enter(caller: &mut Caller<'_, Host>, name: &str, params: &[Val]) -> Result<u64, wasmi::Error> {
    let mut args = [0; 8];
    for (arg, param) in args.iter_mut().zip(params) {
        let value = match *param {
            Val::I32(value) => u64::from(value.cast_unsigned()),
            Val::I64(value) => value.cast_unsigned(),
            _ => u64::MAX,
        };
        *arg = usize::try_from(value).unwrap_or(usize::MAX);
    }

    let fuel = caller.get_fuel()?;
    let (bytes, host) = match caller.data().memory {
        Some(memory) => memory.data_and_store_mut(&mut *caller),
        None => (&mut [][..], caller.data_mut()),
    };
    let mut heap = Heap { bytes, fuel };
    let execution = host.execution.as_mut();
    let execution = execution.expect("a module runs only inside `Machine::run`");
    let value = heap
        .charge(CALL_COST)
        .and_then(|()| dispatch(name, args, &mut heap, execution, &mut host.durable))
        .map_err(wasmi::Error::host)?;
    let fuel = heap.fuel;
    caller.set_fuel(fuel)?;
    Ok(value)
}

/// A function that returns nothing gives 0 here.
fn dispatch(
    name: &str,
    all: [usize; 8],
    heap: &mut Heap<'_>,
    execution: &mut Execution,
    durable: &mut Durable,
) -> Result<u64, Reject> {
    let [a, b, c, ..] = all;
    let args = [a, b, c];
    let Execution {
        context, message, ..
    } = &*execution;
    let size = |bytes: &[u8]| Ok(bytes.len() as u64);
    match name {
        "msg_arg_data_size" => return size(&message.arg),
        "msg_arg_data_copy" => heap.copy_in(&message.arg, args)?,
        "msg_caller_size" => return size(message.caller.as_slice()),
        "msg_caller_copy" => heap.copy_in(message.caller.as_slice(), args)?,
        "msg_method_name_size" => return size(message.method.as_bytes()),
        "msg_method_name_copy" => heap.copy_in(message.method.as_bytes(), args)?,
        "canister_self_size" => return size(message.canister.as_slice()),
        "canister_self_copy" => heap.copy_in(message.canister.as_slice(), args)?,

        "msg_reply_data_append" => {
            if execution.reply.len().saturating_add(b) > execution.reply_limit()? {
                return Err(violation("the reply is too large"));
            }
            execution.reply.extend_from_slice(heap.at(a, b)?);
        }
        "msg_reply" => {
            execution.reply_limit()?;
            execution.answer = Some(Ok(std::mem::take(&mut execution.reply)));
        }
        "msg_reject" => {
            if b > execution.reply_limit()? {
                return Err(violation("the reject message is too large"));
            }
            let text = String::from_utf8_lossy(heap.at(a, b)?);
            execution.answer = Some(Err(Cause::RejectedByCanister.because(text)));
        }
        "accept_message" if *context == Context::Inspect => execution.accepted = true,
        "trap" => {
            let text = String::from_utf8_lossy(heap.at(a, b.min(LONGEST_TEXT))?);
            let text = format!("Canister called `ic0.trap` with message: '{text}'");
            return Err(Cause::CalledTrap.because(text));
        }
        "debug_print" => {
            let text = String::from_utf8_lossy(heap.at(a, b.min(LONGEST_TEXT))?);
            tracing::debug!(canister = %message.canister, "{text:?}");
            message.log.add(message.time, &text);
        }

        "stable_size" | "stable64_size" => return Ok(durable.stable.pages() as u64),
        "stable_grow" | "stable64_grow" => {
            return Ok(durable.stable.grow(a).map_or(u64::MAX, |old| old as u64));
        }
        "stable_read" | "stable64_read" => {
            let read = durable.stable.read(b, heap.at(a, c)?);
            read.ok_or_else(|| out_of_bounds("stable memory"))?;
        }
        "stable_write" | "stable64_write" => {
            let written = durable.stable.write(a, heap.at(b, c)?);
            written.ok_or_else(|| out_of_bounds("stable memory"))?;
        }

        "certified_data_set" => {
            let may_set = matches!(
                context,
                Context::Init | Context::PreUpgrade | Context::Update
            );
            if !may_set || b > LARGEST_CERTIFIED_DATA {
                return Err(violation(
                    "certified data is up to 32 bytes, set by an update",
                ));
            }
            durable.certified_data = heap.at(a, b)?.to_vec();
        }
        "data_certificate_present" => return Ok(message.certificate.is_some().into()),
        "data_certificate_size" => return size(execution.certificate()?),
        "data_certificate_copy" => heap.copy_in(execution.certificate()?, args)?,

        "time" => return Ok(message.time),
        "performance_counter" => return Ok(context.instruction_limit() - heap.fuel),
        "canister_version" => return Ok(message.version),
        "canister_status" => return Ok(if message.is_running { 1 } else { 3 }),
        "in_replicated_execution" => {
            return Ok((!matches!(context, Context::Query | Context::Inspect)).into());
        }
        "is_controller" => {
            let principal = Principal::try_from_slice(heap.at(a, b)?);
            let principal = principal.map_err(|_| violation("that is not a principal"))?;
            return Ok(message.controllers.contains(&principal).into());
        }

        "global_timer_set" if context.commits() => {
            return Ok(std::mem::replace(&mut durable.timer, a as u64));
        }
        _ => return calls_api::dispatch(name, all, heap, execution),
    }
    Ok(0)
}
