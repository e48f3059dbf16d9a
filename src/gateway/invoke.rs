//! Calling a method: through `query`, `call`, or its own tool.

use std::sync::Arc;
use std::time::Duration;

use chaingate_core::{Code, Error, JsonObject, Result, untrusted};
use chaingate_guard::Key;
use chaingate_target::{CONFIRM_AFTER, CallContext, Effect, SIGN_TYPED_DATA, Target};
use tokio::time::Instant;

use super::catalog::Table;
use super::cut::Refetch;
use super::fixed::Fixed;
use super::given::Given;
use super::names::is_foreign_name;
use super::part::Part;
use super::request::{PREPARE_WAIT, Request, find_method, split_key};
use super::{Answer, Dispatch, Gateway, fields};

/// A method that the interface lacks may have just been deployed, so one older than this is confirmed.
const RECHECK_AFTER: Duration = Duration::from_secs(1);

impl Gateway {
    pub(super) async fn query(&self, given: &Given) -> Result<Answer> {
        let target = self.find_to_read(given.text("target"))?;
        let certified = given.flag("certified");
        let max_age = if certified {
            Duration::ZERO
        } else {
            CONFIRM_AFTER
        };
        let table = self
            .table_with(&*target, given.text("method"), max_age)
            .await?;
        let method = find_method(&*target, &table, given.text("method"))?;
        if method.effect != Effect::Read && !table.interface.simulates_writes() {
            target
                .admits_write(&method.name)
                .map_err(|error| error.about("That method is a write"))?;
            let message = format!(
                "{} is a write, and `query` only reads. Use `call`.",
                untrusted::name(&method.name)
            );
            return Err(Error::new(Code::InvalidArgument, message));
        }
        let (arguments, from) = (
            self.with_calls_encoded(
                method,
                &given.arguments_of(method, &*table.interface).await?,
            )
            .await?
            .into_owned(),
            given.text_if_given("from").map(str::to_owned),
        );
        let mut reply = match (CallContext {
            block: given.number("block"),
            from,
        }) {
            usual if usual == CallContext::default() => {
                table.interface.read(method, &arguments, certified).await?
            }
            _ if certified => {
                return Err(Error::new(
                    Code::InvalidArgument,
                    "`certified` is for a canister, and `block` and `from` are for a contract. Give one kind.",
                ));
            }
            context => {
                table
                    .interface
                    .read_in(method, &arguments, &context)
                    .await?
            }
        };
        let part = Part::new(given.text("path"), given.count("offset"));
        reply.result = part.take_from(reply.result)?;
        fields::keep(&mut reply.result, &given.texts("fields"))?;
        Ok(Answer::read(reply, part))
    }

    pub(super) async fn call_named(&self, given: &Given) -> Result<Dispatch> {
        let target = self.find(given.text("target"))?;
        let name = given.text("method");
        let table = self.table_with(&*target, name, CONFIRM_AFTER).await?;
        let arguments = given
            .arguments_of(find_method(&*target, &table, name)?, &*table.interface)
            .await?;
        self.invoke(Fixed::Call.name(), &*target, name, &arguments, given.key()?)
            .await
    }

    pub(super) async fn sign_typed_data(&self, given: &Given) -> Result<Dispatch> {
        let target = self.find(given.text("target"))?;
        if target.kind() != "contract" {
            return Err(Error::new(
                Code::InvalidArgument,
                "target: only a listed contract's typed data is signed. Name its verifyingContract.",
            ));
        }
        let arguments =
            JsonObject::from_iter([("typed_data".to_owned(), given.object("typed_data").into())]);
        self.invoke(
            Fixed::SignTypedData.name(),
            &*target,
            SIGN_TYPED_DATA,
            &arguments,
            given.key()?,
        )
        .await
    }

    pub(super) async fn call_typed(&self, tool: &str, arguments: &JsonObject) -> Result<Dispatch> {
        let owners = self.catalog.owners(tool);
        let mut failure = None;
        let mut tables = Vec::new();
        for max_age in [CONFIRM_AFTER, RECHECK_AFTER] {
            tables.clear();
            for target in &owners {
                match self.catalog.table(&**target, max_age).await {
                    Ok(table) => {
                        if let Some((method, _)) = table.tools().find(|(_, own)| *own == tool) {
                            return self.invoke(tool, &**target, method, arguments, None).await;
                        }
                        tables.push((target, table));
                    }
                    Err(error) => failure = failure.or(Some(error)),
                }
            }
            if let Some(error) = failure {
                return Err(error);
            }
        }
        let mut meant = Vec::new();
        for (target, table) in tables.iter().filter(|it| it.0.kind() == "canister") {
            let methods = table
                .tools()
                .filter(|it| is_foreign_name(tool, target.name(), it.0));
            meant.extend(methods.map(|it| (*target, it.0)));
        }
        if let [(target, method)] = meant[..] {
            return self.invoke(tool, &**target, method, arguments, None).await;
        }
        if let Some(jobs) = self.jobs_with(tool).await {
            return self.invoke(tool, &*jobs, tool, arguments, None).await;
        }
        // The file that would list it may be the broken one.
        let stopped = self.running.current().err().map(|why| format!(" {why}"));
        let typed = tables
            .iter()
            .flat_map(|(_, table)| table.tools().map(|(_, tool)| tool));
        let suggestion = untrusted::did_you_mean(tool, typed.chain(Fixed::ALL.map(Fixed::name)));
        Ok(Dispatch::UnknownTool(format!(
            "There is no tool named {}.{suggestion}{}",
            untrusted::name(tool),
            stopped.unwrap_or_default()
        )))
    }

    /// The target's interface, confirmed again if it lacks `method`.
    pub(super) async fn table_with(
        &self,
        target: &dyn Target,
        method: &str,
        max_age: Duration,
    ) -> Result<Arc<Table>> {
        let table = self.catalog.table(target, max_age).await?;
        match table.interface.method(method) {
            Some(_) => Ok(table),
            None => self.catalog.table(target, RECHECK_AFTER).await,
        }
    }

    async fn invoke(
        &self,
        tool: &str,
        target: &dyn Target,
        name: &str,
        arguments: &JsonObject,
        key: Option<Key>,
    ) -> Result<Dispatch> {
        let due = Instant::now() + PREPARE_WAIT;
        let table = self.table_with(target, name, CONFIRM_AFTER).await?;
        let method = find_method(target, &table, name)?;
        let arguments = &*self.with_calls_encoded(method, arguments).await?;
        if method.effect == Effect::Read {
            let reply = table.interface.read(method, arguments, false).await?;
            return Ok(Dispatch::Answered(Answer::read(reply, Part::default())));
        }
        if method.effect == Effect::Action {
            self.takes_writes(tool, target)?;
            let reply = table.interface.read(method, arguments, false).await?;
            return Ok(Dispatch::Answered(Answer::new(Ok(reply), Refetch::Never)));
        }
        let (key, arguments) = split_key(method, arguments, key)?;
        let request = Request {
            tool: tool.to_owned(),
            target: [target.name().to_owned(), target.id()],
            method: name.to_owned(),
            arguments,
            key,
        };
        Box::pin(self.write(request, target, &table, due)).await
    }
}
