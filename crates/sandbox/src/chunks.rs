//! A canister's chunk store, from which a module too large for one message is installed.

use std::collections::BTreeMap;

use candid::CandidType;
use serde::Deserialize;
use serde_bytes::ByteBuf;
use sha2::{Digest, Sha256};

use crate::reject::{Cause, Reject};

const LARGEST_CHUNK: usize = 1 << 20;
const MAX_CHUNKS: usize = 100;

#[derive(Default)]
pub struct Chunks(BTreeMap<ByteBuf, ByteBuf>);

#[derive(CandidType, Deserialize)]
pub struct ChunkHash {
    hash: ByteBuf,
}

impl Chunks {
    pub fn upload(&mut self, chunk: ByteBuf) -> Result<ChunkHash, Reject> {
        let hash = ByteBuf::from(Sha256::digest(&chunk).to_vec());
        if chunk.len() > LARGEST_CHUNK
            || (self.0.len() == MAX_CHUNKS && !self.0.contains_key(&hash))
        {
            return Err(refusal("it holds 100 chunks of at most 1 MiB"));
        }
        self.0.insert(hash.clone(), chunk);
        Ok(ChunkHash { hash })
    }

    pub fn hashes(&self) -> Vec<ChunkHash> {
        self.0
            .keys()
            .cloned()
            .map(|hash| ChunkHash { hash })
            .collect()
    }

    pub fn assemble(&self, list: &[ChunkHash], module_hash: &[u8]) -> Result<Vec<u8>, Reject> {
        let each = list
            .iter()
            .map(|it| self.0.get(&it.hash).map(|it| it.as_slice()));
        let chunks = each
            .collect::<Option<Vec<_>>>()
            .filter(|it| it.len() <= MAX_CHUNKS);
        let module = chunks
            .ok_or_else(|| refusal("a chunk was not found"))?
            .concat();
        match Sha256::digest(&module)[..] == *module_hash {
            true => Ok(module),
            false => Err(refusal("the module has another hash than the one given")),
        }
    }
}

fn refusal(why: &str) -> Reject {
    Cause::ContractViolation.because(format!("Error from the Wasm chunk store: {why}"))
}
