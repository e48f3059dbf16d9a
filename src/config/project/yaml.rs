//! YAML as JSON, with every scalar as text. A few lines of aliases can stand for gigabytes, so the
//! tree is built here, within bounds.

use std::collections::HashMap;

use anyhow::{Result, anyhow, ensure};
use chaingate_core::Json;
use saphyr_parser::{Event, Parser, ScalarStyle};

const MAX_DEPTH: usize = 64;
/// For all that anchors and aliases copy.
const MAX_COPIED_BYTES: usize = 16 * 1024 * 1024;

#[derive(Clone)]
struct Node {
    json: Json,
    bytes: usize,
    depth: usize,
}

/// A sequence or a mapping that has not ended yet, with its anchor.
type Open = (usize, Vec<Node>);

/// Only the first document is read.
pub fn parse(text: &str) -> Result<Json> {
    let (mut open, mut anchors, mut copied) = (Vec::<Open>::new(), HashMap::new(), 0);
    for event in Parser::new_from_str(text) {
        let (event, _) =
            event.map_err(|fault| anyhow!("line {} is malformed.", fault.marker().line()))?;
        let (anchor, node) = match event {
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                ensure!(open.len() < MAX_DEPTH, "it is nested too deeply.");
                open.push((anchor, Vec::new()));
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let (anchor, inner) = open.pop().unwrap_or_default();
                (anchor, Node::around(inner, event == Event::MappingEnd))
            }
            Event::Scalar(text, style, anchor, _) => (anchor, Node::scalar(&text, style)),
            Event::Alias(anchor) => {
                let node: Option<&Node> = anchors.get(&anchor);
                let node = node.ok_or_else(|| anyhow!("an alias stands for itself."))?;
                copied += node.bytes;
                (0, node.clone())
            }
            _ => continue,
        };
        if anchor != 0 {
            copied += node.bytes;
            anchors.insert(anchor, node.clone());
        }
        ensure!(node.depth <= MAX_DEPTH, "it is nested too deeply.");
        ensure!(copied <= MAX_COPIED_BYTES, "its aliases repeat too much.");
        match open.last_mut() {
            Some((_, siblings)) => siblings.push(node),
            None => return Ok(node.json),
        }
    }
    Ok(Json::Null)
}

impl Node {
    fn scalar(text: &str, style: ScalarStyle) -> Self {
        let is_null = style == ScalarStyle::Plain && matches!(text, "" | "~" | "null");
        Self {
            json: if is_null { Json::Null } else { text.into() },
            bytes: size_of::<Json>() + text.len(),
            depth: 0,
        }
    }

    fn around(inner: Vec<Self>, is_mapping: bool) -> Self {
        let bytes = size_of::<Json>() + inner.iter().map(|it| it.bytes).sum::<usize>();
        let depth = 1 + inner.iter().map(|it| it.depth).max().unwrap_or(0);
        let mut values = inner.into_iter().map(|it| it.json);
        let json = match is_mapping {
            true => std::iter::from_fn(|| values.next().zip(values.next()))
                .filter_map(|(key, value)| Some((key.as_str()?.to_owned(), value)))
                .collect(),
            false => values.collect(),
        };
        Self { json, bytes, depth }
    }
}
