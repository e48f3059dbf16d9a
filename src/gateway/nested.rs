//! Bytes that hold a call, written as `{"call": {"target", "method", "args"}}`.

use std::borrow::Cow;

use chaingate_core::{Code, Error, Json, JsonObject, Result};
use chaingate_target::times::timeless;
use chaingate_target::{CONFIRM_AFTER, Method};

use super::Gateway;
use super::fixed::Fixed;
use super::request::find_method;

/// As deep as an approval decodes them.
const MAX_DEPTH: usize = 8;
const MAX_CALLS: usize = 100;

impl Gateway {
    /// `arguments`, with each such call as hex. Those that the method reads as they are, stay.
    pub(super) async fn with_calls_encoded<'a>(
        &self,
        method: &Method,
        arguments: &'a JsonObject,
    ) -> Result<Cow<'a, JsonObject>> {
        if !arguments.values().any(holds_a_call) || method.read_arguments(arguments).is_ok() {
            return Ok(Cow::Borrowed(arguments));
        }
        let mut arguments = arguments.clone();
        Box::pin(self.encode_calls(&mut arguments, 0, &mut 0)).await?;
        Ok(Cow::Owned(arguments))
    }

    async fn encode_calls(
        &self,
        arguments: &mut JsonObject,
        depth: usize,
        count: &mut usize,
    ) -> Result<()> {
        let mut open = Vec::from_iter(arguments.values_mut());
        while let Some(json) = open.pop() {
            if let Some(call) = as_call(json) {
                *count += 1;
                if depth == MAX_DEPTH || *count > MAX_CALLS {
                    let message = format!(
                        "Arguments may hold {MAX_CALLS} calls, up to {MAX_DEPTH} deep. Send less at a time."
                    );
                    return Err(Error::new(Code::LimitExceeded, message));
                }
                let bytes = Box::pin(self.encode_call(call, depth, count)).await;
                *json = format!(
                    "0x{}",
                    hex::encode(bytes.map_err(|it| it.about("A nested call"))?)
                )
                .into();
                continue;
            }
            match json {
                Json::Array(items) => open.extend(items),
                Json::Object(fields) => open.extend(fields.values_mut()),
                _ => {}
            }
        }
        Ok(())
    }

    async fn encode_call(
        &self,
        call: &JsonObject,
        depth: usize,
        count: &mut usize,
    ) -> Result<Vec<u8>> {
        let given = Fixed::Call.read(call)?;
        let target = self.find_to_read(given.text("target"))?;
        let table = self
            .table_with(&*target, given.text("method"), CONFIRM_AFTER)
            .await?;
        let method = find_method(&*target, &table, given.text("method"))?;
        let mut arguments = given.arguments_of(method, &*table.interface).await?;
        self.encode_calls(&mut arguments, depth + 1, count).await?;
        if let Cow::Owned(_) = timeless(method, &arguments) {
            let message = "a duration would give other bytes each time, so that a retry would not be known for one. Give a time.";
            return Err(Error::new(Code::InvalidArgument, message));
        }
        table.interface.encode(method, &arguments).await
    }
}

fn as_call(json: &Json) -> Option<&JsonObject> {
    let call = json
        .as_object()
        .filter(|it| it.len() == 1)?
        .get("call")?
        .as_object()?;
    call.contains_key("method").then_some(call)
}

/// The parser has bounded its depth.
fn holds_a_call(json: &Json) -> bool {
    match json {
        Json::Array(items) => items.iter().any(holds_a_call),
        Json::Object(fields) => as_call(json).is_some() || fields.values().any(holds_a_call),
        _ => false,
    }
}
