//! `find_methods`.

use std::cmp::Reverse;
use std::sync::Arc;

use chaingate_core::{Code, Error, Reply, Result};
use chaingate_target::{CONFIRM_AFTER, Effect, Interface, Method, Target};
use serde_json::json;

use super::cut::Refetch;
use super::given::Given;
use super::{Answer, Gateway};

const MAX_MATCHES: usize = 20;
const MAX_WORDS: usize = 16;
/// The best matches come with their schemas, while those fit in this many bytes.
const SCHEMA_BYTES: usize = 8_000;

impl Gateway {
    pub(super) async fn find_methods(&self, given: &Given) -> Result<Answer> {
        let text = given.text("text").to_lowercase();
        let words = Vec::from_iter(text.split_whitespace().take(MAX_WORDS));
        if words.is_empty() {
            return Err(Error::new(
                Code::InvalidArgument,
                "text: give a word to search for, such as \"swap\".",
            ));
        }
        let loaded = self.catalog.loaded().await.into_iter();
        let mut all = Vec::<(Arc<dyn Target>, Arc<dyn Interface>)>::from_iter(
            loaded.map(|(target, table)| (target, Arc::clone(&table.interface))),
        );
        for jobs in self.backends.iter().filter_map(|it| it.jobs()) {
            all.push((Arc::clone(&jobs), jobs.interface(CONFIRM_AFTER).await?));
        }
        let mut found = Vec::new();
        for (target, interface) in &all {
            let is_usable = |it: &&Method| {
                target.offers(&it.name)
                    && (it.effect == Effect::Read || target.writes_enabled().is_ok())
            };
            let scored =
                |method| Some((score(&words, target.name(), method)?, target.name(), method));
            found.extend(
                interface
                    .methods()
                    .iter()
                    .filter(is_usable)
                    .filter_map(scored),
            );
        }
        found.sort_by_key(|it| Reverse(it.0));
        let mut used = 0;
        let rows = found.iter().take(MAX_MATCHES).map(|(_, target, method)| {
            let tool = if method.effect == Effect::Read { "query" } else { "call" };
            let mut row = json!({"target": target, "method": method.name, "use": tool, "signature": method.signature, "note": method.note});
            let schema = json!(method.shapes.listed_schema(&method.params));
            used += schema.to_string().len();
            row["args"] = if used <= SCHEMA_BYTES { schema } else { "see describe_method".into() };
            row
        });
        let reply = Reply::local(json!({"methods": Vec::from_iter(rows), "matches": found.len()}));
        Ok(Answer::new(
            Ok(reply.warning(self.catalog.problems().into_iter().take(MAX_MATCHES))),
            Refetch::Never,
        ))
    }
}

/// `None` unless each word is somewhere. A whole name weighs most, and a signature least.
fn score(words: &[&str], target: &str, method: &Method) -> Option<usize> {
    let (target, name) = (target.to_lowercase(), method.name.to_lowercase());
    let (tool, rest) = (
        format!("{target}_{name}"),
        format!("{} {}", method.signature, method.note.unwrap_or_default()).to_lowercase(),
    );
    let weight = |word: &&str| {
        let places = [
            [&tool, &name].iter().any(|it| it == word),
            target == *word,
            name.starts_with(word),
            tool.contains(word),
            rest.contains(word),
        ];
        places
            .iter()
            .position(|it| *it)
            .map(|at| 1 << (places.len() - at))
    };
    words.iter().map(weight).sum()
}
