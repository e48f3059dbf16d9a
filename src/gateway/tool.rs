//! A tool as a client lists it.

use std::sync::Arc;

use crate::base::{JsonObject, foreign};
use crate::target::{Effect, Method, Target};

#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub input_schema: Arc<JsonObject>,
    pub effect: Effect,
}

impl Tool {
    /// A method's comment is its authors' text, so it stays out of the description.
    pub(super) fn typed(name: String, target: &dyn Target, method: &Method) -> Self {
        let (verb, approval) = match method.effect {
            Effect::Read => ("Reads", ""),
            Effect::Write => ("Calls", ", once a person approves"),
        };
        Self {
            name,
            description: format!(
                "{verb} {} on {} {}{approval}. {}{}",
                foreign::name(&method.name),
                target.kind(),
                target.name(),
                method.note.map_or(String::new(), |note| format!("{note} ")),
                method.signature
            ),
            input_schema: Arc::new(method.shapes.listed_schema(&method.params)),
            effect: method.effect,
        }
    }

    /// At least the characters that it takes in a list.
    pub(super) fn size(&self) -> usize {
        const KEYS_AND_ANNOTATIONS: usize = 160;
        let parts = serde_json::to_vec(&(&self.name, &self.description, &*self.input_schema));
        parts.map_or(0, |text| text.len()) + KEYS_AND_ANNOTATIONS
    }
}
