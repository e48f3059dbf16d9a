//! Logging in to the game as the signer.

use chaingate_core::{Error, Json, Result, lock};
use chaingate_http::Answer;
use http::StatusCode;
use serde_json::json;

use crate::MineSwap;
use crate::codes::NO_MINE;
use crate::form::Form;
use crate::game::{LOGIN, checked, failure};

impl MineSwap {
    pub(crate) async fn login(&self) -> Result<Json> {
        let account = self.caller.chain.account().await?;
        self.require_pins().await?;
        let mine = self.mine_id(account.address).await?.ok_or_else(|| {
            Error::new(NO_MINE, "This wallet has no Gold Mine, so nothing was signed. Call mineswap_activate_mine first.")
        })?;
        let message = LOGIN.sign_in(account.address, mine)?;
        let mut body = json!({
            "wallet": account.address.to_string(),
            "tokenId": mine,
            "mineType": "goldmine",
            "message": message.text(),
            "timestamp": message.issued().0 / 1_000_000,
        });
        body["signature"] = json!(account.sign_in(message).await?);
        let reply = checked(
            self.game
                .web
                .request("/api/war-auth", None, Some(&body))
                .await?,
        )?;

        let is_token = |token: &&str| {
            (16..=512).contains(&token.len()) && token.bytes().all(|byte| byte.is_ascii_graphic())
        };
        let token = reply["token"]
            .as_str()
            .filter(is_token)
            .filter(|_| reply["success"] == true);
        let no_token = || {
            failure(&Answer {
                status: StatusCode::BAD_GATEWAY,
                body: json!({"code": "NO_SESSION_TOKEN"}),
            })
        };
        *lock(&self.game.token) = Some(token.ok_or_else(no_token)?.to_owned().into());
        Ok(json!({"tokenId": mine, "expiresIn": Form::Integer.pick(&reply["expiresIn"])}))
    }
}
