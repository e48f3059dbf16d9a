//! A view as HTML. It has no script and loads nothing, and all text in it is escaped here.

use std::sync::LazyLock;

use chaingate_guard::{Fact, Outcome, State, View};
use sha2::{Digest, Sha256};

const STYLE: &str = include_str!("page.css");

/// Allows our one style sheet, by its hash, and posting to ourselves.
pub static POLICY: LazyLock<String> = LazyLock::new(|| {
    let style = data_encoding::BASE64.encode(&Sha256::digest(STYLE));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    )
});

/// Neither button has the focus: the page can appear under someone who is typing.
const BUTTONS: &str = r#"<form method="post">
<button name="decision" value="decline">Decline</button>
<button name="decision" value="approve" class="approve">Approve</button>
</form>
<p class="note">Nothing is signed until you approve. This request expires ten minutes after it was made.</p>"#;

pub fn question(view: &View) -> String {
    document(
        view,
        "",
        r#"<p class="eyebrow">Your agent asks you to approve</p>"#,
        BUTTONS,
    )
}

/// `outcome` is `None` while the write is on its way.
pub fn answered(view: &View, outcome: Option<&Outcome>) -> String {
    let (tone, status) = match outcome.map(|outcome| outcome.write.state) {
        None | Some(State::AwaitingApproval | State::Sending) => {
            ("wait", "Your answer was taken. One moment…")
        }
        Some(State::Succeeded) => ("good", "Succeeded. You can close this tab."),
        Some(State::Declined) => ("wait", "Declined. Nothing was sent."),
        Some(State::Expired) => ("wait", "Expired. Nothing was sent."),
        Some(State::Refused) => ("bad", "Refused. Nothing was sent."),
        Some(State::NeverRan) => ("bad", "It never ran."),
        Some(State::Failed) => ("bad", "Failed."),
        Some(State::Unknown) => ("bad", "The outcome is unknown."),
    };
    let cause = match outcome {
        Some(Outcome {
            result: Err(error), ..
        }) if tone == "bad" => format!(" <span>{}</span>", escape(&error.to_string())),
        _ => String::new(),
    };
    let refresh = if outcome.is_none() {
        r#"<meta http-equiv="refresh" content="1">"#
    } else {
        ""
    };
    document(
        view,
        refresh,
        &format!(r#"<p class="status {tone}" role="status">{status}{cause}</p>"#),
        "",
    )
}

/// A file that sends a browser on to `url`, which is our own and needs no escaping.
pub fn redirect(url: &str) -> String {
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="refresh" content="0; url={url}">
<title>chaingate</title>
<a href="{url}">Open the approval page</a>
</html>
"#
    )
}

fn document(view: &View, head: &str, opening: &str, closing: &str) -> String {
    let headline = escape(&view.headline);
    let warning = |warning: &String| {
        format!(
            r#"<p class="warning" role="alert"><b>Warning</b> {}</p>"#,
            escape(warning)
        )
    };
    let warnings: String = view.warnings.iter().map(warning).collect();
    let (facts, evidence) = (facts(&view.facts), facts(&view.evidence));
    let arguments = escape(&view.arguments);
    let quote = view.quote.as_ref().map_or(String::new(), |quote| {
        format!("<h2>The canister says <small>in its own words, unverified</small></h2>\n<blockquote>{}</blockquote>", escape(quote))
    });
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
{head}<title>{headline} · chaingate</title>
<style>{STYLE}</style>
</head>
<body>
<main>
<header><p class="brand">chaingate</p>{opening}<h1>{headline}</h1></header>
{warnings}
<dl>{facts}</dl>
<h2>Arguments <small>decoded from the bytes to be signed</small></h2>
<pre>{arguments}</pre>
{quote}
<dl class="evidence">{evidence}</dl>
{closing}
</main>
</body>
</html>
"#
    )
}

fn facts(facts: &[Fact]) -> String {
    facts
        .iter()
        .map(|fact| {
            format!(
                "<div><dt>{}</dt><dd>{}</dd></div>",
                fact.label,
                escape(&fact.value)
            )
        })
        .collect()
}

/// For text between tags. Nothing untrusted is ever put in an attribute.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
