//! `events`: a contract's logs, decoded and newest first.

use alloy_primitives::B256;
use chaingate_core::shape::{Field, Params, Shape, Value};
use chaingate_core::{Code, Error, Json, JsonObject, Result, untrusted};
use chaingate_target::{EventQuery, Report};
use serde_json::json;

use crate::abi::{Abi, Arena, Entry, Kind, topic};
use crate::listing::Listing;
use crate::rpc::scan::{Scan, Scanned, Stop, block_of};

const FIRST_SPAN: u64 = 10_000;

const MAX_REQUESTS: usize = 300;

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
    let oldest = query.from_block.unwrap_or(0);
    let newest = query.to_block.map_or(latest, |wanted| wanted.min(latest));
    if oldest > newest {
        let message =
            format!("from_block is after to_block, or after the latest block, which is {latest}.");
        return Err(Error::new(Code::InvalidArgument, message));
    }

    let scan = Scan {
        address,
        topics,
        oldest,
        newest,
        limit: query.limit,
        span: FIRST_SPAN,
        widens: true,
        max_requests: MAX_REQUESTS,
    };
    let report = |activity| drop(report.send_replace(activity));
    let Scanned {
        found,
        covered,
        stop,
    } = scan.run(chain, report).await?;
    let (stopped, mut note) = match stop {
        Stop::Complete => ("complete", "Every block asked for was searched.".to_owned()),
        Stop::Limit => (
            "limit",
            format!("The limit of {} was reached.", query.limit),
        ),
        Stop::Budget => ("time", "The search ran out of time or requests.".to_owned()),
        Stop::Node(error) => ("node", error.to_string()),
    };
    let (left_out, next) = (found.get(query.limit), covered.saturating_sub(1));
    if left_out.is_some_and(|it| block_of(it) == block_of(&found[0])) {
        note += &format!(" Block {next} alone holds more. Raise the limit, or add a filter.");
    } else if covered > oldest {
        note += &format!(
            " For older events, call again with to_block {next}, whose newest may be here already."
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

fn find<'a>(abi: &'a Abi, wanted: &str) -> Result<&'a Entry> {
    let compact = wanted.replace(' ', "");
    let named: Vec<_> = abi
        .events()
        .filter(|event| event.name == compact || event.signature() == compact)
        .collect();
    let (problem, choices) = match named[..] {
        [event] => return Ok(event),
        [] => ("is no event of this contract", abi.events().collect()),
        _ => ("is overloaded, so give its signature", named),
    };
    let choices = match Vec::from_iter(choices.into_iter().map(Entry::signature)) {
        none if none.is_empty() => "none".to_owned(),
        choices => untrusted::clip(&choices.join(", "), 2_000),
    };
    let wanted = untrusted::name(wanted);
    let message = format!("{wanted} {problem}. The events are: {choices}.");
    Err(Error::new(Code::UnknownMethod, message))
}

/// `None` matches any topic.
fn topics(event: &Entry, filter: &JsonObject) -> Result<Vec<Option<B256>>> {
    let inputs = event.inputs.iter().enumerate();
    let indexed = Vec::from_iter(inputs.filter(|(_, input)| input.indexed));
    let mut arena = Arena::default();
    let fields = indexed.iter().map(|(at, input)| {
        let shape = arena.of(&input.ty);
        Field::new(input.label(*at), arena.push(Shape::Opt(shape)))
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
    let mut topics = signature
        .into_iter()
        .chain(wanted)
        .collect::<Result<Vec<_>>>()?;
    // To geth and Hardhat, a wildcard still demands a topic in its place.
    while topics.pop_if(|it| it.is_none()).is_some() {}
    Ok(topics)
}
