//! A canister module: checked, compiled, and read for its methods and metadata.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::io::Read;

use sha2::{Digest, Sha256};
use wasmi::{Config, Engine, ExternType, ValType};

use super::instrument;
use crate::reject::{Cause, Reject};
use crate::tree::Tree;

const LARGEST_MODULE: u64 = 100 << 20;
const MAX_SECTIONS: usize = 16;
const LARGEST_METADATA: usize = 1 << 20;
/// Generated Candid decoders recurse deeper than the interpreter's default allows.
const DEEPEST_RECURSION: usize = 20_000;
const LARGEST_STACK: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MethodKind {
    Update,
    Query,
    CompositeQuery,
}

impl MethodKind {
    pub fn export_prefix(self) -> &'static str {
        match self {
            Self::Update => "canister_update ",
            Self::Query => "canister_query ",
            Self::CompositeQuery => "canister_composite_query ",
        }
    }
}

#[derive(Clone)]
pub struct Module {
    compiled: wasmi::Module,
    hash: [u8; 32],
    methods: BTreeMap<String, MethodKind>,
    metadata: Tree,
    private_metadata: BTreeSet<String>,
    reads_certificate: bool,
}

impl Module {
    pub fn parse(uploaded: &[u8]) -> Result<Self, Reject> {
        let wasm = inflate(uploaded)?;
        if !wasm.starts_with(b"\0asm") {
            return Err(invalid("it is neither Wasm nor gzipped Wasm"));
        }
        let wasm = instrument::expose_state(&wasm).map_err(invalid)?;

        let mut config = Config::default();
        config
            .consume_fuel(true)
            .wasm_multi_memory(false)
            .set_max_recursion_depth(DEEPEST_RECURSION)
            .set_max_stack_height(LARGEST_STACK);
        // An engine never frees code, so each module has its own.
        let compiled = wasmi::Module::new(&Engine::new(&config), wasm).map_err(invalid)?;
        check_imports_and_globals(&compiled)?;

        let (metadata, private_metadata) = read_metadata(&compiled)?;
        let reads_certificate = compiled
            .imports()
            .any(|import| import.name().starts_with("data_certificate_"));
        Ok(Self {
            hash: Sha256::digest(uploaded).into(),
            methods: read_methods(&compiled)?,
            metadata,
            private_metadata,
            reads_certificate,
            compiled,
        })
    }

    /// The SHA-256 of the bytes as they were uploaded, gzipped or not.
    pub fn hash(&self) -> &[u8; 32] {
        &self.hash
    }

    pub fn exports(&self, name: &str) -> bool {
        self.compiled.get_export(name).is_some()
    }

    pub fn method_kind(&self, name: &str) -> Option<MethodKind> {
        self.methods.get(name).copied()
    }

    /// Every `icp:` section by name, private ones too.
    pub fn metadata(&self) -> &Tree {
        &self.metadata
    }

    pub fn is_private(&self, section: &str) -> bool {
        self.private_metadata.contains(section)
    }

    pub fn reads_certificate(&self) -> bool {
        self.reads_certificate
    }

    /// Whether the module expects its main memory to outlive an upgrade, as Motoko's do.
    pub(super) fn persists_main_memory(&self) -> bool {
        self.is_private("enhanced-orthogonal-persistence")
    }

    pub(super) fn compiled(&self) -> &wasmi::Module {
        &self.compiled
    }
}

/// The module itself, whether or not it was gzipped.
pub fn inflate(uploaded: &[u8]) -> Result<Cow<'_, [u8]>, Reject> {
    if !uploaded.starts_with(&[0x1f, 0x8b]) {
        return Ok(Cow::Borrowed(uploaded));
    }
    let mut wasm = Vec::new();
    let mut decoder = flate2::read::GzDecoder::new(uploaded).take(LARGEST_MODULE + 1);
    decoder.read_to_end(&mut wasm).map_err(invalid)?;
    if decoder.limit() == 0 {
        return Err(invalid("it inflates to over 100 MiB"));
    }
    Ok(Cow::Owned(wasm))
}

fn check_imports_and_globals(module: &wasmi::Module) -> Result<(), Reject> {
    let is_number = |ty: &ValType| {
        matches!(
            ty,
            ValType::I32 | ValType::I64 | ValType::F32 | ValType::F64
        )
    };
    for import in module.imports() {
        let (from, name) = (import.module(), import.name());
        if from != "ic0" || import.ty().func().is_none() {
            return Err(invalid(format!("{from}.{name} is not a function of ic0")));
        }
    }
    // A reference belongs to one instance, and cannot be restored into another.
    let mut globals = module.exports().filter_map(|e| e.ty().global().copied());
    if !globals.all(|global| is_number(&global.content())) {
        return Err(invalid("a mutable global is not a number"));
    }
    Ok(())
}

fn read_methods(module: &wasmi::Module) -> Result<BTreeMap<String, MethodKind>, Reject> {
    let mut methods = BTreeMap::new();
    for export in module.exports() {
        let name = export.name();
        let is_entry_point = name.starts_with("canister_") || name == instrument::START;
        if let ExternType::Func(ty) = export.ty()
            && is_entry_point
            && !(ty.params().is_empty() && ty.results().is_empty())
        {
            return Err(invalid(format!("'{name}' has parameters or results")));
        }
        for kind in [
            MethodKind::Update,
            MethodKind::Query,
            MethodKind::CompositeQuery,
        ] {
            if let Some(method) = name.strip_prefix(kind.export_prefix())
                && methods.insert(method.to_owned(), kind).is_some()
            {
                return Err(invalid(format!("the method '{method}' is exported twice")));
            }
        }
    }
    Ok(methods)
}

fn read_metadata(module: &wasmi::Module) -> Result<(Tree, BTreeSet<String>), Reject> {
    let mut sections = BTreeMap::new();
    let mut private = BTreeSet::new();
    let mut size = 0;
    for section in module.custom_sections() {
        let Some(label) = section.name().strip_prefix("icp:") else {
            continue;
        };
        let Some((visibility @ ("public" | "private"), name)) = label.split_once(' ') else {
            return Err(invalid(format!("icp:{label} is not public or private")));
        };
        if visibility == "private" {
            private.insert(name.to_owned());
        }
        size += name.len() + section.data().len();
        if sections.insert(name, Tree::leaf(section.data())).is_some() {
            return Err(invalid(format!("it has two sections named {name}")));
        }
        if sections.len() > MAX_SECTIONS || size > LARGEST_METADATA {
            return Err(invalid(
                "it has over 16 icp: sections, or over 1 MiB of them",
            ));
        }
    }
    Ok((Tree::branch(sections), private))
}

fn invalid(why: impl Display) -> Reject {
    Cause::InvalidWasm.because(format!("The Wasm module is not valid: {why}"))
}
