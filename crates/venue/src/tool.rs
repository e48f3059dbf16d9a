//! One tool of a venue: its words, its arguments, and what runs it.

use std::sync::Arc;

use chaingate_core::{Error, Json, JsonObject, Reply, Result};
use chaingate_target::{Effect, Method, Prepared};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;

use crate::argument::Argument;

pub struct Tool<V> {
    pub method: Method,
    pub is_destructive: bool,
    pub pays: bool,
    arguments: Vec<Argument>,
    run: Box<Run<V>>,
}

type Run<V> = dyn Fn(Arc<V>, Json) -> BoxFuture<'static, Result<Prepared>> + Send + Sync;

/// A tool's name and what a model is told of it.
pub type Words = (&'static str, &'static str);

impl<V: Send + Sync + 'static> Tool<V> {
    pub fn read<A, F>(words: Words, arguments: Vec<Argument>, read: fn(Arc<V>, A) -> F) -> Self
    where
        A: DeserializeOwned + Send + 'static,
        F: Future<Output = Result<Reply>> + Send + 'static,
    {
        Self::new(words, Effect::Read, arguments, move |venue, given| {
            async move { read(venue, typed(given)?).await.map(Prepared::Answered) }.boxed()
        })
    }

    pub fn action<A, F>(words: Words, arguments: Vec<Argument>, act: fn(Arc<V>, A) -> F) -> Self
    where
        A: DeserializeOwned + Send + 'static,
        F: Future<Output = Result<Reply>> + Send + 'static,
    {
        let mut tool = Self::read(words, arguments, act);
        tool.method.effect = Effect::Action;
        tool
    }

    /// `prepare` is also given what tells this call from any other.
    pub fn write<A, F>(
        words: Words,
        arguments: Vec<Argument>,
        prepare: fn(Arc<V>, A, String) -> F,
    ) -> Self
    where
        A: DeserializeOwned + Send + 'static,
        F: Future<Output = Result<Prepared>> + Send + 'static,
    {
        Self::new(words, Effect::Write, arguments, move |venue, given| {
            let identity = identity(words.0, &given);
            async move { prepare(venue, typed(given)?, identity).await }.boxed()
        })
    }

    #[must_use]
    pub fn destructive(self) -> Self {
        Self {
            is_destructive: true,
            ..self
        }
    }

    #[must_use]
    pub fn paying(self) -> Self {
        Self { pays: true, ..self }
    }

    pub async fn run(&self, venue: &Arc<V>, arguments: &JsonObject) -> Result<Prepared> {
        (self.run)(Arc::clone(venue), self.canonical(arguments)?).await
    }

    /// What tells this call from any other.
    pub fn identity(&self, arguments: &JsonObject) -> Result<String> {
        Ok(identity(&self.method.name, &self.canonical(arguments)?))
    }

    fn canonical(&self, arguments: &JsonObject) -> Result<Json> {
        let Method { params, shapes, .. } = &self.method;
        let mut given = params.write(shapes, &self.method.read_arguments(arguments)?)?;
        given.retain(|_, value| !value.is_null());
        for argument in &self.arguments {
            given
                .get(argument.key)
                .map_or(Ok(()), |value| argument.check(value))?;
        }
        Ok(given.into())
    }

    fn new(
        (name, description): Words,
        effect: Effect,
        arguments: Vec<Argument>,
        run: impl Fn(Arc<V>, Json) -> BoxFuture<'static, Result<Prepared>> + Send + Sync + 'static,
    ) -> Self {
        let method = Method::curated(
            name,
            description,
            effect,
            arguments.iter().map(Argument::parameter).collect(),
        );
        Self {
            method,
            is_destructive: false,
            pays: false,
            arguments,
            run: Box::new(run),
        }
    }
}

fn identity(name: &str, given: &Json) -> String {
    format!("{name} {given}")
}

fn typed<A: DeserializeOwned>(given: Json) -> Result<A> {
    serde_json::from_value(given).map_err(Error::internal)
}
