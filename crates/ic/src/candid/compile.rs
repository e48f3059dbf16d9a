//! Compiling an interface within limits of size, stack and time. Only a local file may import.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use candid_parser::syntax::{Binding, Dec, FuncType, IDLActorType, IDLProg, IDLType};
use chaingate_core::file::{self, Fault, FileError};
use chaingate_core::{Code, Error, Result, untrusted};
use sha2::{Digest, Sha256};

use super::lower::{Unit, lower};
use super::parse::parse;
use super::refusal::{invalid, too_large, too_slow};
use super::service::Service;
use super::stack::on_parser_stack;

/// For a file, its imports count too.
pub const MAX_DID_BYTES: usize = 256 * 1024;
const MAX_FILES: usize = 64;

#[derive(Debug)]
pub struct Compiled {
    pub service: Service,
    /// Changes whenever the text, or that of an import, does.
    pub digest: [u8; 32],
}

/// Compiles text that a canister supplied.
pub async fn compile_text(text: String) -> Result<Compiled> {
    isolated(move |mut sources| {
        let program = sources.parse(&text)?;
        if program.decs.iter().any(|dec| !matches!(dec, Dec::TypD(_))) {
            let message = "the interface imports a file, which only a local one may do. The \
                           operator can give it with --did.";
            return Err(Error::new(Code::InterfaceUnavailable, message));
        }
        sources.units.push(Unit {
            program,
            serves: true,
        });
        sources.compile()
    })
    .await
}

/// A service whose one method takes what a module is installed with. `arguments` is its `candid:args`, which
/// declares any types of its own and then, from the start of a line, their tuple.
pub async fn compile_initialiser(service: String, arguments: Option<String>) -> Result<Compiled> {
    isolated(move |mut sources| {
        let mut program = sources.parse(&service)?;
        if let Some(text) = arguments {
            let (types, tuple) = text.split_at(text.rfind("\n(").unwrap_or(0));
            let own = sources.parse(&format!("{types}\nservice : {tuple}\n-> {{}}"))?;
            let name = |it: &Dec| match it {
                Dec::TypD(binding) => Some(binding.id.clone()),
                _ => None,
            };
            let declared = HashSet::<_>::from_iter(own.decs.iter().map(name));
            program.decs.retain(|it| !declared.contains(&name(it)));
            program.decs.extend(own.decs);
            program.actor = own.actor;
        }
        let args = match program.actor.map(|it| it.typ) {
            Some(IDLType::ClassT(args, _)) => args,
            _ => Vec::new(),
        };
        let typ = IDLType::FuncT(FuncType {
            modes: Vec::new(),
            args,
            rets: Vec::new(),
        });
        let method = Binding {
            id: "upgrade".to_owned(),
            typ,
            docs: Vec::new(),
        };
        program.actor = Some(IDLActorType {
            typ: IDLType::ServT(vec![method]),
            docs: Vec::new(),
        });
        sources.units.push(Unit {
            program,
            serves: true,
        });
        sources.compile()
    })
    .await
}

/// Compiles the operator's own file and its imports.
pub async fn compile_file(path: PathBuf) -> Result<Compiled> {
    isolated(move |mut sources| {
        sources.load(&path, true)?;
        sources
            .compile()
            .map_err(|error| error.about(file::shown(&path)))
    })
    .await
}

fn too_long() -> Error {
    too_large(format_args!("is over {} KiB", MAX_DID_BYTES / 1024))
}

async fn isolated(
    work: impl FnOnce(Sources) -> Result<Compiled> + Send + 'static,
) -> Result<Compiled> {
    let compile = move |deadline| {
        work(Sources {
            units: Vec::new(),
            loaded: HashMap::new(),
            bytes: 0,
            digest: Sha256::new(),
            deadline,
        })
    };
    on_parser_stack(
        compile,
        || invalid("the parser could not read it"),
        too_slow,
    )
    .await
}

struct Sources {
    units: Vec<Unit>,
    /// Each file's place in `units`.
    loaded: HashMap<PathBuf, usize>,
    bytes: usize,
    digest: Sha256,
    deadline: Instant,
}

impl Sources {
    fn parse(&mut self, text: &str) -> Result<IDLProg> {
        self.bytes += text.len();
        if self.bytes > MAX_DID_BYTES {
            return Err(too_long());
        }
        self.digest.update(text);
        parse(text, self.deadline)
    }

    fn load(&mut self, path: &Path, serves: bool) -> Result<()> {
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let at = match self.loaded.get(&identity) {
            Some(&at) if self.units[at].serves || !serves => return Ok(()),
            Some(&at) => at,
            None => self.read(path, identity)?,
        };
        self.units[at].serves = serves;

        let imports = self.units[at]
            .program
            .decs
            .iter()
            .filter_map(|dec| match dec {
                Dec::TypD(_) => None,
                Dec::ImportType(name) => Some((name.clone(), false)),
                Dec::ImportServ(name) => Some((name.clone(), serves)),
            });
        for (name, serves) in imports.collect::<Vec<_>>() {
            self.load(&path.with_file_name(&name), serves)
                .map_err(|error| error.about(format_args!("import {}", untrusted::name(&name))))?;
        }
        Ok(())
    }

    fn read(&mut self, path: &Path, identity: PathBuf) -> Result<usize> {
        if self.units.len() == MAX_FILES {
            return Err(too_large(format_args!(
                "is spread over more than {MAX_FILES} files"
            )));
        }
        let about_it = |error: Error| error.about(file::shown(path));
        let text = file::read_text(path, MAX_DID_BYTES).map_err(|error| match error {
            FileError {
                fault: Fault::TooLarge(_),
                ..
            } => about_it(too_long()),
            error => Error::new(Code::InterfaceUnavailable, error.to_string()),
        })?;
        let program = self.parse(&text).map_err(about_it)?;
        self.loaded.insert(identity, self.units.len());
        self.units.push(Unit {
            program,
            serves: false,
        });
        Ok(self.units.len() - 1)
    }

    fn compile(self) -> Result<Compiled> {
        Ok(Compiled {
            service: Service::new(lower(&self.units)?),
            digest: self.digest.finalize().into(),
        })
    }
}
