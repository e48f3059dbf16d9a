//! Rewrites a module so that the host can save and restore all of its state.
//!
//! The interpreter reaches only what a module exports, and runs a start function on every
//! instantiation. So the memory, each mutable global and the start function become exports.

use wasm_encoder::{ExportKind, ExportSection, RawSection, SectionId};
use wasmparser::{ExternalKind, Parser, Payload};

pub const MEMORY: &str = "sandbox memory";
pub const TABLE: &str = "sandbox table";
pub const START: &str = "sandbox start";
pub const GLOBAL_PREFIX: &str = "sandbox global ";

/// The sections that the binary format puts after the exports.
const AFTER_EXPORTS: [SectionId; 4] = [
    SectionId::Element,
    SectionId::DataCount,
    SectionId::Code,
    SectionId::Data,
];

/// Assumes that the module imports only functions, which its caller goes on to check.
pub fn expose_state(wasm: &[u8]) -> wasmparser::Result<Vec<u8>> {
    let mut exports = ExportSection::new();
    let mut sections = Vec::new();
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload?;
        match &payload {
            Payload::MemorySection(memories) if memories.count() > 0 => {
                exports.export(MEMORY, ExportKind::Memory, 0);
            }
            Payload::TableSection(tables) if tables.count() > 0 => {
                exports.export(TABLE, ExportKind::Table, 0);
            }
            Payload::GlobalSection(globals) => {
                for (index, global) in (0..).zip(globals.clone()) {
                    if global?.ty.mutable {
                        let name = format!("{GLOBAL_PREFIX}{index}");
                        exports.export(&name, ExportKind::Global, index);
                    }
                }
            }
            Payload::ExportSection(originals) => {
                for export in originals.clone() {
                    let export = export?;
                    if export.kind == ExternalKind::Func && !export.name.starts_with("sandbox ") {
                        exports.export(export.name, ExportKind::Func, export.index);
                    }
                }
                continue;
            }
            Payload::StartSection { func, .. } => {
                exports.export(START, ExportKind::Func, *func);
                continue;
            }
            _ => {}
        }
        sections.extend(payload.as_section());
    }

    let mut module = wasm_encoder::Module::new();
    let mut exports = Some(exports);
    for (id, range) in sections {
        let follows_exports = AFTER_EXPORTS.map(u8::from).contains(&id);
        if let Some(exports) = exports.take_if(|_| follows_exports) {
            module.section(&exports);
        }
        let data = &wasm[range];
        module.section(&RawSection { id, data });
    }
    if let Some(exports) = exports {
        module.section(&exports);
    }
    Ok(module.finish())
}
