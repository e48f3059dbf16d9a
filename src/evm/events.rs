//! `events`: a contract's logs, newest first, in ranges that shrink when the node objects.

use std::cmp::Reverse;
use std::time::Duration;

use alloy_primitives::{B256, U64};
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::abi::{Abi, Arena, Entry, Kind, Log, topic};
use super::contract::Listing;
use super::rpc::RpcError;
use crate::base::{Code, Error, Json, JsonObject, Result, foreign};
use crate::shape::{Field, Params, Shape, Value};
use crate::target::{EventQuery, Report};

const FIRST_SPAN: u64 = 10_000;
const SEARCH_WAIT: Duration = Duration::from_secs(40);
const MOST_REQUESTS: usize = 300;

pub async fn search(
    listing: &Listing,
    abi: &Abi,
    query: &EventQuery,
    report: &Report,
) -> Result<Json> {
    let (chain, address) = (&listing.chain, listing.settings.address);
    let event = find(abi, &query.event)?;
    let topics = topics(event, &query.filter)?;
    let (_, latest) = tokio::try_join!(chain.id(), chain.latest_block())?;
    let latest: u64 = latest.number.to();
    let (oldest, newest) = (
        query.from_block.unwrap_or(0),
        query.to_block.map_or(latest, |wanted| wanted.min(latest)),
    );
    if oldest > newest {
        let message =
            format!("from_block is after to_block, or after the latest block, which is {latest}.");
        return Err(Error::new(Code::InvalidArgument, message));
    }

    let due = Instant::now() + SEARCH_WAIT;
    let mut found: Vec<Log> = Vec::new();
    // Every block from `covered` to `newest` has been searched.
    let mut covered = newest.saturating_add(1);
    let (mut span, mut was_refused) = (FIRST_SPAN, false);
    let mut stop = ("time", "The search ran out of time or requests.".to_owned());
    for _ in 0..MOST_REQUESTS {
        let (low, high) = (covered.saturating_sub(span).max(oldest), covered - 1);
        report.send_replace(format!(
            "Searching blocks {low} to {high}; {} found so far",
            found.len()
        ));
        let range = json!([{"address": address, "topics": topics, "fromBlock": U64::from(low), "toBlock": U64::from(high)}]);
        let Ok(answer) = timeout_at(due, chain.rpc.request::<Vec<Log>>("eth_getLogs", range)).await
        else {
            break;
        };
        match answer {
            Ok(mut logs) => {
                let fits = |log: &Log| {
                    topics.iter().enumerate().all(|(at, wanted)| {
                        wanted.is_none() || log.topics.get(at) == wanted.as_ref()
                    })
                };
                logs.retain(|log| {
                    !log.removed
                        && log.address == address
                        && fits(log)
                        && (low..=high).contains(&block_of(log))
                });
                logs.sort_by_key(|log| Reverse((log.block_number, log.log_index)));
                found.append(&mut logs);
                covered = low;
                span = if was_refused {
                    span
                } else {
                    span.saturating_mul(2)
                };
            }
            // Halved whatever the node suggests: that can be the very range that failed.
            Err(_) if high > low => (span, was_refused) = ((high - low).div_ceil(2), true),
            Err(RpcError::Failed(error)) if covered > newest && error.is_silence() => {
                return Err(error);
            }
            Err(error) => {
                stop = (
                    "node",
                    format!(
                        "Not even block {high} alone could be searched. {}",
                        Error::from(error)
                    ),
                );
                break;
            }
        }
        if let Some(first_left_out) = found.get(query.limit) {
            covered = block_of(first_left_out) + 1;
        }
        if covered == oldest {
            stop = ("complete", "Every block asked for was searched.".to_owned());
            break;
        }
        if found.len() >= query.limit {
            stop = (
                "limit",
                format!("The limit of {} was reached.", query.limit),
            );
            break;
        }
    }

    let (stopped, mut note) = stop;
    let fills_the_limit = found
        .get(query.limit)
        .is_some_and(|left_out| block_of(left_out) == block_of(&found[0]));
    if fills_the_limit {
        note += &format!(
            " Block {} alone holds more. Raise the limit, or add a filter.",
            covered - 1
        );
    } else if covered > oldest {
        note += &format!(
            " For older events, call again with to_block {}, whose newest may be here already.",
            covered - 1
        );
    }
    let events: Json = found
        .iter()
        .take(query.limit)
        .map(|log| log.to_json([event]))
        .collect();
    let covering = |block: u64| (covered <= newest).then(|| block.to_string());
    Ok(
        json!({"from_block": covering(covered), "to_block": covering(newest), "stopped": stopped, "note": note, "events": events}),
    )
}

fn block_of(log: &Log) -> u64 {
    log.block_number.map_or(u64::MAX, |number| number.to())
}

fn find<'a>(abi: &'a Abi, wanted: &str) -> Result<&'a Entry> {
    let compact = wanted.replace(' ', "");
    let named: Vec<_> = abi
        .events()
        .filter(|event| event.name == compact || event.signature() == compact)
        .collect();
    let (problem, choices) = match named[..] {
        [event] => return Ok(event),
        [] => (
            "is no event of this contract",
            abi.events().map(Entry::signature).collect::<Vec<_>>(),
        ),
        _ => (
            "is overloaded, so give its signature",
            named.into_iter().map(Entry::signature).collect(),
        ),
    };
    let message = format!(
        "{} {problem}. The events are: {}.",
        foreign::name(wanted),
        if choices.is_empty() {
            "none".to_owned()
        } else {
            foreign::clip(&choices.join(", "), 2_000)
        }
    );
    Err(Error::new(Code::UnknownMethod, message))
}

/// `None` matches any topic.
fn topics(event: &Entry, filter: &JsonObject) -> Result<Vec<Option<B256>>> {
    let indexed: Vec<_> = event
        .inputs
        .iter()
        .enumerate()
        .filter(|(_, input)| input.indexed)
        .collect();
    let mut arena = Arena::default();
    let fields = indexed.iter().map(|(at, input)| {
        let shape = arena.of(&input.ty);
        let key = if input.name.is_empty() {
            format!("arg{at}")
        } else {
            input.name.clone()
        };
        Field::new(key, arena.push(Shape::Opt(shape)))
    });
    let params = Params::fixed(fields.collect());
    let values = params
        .read(&arena.finish(), filter)
        .map_err(|error| error.about("filter, which takes indexed parameters"))?;

    let signature = (event.kind != Kind::Event { anonymous: true }).then(|| Ok(Some(event.hash())));
    let wanted = indexed
        .iter()
        .zip(&values)
        .map(|((_, input), value)| match value.present() {
            Value::Null => Ok(None),
            value => topic(input, value).map(Some),
        });
    signature.into_iter().chain(wanted).collect()
}
