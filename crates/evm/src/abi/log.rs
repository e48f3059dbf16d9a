//! Logs, and the events that they are.

use alloy_primitives::{Address, B256, Bytes, U64};
use chaingate_core::Json;
use serde::Deserialize;
use serde_json::json;

use super::decode;
use super::methods::members_to_json;
use super::types::{Entry, Kind, Param, Type};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Log {
    pub address: Address,
    #[serde(default)]
    pub topics: Vec<B256>,
    #[serde(default)]
    pub data: Bytes,
    pub block_number: Option<U64>,
    pub block_timestamp: Option<U64>,
    pub transaction_hash: Option<B256>,
    pub log_index: Option<U64>,
    #[serde(default)]
    pub removed: bool,
}

impl Log {
    pub fn as_event<E: alloy_sol_types::SolEvent>(&self) -> Option<E> {
        E::decode_raw_log_validate(self.topics.iter().copied(), &self.data).ok()
    }

    /// As the first of `events` that it fits exactly, or else raw.
    pub fn to_json<'a>(&self, events: impl IntoIterator<Item = &'a Entry>) -> Json {
        let decoded = events
            .into_iter()
            .find_map(|event| Some((event, self.arguments(event)?)));
        let mut json = match decoded {
            Some((event, args)) => json!({"event": event.name, "args": args}),
            None => json!({"event": null, "topics": self.topics, "data": self.data}),
        };
        json["address"] = self.address.to_string().into();
        json["block_number"] = self.block_number.map(|number| number.to_string()).into();
        json["transaction_hash"] = json!(self.transaction_hash);
        json["log_index"] = self.log_index.map(|index| index.to::<u64>()).into();
        json
    }

    fn arguments(&self, event: &Entry) -> Option<Json> {
        let mut topics = self.topics.iter();
        if event.kind != (Kind::Event { anonymous: true }) && *topics.next()? != event.hash() {
            return None;
        }
        let mut in_data = event.inputs.clone();
        in_data.retain(|input| !input.indexed);
        let mut in_data = decode(&in_data, &self.data).ok()?.into_iter();

        let as_logged = |input: &Param| match input.indexed && input.ty.is_hashed_in_topics() {
            true => Param::new(&input.name, Type::FixedBytes(32), true),
            false => input.clone(),
        };
        let params: Vec<_> = event.inputs.iter().map(as_logged).collect();
        let value = |param: &Param| match param.indexed {
            true => decode(std::slice::from_ref(param), topics.next()?.as_slice())
                .ok()?
                .pop(),
            false => in_data.next(),
        };
        let values = params.iter().map(value).collect::<Option<_>>()?;
        members_to_json(&params, values)
            .ok()
            .filter(|_| topics.next().is_none())
    }
}
