//! The game's tools. None moves a token, so none asks a person.

use std::sync::Arc;

use chaingate_core::{Json, Reply, Result};
use chaingate_venue::argument::{Kind, invalid};
use chaingate_venue::tool::Tool;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::MineSwap;
use crate::game::replies::{self, EXPEDITIONS, UPGRADES};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Claim {
    action: Option<String>,
    batch_id: Option<String>,
}

pub fn login() -> Tool<MineSwap> {
    let description = "Logs in to the MineSwap game for 24 hours, by signing its fixed sign-in message. That is free and \
                       moves nothing. The wallet needs a Gold Mine.";
    Tool::action(
        ("login", description),
        Vec::new(),
        |venue, _: IgnoredAny| async move { venue.login().await.map(Reply::server) },
    )
}

pub fn state() -> Tool<MineSwap> {
    let description = "The Gold Mine's gold, level, upgrades and expedition. Needs mineswap_login.";
    let smelter = Kind::Flag.optional("includeSmelter", "Whether to add the smelter's BG");
    Tool::read(
        ("state", description),
        vec![smelter],
        |venue, args: Json| {
            let path = if args["includeSmelter"] == true {
                "state?include=smelter"
            } else {
                "state"
            };
            play(venue, path, None, replies::state)
        },
    )
}

pub fn mine() -> Tool<MineSwap> {
    let description = "Mines gold by clicking. The server caps the clicks by the time since the last call, and calls are \
                       spaced five seconds apart.";
    let clicks = Kind::Count(1..=10_000).required("clicks", "1 to 10000");
    Tool::action(
        ("mine", description),
        vec![clicks],
        |venue, args: Json| async move {
            venue.game.pace().await;
            play(venue, "mine", Some(args), replies::mine).await
        },
    )
}

pub fn upgrade() -> Tool<MineSwap> {
    let arguments = vec![
        Kind::Choice(&UPGRADES).required(
            "upgradeId",
            "One of the `upgrades` in mineswap_state, such as pickaxe or miner",
        ),
        Kind::Count(1..=10).optional("count", "1 to 10; 1 if left out"),
    ];
    Tool::action(
        (
            "upgrade",
            "Buys an upgrade for the Gold Mine with the game's gold.",
        ),
        arguments,
        |venue, args: Json| {
            let body = json!({"upgradeId": args["upgradeId"], "count": args["count"].as_u64().unwrap_or(1)});
            play(venue, "upgrade", Some(body), replies::upgrade)
        },
    )
}

pub fn expedition() -> Tool<MineSwap> {
    let description = "Starts an expedition, claims a finished one, or shows the current one. A start may take 10, 20 or 30 \
                       scouts, and a failed trip loses half of them.";
    let arguments = vec![
        Kind::Choice(&["start", "claim", "status"]).required("action", "start, claim or status"),
        Kind::Choice(&EXPEDITIONS).optional("type", "shallow, deep or legendary. Needed to start"),
    ];
    Tool::action(
        ("expedition", description),
        arguments,
        |venue, args: Json| async move {
            let body = match (args["action"] == "start", args.get("type")) {
                (true, None) => {
                    return Err(invalid(
                        "type",
                        "a start needs one: shallow, deep or legendary.",
                    ));
                }
                (true, Some(_)) => args,
                (false, _) => json!({"action": args["action"]}),
            };
            play(venue, "expedition", Some(body), replies::expedition).await
        },
    )
}

pub fn claim() -> Tool<MineSwap> {
    let description = "Shows the smelted BG that can be claimed, claims it, or lists past claims. The server pays the mine's \
                       owner later, and nothing is signed.";
    let arguments = vec![
        Kind::Choice(&["status", "claim", "history"])
            .optional("action", "status (if left out), claim or history"),
        Kind::Text(200).optional("batchId", "The one batch to claim; up to 20 if left out"),
    ];
    Tool::action(
        ("claim", description),
        arguments,
        |venue, args: Claim| async move {
            let (action, pick): (_, fn(&Json) -> Json) = match args.action.as_deref() {
                Some("claim") => return claim_batches(&venue, args.batch_id.as_deref()).await,
                Some("history") => ("history", replies::claim_history),
                _ => ("status", replies::claim_status),
            };
            play(venue, "claim", Some(json!({"action": action})), pick).await
        },
    )
}

async fn play(
    venue: Arc<MineSwap>,
    path: &str,
    body: Option<Json>,
    pick: fn(&Json) -> Json,
) -> Result<Reply> {
    Ok(Reply::server(pick(&venue.game.call(path, body).await?)))
}

/// One failure does not stop the rest.
async fn claim_batches(venue: &MineSwap, wanted: Option<&str>) -> Result<Reply> {
    let status = venue
        .game
        .call("claim", Some(json!({"action": "status"})))
        .await?;
    let mut claimed = Vec::new();
    for (id, ticket) in replies::tickets(&status, wanted) {
        claimed.push(
            match venue
                .game
                .call(
                    "claim",
                    Some(json!({"action": "claim", "batchId": id, "hmac": ticket})),
                )
                .await
            {
                Ok(reply) => json!({"batchId": id, "queued": reply["success"] == true}),
                Err(error) => json!({"batchId": id, "queued": false, "error": error}),
            },
        );
    }
    Ok(Reply::server(json!({"claimed": claimed})))
}
