//! The page on which a passkey is made. The agent may learn its URL too, so whoever made the passkey
//! is given a code, which counts only once it is typed where the enrolment was started.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use axum::extract::{DefaultBodyLimit, State};
use axum::response::Html;
use axum::routing::{get, post};
use axum::{Json, Router};
use bytes::Bytes;
use chaingate_core::{lock, random};
use http::StatusCode;
use serde_json::Value;

use super::html;
use super::origin::Origin;
use super::routes::MAX_PASSKEY_BYTES;
use crate::approval::passkeys::{Enrolment, Passkey};

pub struct EnrolmentPage {
    pub url: String,
    origin: String,
    label: String,
    begun: Mutex<Option<Enrolment>>,
    /// The first that is made, with its code.
    made: Mutex<Option<(String, Passkey)>>,
}

type Refusal = (StatusCode, String);

impl EnrolmentPage {
    /// `label` is the passkey's name in the person's own list of them.
    pub async fn start(label: &str) -> Result<Arc<Self>> {
        let (origin, listener) = Origin::bind()
            .await
            .context("no port on loopback is free")?;
        let path = format!("/{}", hex::encode(random::<16>()?));
        let page = Arc::new(Self {
            url: origin.by_name() + &path,
            origin: origin.by_name(),
            label: label.to_owned(),
            begun: Mutex::default(),
            made: Mutex::default(),
        });
        let routes = Router::new()
            .route(&path, get(Html(html::enrolment())))
            .route(&format!("{path}/challenge"), post(begin))
            .route(&format!("{path}/passkey"), post(finish))
            .layer(DefaultBodyLimit::max(MAX_PASSKEY_BYTES));
        origin.serve(listener, None, routes.with_state(Arc::clone(&page)));
        Ok(page)
    }

    pub fn passkey_of(&self, code: &str) -> Option<Passkey> {
        lock(&self.made).take_if(|it| it.0 == code).map(|it| it.1)
    }
}

fn refusal(cause: anyhow::Error) -> Refusal {
    (
        StatusCode::FORBIDDEN,
        format!("The passkey was not accepted: {cause}"),
    )
}

async fn begin(State(page): State<Arc<EnrolmentPage>>) -> Result<Json<Value>, Refusal> {
    let (enrolment, options) = Enrolment::new(&page.label).map_err(refusal)?;
    *lock(&page.begun) = Some(enrolment);
    Ok(Json(options))
}

async fn finish(
    State(page): State<Arc<EnrolmentPage>>,
    registration: Bytes,
) -> Result<String, Refusal> {
    let finish = || {
        let mut made = lock(&page.made);
        let begun = lock(&page.begun).take().filter(|_| made.is_none());
        let passkey = begun
            .context("another has been made here. If that was not yours, type no code.")?
            .finish(&registration, &page.origin)?;
        let code = format!("{:06}", u32::from_le_bytes(random()?) % 1_000_000);
        *made = Some((code.clone(), passkey));
        Ok(code)
    };
    finish().map_err(refusal)
}
