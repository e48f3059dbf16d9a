//! A view as HTML. It loads only our own script, and works without that.

use chaingate_guard::{Fact, View};

use super::policy::STYLE;
use super::status::Status;
use super::text::{escape, rich};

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

pub fn document(view: &View, status: &Status, needs_a_passkey: bool) -> String {
    let (title, headline) = (escape(&view.headline), rich(&view.headline));
    let warning = |it: &String| format!(r#"<p class="warning"><b>Warning</b> {}</p>"#, rich(it));
    let warnings: String = view.warnings.iter().map(warning).collect();
    let (opening, others): (Vec<_>, Vec<_>) = view.facts.iter().partition(|it| is_prominent(it));
    let [opening, others, evidence] = [opening, others, view.evidence.iter().collect()].map(facts);
    let arguments = rich(&view.arguments);
    let quote = view.quote.as_ref().map_or(String::new(), |quote| {
        format!("<h2>The canister says <small>in its own words, unverified</small></h2>\n<blockquote>{}</blockquote>", rich(quote))
    });
    let Status { state, tone, .. } = status;
    let lines: String = status
        .lines
        .iter()
        .map(|it| format!("<p>{}</p>", escape(it)))
        .collect();
    let link = (status.link.as_deref()).map_or(String::new(), |it| {
        format!(
            r#"<a href="{}" target="_blank" rel="noreferrer">View in a block explorer</a>"#,
            escape(it)
        )
    });
    let (time_left, buttons) = status.seconds_left.map_or(Default::default(), |left| {
        (
            format!("{}:{:02} left", left / 60, left % 60),
            buttons(view, needs_a_passkey),
        )
    });
    let refresh = match status.has_ended || status.seconds_left.is_some() {
        true => "",
        false => r#"<noscript><meta http-equiv="refresh" content="1"></noscript>"#,
    };
    let body = format!(
        r#"<header><p class="brand">chaingate</p><p id="left" role="timer">{time_left}</p></header>
<div id="status" class="{tone}" role="status" tabindex="-1"><b>{state}</b>{lines}{link}</div>
<h1>{headline}</h1>
{warnings}
<dl class="opening">{opening}</dl>
<dl>{others}</dl>
<h2>Arguments <small>decoded from the bytes to be signed</small></h2>
<pre>{arguments}</pre>
{quote}
<dl class="evidence">{evidence}</dl>
{buttons}"#
    );
    framed(&format!("{state}: {title}"), "page", refresh, &body)
}

pub fn enrolment() -> String {
    let body = r#"<header><p class="brand">chaingate</p></header>
<h1>Add a passkey</h1>
<p>A write is then approved on this machine's page only with your fingerprint, face or PIN.</p>
<form><button class="approve">Add a passkey</button><p id="problem" class="note" role="alert"></p></form>
<div id="status" class="good" role="status" hidden></div>"#;
    framed("Add a passkey", "enrol", "", body)
}

/// All of it is HTML already.
fn framed(title: &str, script: &str, head: &str, body: &str) -> String {
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
{head}<title>{title} · chaingate</title>
<style>{STYLE}</style>
<script type="module" src="/{script}.js"></script>
</head>
<body>
<main>
{body}
</main>
</body>
</html>
"#
    )
}

/// Neither button has the focus: the page can appear under someone who is typing.
fn buttons(view: &View, needs_a_passkey: bool) -> String {
    let wallet = view
        .wallet
        .as_ref()
        .map(|it| format!(r#" data-wallet="{}""#, escape(&it.to_string())));
    let note = match (&wallet, needs_a_passkey) {
        (Some(_), _) => "Your wallet is asked once you approve.",
        (None, true) => "Nothing is signed until you approve with your passkey.",
        (None, false) => "Nothing is signed until you approve.",
    };
    let (wallet, passkey) = (
        wallet.unwrap_or_default(),
        if needs_a_passkey { " data-passkey" } else { "" },
    );
    format!(
        r#"<form method="post"{wallet}{passkey}>
<button name="decision" value="decline">Decline</button>
<button name="decision" value="approve" class="approve">Approve</button>
<p id="problem" class="note" role="alert"></p>
<p class="note">{note}</p>
</form>"#
    )
}

fn is_prominent(fact: &Fact) -> bool {
    Fact::OPENING.contains(&&*fact.label)
        || ["From", "Spender", "Proposal", "Delay", "Value", "Fee"].contains(&&*fact.label)
}

fn facts(facts: Vec<&Fact>) -> String {
    let row = |it: &Fact| {
        format!(
            "<div><dt>{}</dt><dd>{}</dd></div>",
            escape(&it.label),
            rich(&it.value)
        )
    };
    facts.into_iter().map(row).collect()
}
