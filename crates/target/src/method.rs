//! One method of a target, and what its reply means.

use std::sync::Arc;

use chaingate_core::shape::{Field, Node, Params, Shape, ShapeId, Shapes, Value};
use chaingate_core::{Code, Error, Json, JsonObject, Names, Result, untrusted};

/// As much as a canister takes, and far more than nodes accept in a transaction.
const MAX_ARGUMENT_BYTES: usize = 2 * 1024 * 1024;

/// A call's encoded arguments, if it can carry them.
pub fn within_call_limit(arguments: Vec<u8>) -> Result<Vec<u8>> {
    let bytes = arguments.len();
    if bytes > MAX_ARGUMENT_BYTES {
        let message = format!(
            "The arguments take {bytes} bytes, and a call may carry 2 MiB. Send less at a time."
        );
        return Err(Error::new(Code::LimitExceeded, message));
    }
    Ok(arguments)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    /// Changes something off any chain and moves no money. It needs writes on, and no approval.
    Action,
    Write,
}

#[derive(Clone, Debug)]
pub struct Method {
    /// Untrusted text.
    pub name: String,
    pub effect: Effect,
    /// In the interface's own language, on one line, with untrusted text escaped.
    pub signature: String,
    /// Untrusted text.
    pub doc: Option<String>,
    /// Our own words for its tool's description, where the backend knows what the method does.
    pub note: Option<&'static str>,
    pub shapes: Arc<Shapes>,
    pub params: Arc<Params>,
    /// All the results as one value: null for none, a tuple for several.
    pub returns: ShapeId,
    /// Each is read in place of its address.
    pub names: Names,
}

/// One argument of a tool that we wrote ourselves.
pub struct Parameter {
    pub key: &'static str,
    pub help: &'static str,
    pub shape: Shape,
    pub is_required: bool,
}

impl Method {
    /// One that we wrote ourselves. It returns an object.
    pub fn curated(
        name: &str,
        description: &'static str,
        effect: Effect,
        parameters: Vec<Parameter>,
    ) -> Self {
        let (mut nodes, mut fields, mut keys) =
            (vec![Node::from(Shape::Object)], Vec::new(), Vec::new());
        for Parameter {
            key,
            help,
            shape,
            is_required,
        } in parameters
        {
            nodes.push(shape.into());
            nodes.extend((!is_required).then_some(Shape::Opt(ShapeId(nodes.len() - 1)).into()));
            fields.push(Field {
                help: Some(help),
                ..Field::new(key, ShapeId(nodes.len() - 1))
            });
            keys.push(format!("{key}{}", if is_required { "" } else { "?" }));
        }
        Self {
            name: name.to_owned(),
            effect,
            signature: format!("({})", keys.join(", ")),
            doc: None,
            note: Some(description),
            shapes: Arc::new(Shapes::new(nodes)),
            params: Arc::new(Params::fixed(fields)),
            returns: ShapeId(0),
            names: Names::default(),
        }
    }

    pub fn read_arguments(&self, arguments: &JsonObject) -> Result<Vec<Value>> {
        self.params.read_with(&self.names, &self.shapes, arguments)
    }

    /// The shape of a successful call's `result`.
    pub fn result(&self) -> ShapeId {
        self.success_case()
            .map_or(self.returns, |(_, payload)| payload)
    }

    /// The `result` for what the method returned, or `METHOD_ERROR` if that says it failed.
    pub fn answer(&self, returned: &Value) -> Result<Json> {
        if let (Some((success, shape)), Value::Case(case, payload)) =
            (self.success_case(), returned)
            && *case == success
        {
            return self.shapes.write(shape, payload);
        }
        let may_fail = self.effect == Effect::Write || self.success_case().is_some();
        match self.failure(self.returns, returned).filter(|_| may_fail) {
            None => self.shapes.write(self.returns, returned),
            Some((shape, payload)) => {
                let name = untrusted::name(&self.name);
                let message = format!(
                    "{name} ran and answered with an error. Its own account is in `detail`."
                );
                Err(Error::new(Code::MethodError, message)
                    .with_detail(self.shapes.write(shape, payload)?))
            }
        }
    }

    /// The index and payload of `Ok`, if the method returns a lone `Ok`/`Err`.
    fn success_case(&self) -> Option<(usize, ShapeId)> {
        let Shape::Variant(cases) = &self.shapes[self.returns] else {
            return None;
        };
        let [first, second] = cases.as_slice() else {
            return None;
        };
        match (first.key.as_str(), second.key.as_str()) {
            ("Ok", "Err") | ("ok", "err") => Some((0, first.shape)),
            ("Err", "Ok") | ("err", "ok") => Some((1, second.shape)),
            _ => None,
        }
    }

    /// The payload of an error case that is reached through options, one-field records, and lists with nothing else.
    fn failure<'v>(&self, shape: ShapeId, value: &'v Value) -> Option<(ShapeId, &'v Value)> {
        match (&self.shapes[shape], value) {
            (Shape::Opt(inner), Value::Some(value)) => self.failure(*inner, value),
            (Shape::Record(fields), Value::List(values)) => match (&fields[..], &values[..]) {
                ([field], [value]) => self.failure(field.shape, value),
                _ => None,
            },
            (Shape::List(item, _), Value::List(items)) => {
                let each: Option<Vec<_>> = items.iter().map(|it| self.failure(*item, it)).collect();
                each?.first().copied()
            }
            (Shape::Variant(cases), Value::Case(index, payload)) => {
                let case = cases.get(*index)?;
                matches!(case.key.as_str(), "Err" | "err" | "Error")
                    .then_some((case.shape, payload))
            }
            _ => None,
        }
    }
}
