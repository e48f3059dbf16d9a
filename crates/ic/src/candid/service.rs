//! A compiled interface: its methods, and the codec for each.

use std::collections::HashMap;
use std::sync::Arc;

use chaingate_core::shape::{Params, ShapeId, Value};
use chaingate_core::{Error, JsonObject, Names, Result};
use chaingate_target::{Effect, Method};

use super::compatible::Comparison;
use super::decode::{Decoded, decode};
use super::encode::encode;
use super::lower::{Lowered, LoweredMethod};
use super::types::{Function, Mode, Type, TypeId, Types};
use super::{literal, source, text};

#[derive(Debug)]
pub struct Service {
    types: Types,
    methods: Vec<Method>,
    functions: HashMap<String, TypeId>,
}

impl Service {
    pub(super) fn new(
        Lowered {
            types,
            methods: lowered,
        }: Lowered,
    ) -> Self {
        let shapes = Arc::new(types.shapes());
        let mut methods = Vec::with_capacity(lowered.len());
        let mut functions = HashMap::with_capacity(lowered.len());
        // A thousand methods can name one huge function type.
        let mut shared = HashMap::new();
        for (name, LoweredMethod { ty, returns, doc }) in lowered {
            let Type::Func(function) = &types[ty] else {
                continue;
            };
            let (signature, params) = shared.entry(ty).or_insert_with(|| {
                let declared: Vec<_> = function
                    .params
                    .iter()
                    .map(|(name, ty)| (name.as_deref(), *ty))
                    .collect();
                (
                    source::signature(&types, function),
                    Arc::new(Params::declared(&shapes, &declared)),
                )
            });
            // The parser leaves the third slash of `///` on the line.
            let doc: Vec<_> = doc
                .iter()
                .map(|line| line.trim_start_matches('/').trim())
                .collect();
            methods.push(Method {
                name: name.clone(),
                effect: match function.mode {
                    Mode::Query | Mode::CompositeQuery => Effect::Read,
                    Mode::Update | Mode::Oneway => Effect::Write,
                },
                signature: signature.clone(),
                doc: (!doc.is_empty()).then(|| doc.join("\n")),
                note: None,
                params: Arc::clone(params),
                shapes: Arc::clone(&shapes),
                returns,
                names: Names::default(),
            });
            functions.insert(name, ty);
        }
        Self {
            types,
            methods,
            functions,
        }
    }

    /// Sorted by name.
    pub fn methods(&self) -> &[Method] {
        &self.methods
    }

    /// The methods of `old` that its clients could no longer call, or whose answers they would misread.
    pub fn breaks<'a>(&self, old: &'a Self) -> Vec<&'a str> {
        let mut comparison = Comparison::new(&old.types, &self.types);
        let names = old.methods.iter().map(|it| &*it.name);
        names
            .filter(|name| {
                !self
                    .functions
                    .get(*name)
                    .is_some_and(|new| comparison.serves(*new, old.functions[*name]))
            })
            .collect()
    }

    pub fn mode(&self, method: &Method) -> Result<Mode> {
        Ok(self.function(method)?.mode)
    }

    pub fn encode_arguments(&self, method: &Method, arguments: &[Value]) -> Result<Vec<u8>> {
        let params: Vec<_> = self.function(method)?.param_types().collect();
        encode(&self.types, &params, arguments)
    }

    pub async fn parse_arguments(&self, method: &Method, text: &str) -> Result<JsonObject> {
        let params: Vec<_> = self.function(method)?.param_types().collect();
        literal::arguments(&self.types, method, &params, text).await
    }

    pub fn decode_arguments(&self, method: &Method, bytes: &[u8]) -> Result<Vec<Value>> {
        let params: Vec<_> = self.function(method)?.param_types().collect();
        Ok(decode(&self.types, &params, bytes)?.values)
    }

    /// Encoded arguments as Candid text. It comes from the bytes, so it shows what would be signed.
    pub fn show_arguments(&self, method: &Method, bytes: &[u8]) -> Result<String> {
        let params: Vec<_> = self.function(method)?.param_types().collect();
        Ok(text::arguments(
            &self.types,
            &params,
            &self.decode_arguments(method, bytes)?,
            &method.names,
        ))
    }

    /// The reply as one value of the method's `returns`, and warnings about what could not be read.
    pub fn decode_reply(&self, method: &Method, bytes: &[u8]) -> Result<(Value, Vec<String>)> {
        let function = self.function(method)?;
        if function.mode == Mode::Oneway {
            return Ok((Value::Null, Vec::new()));
        }
        let Decoded { mut values, unread } = decode(&self.types, &function.results, bytes)?;
        let value = match values.len() {
            0 | 1 => values.pop().unwrap_or(Value::Null),
            _ => Value::List(values),
        };
        Ok((value, unread))
    }

    /// The bytes that `decode_reply` would make `returned` of.
    #[cfg(test)]
    pub fn encode_reply(&self, method: &Method, returned: &Value) -> Vec<u8> {
        let results = &self.function(method).unwrap().results;
        let values = match returned {
            Value::List(several) if results.len() > 1 => several,
            one => std::slice::from_ref(one),
        };
        encode(&self.types, results, values).unwrap()
    }

    /// The declaration of `method`, or of one `part` of it, with every type that it uses.
    pub fn source(&self, method: &Method, part: Option<ShapeId>) -> String {
        match (part, self.function(method)) {
            (Some(part), _) => source::part(&self.types, part),
            (None, Ok(function)) => source::method(&self.types, &method.name, function),
            (None, Err(_)) => String::new(),
        }
    }

    fn function(&self, method: &Method) -> Result<&Function> {
        match self.functions.get(&method.name).map(|ty| &self.types[*ty]) {
            Some(Type::Func(function)) => Ok(function),
            _ => Err(Error::internal("a method belongs to another interface")),
        }
    }
}
