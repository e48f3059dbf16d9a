//! Writing an addition. It goes into a draft beside the file first, and the draft takes the file's
//! place only once every target has answered.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use chaingate_core::amount::Decimal;
use chaingate_core::file;
use chaingate_settings::edit::{edit, set, table_at};
use chaingate_settings::file::{read_text, text_or_empty};
use clap::ValueEnum;
use tempfile::{NamedTempFile, TempPath};
use toml_edit::{DocumentMut, Value};

use super::{Addition, absolute};
use crate::config::Options;
use crate::config::chains::Known;
use crate::config::evm_flags::FLAG_CHAIN;

pub struct Draft {
    /// Closed, since each edit replaces it, and Windows replaces no open file.
    file: TempPath,
    path: PathBuf,
}

impl Addition<'_> {
    /// `chain_id` is the node's word for the contracts' chain.
    pub fn draft(&self, chain_id: Option<u64>) -> Result<Draft> {
        let before = text_or_empty(&self.path)?;
        let copy = || {
            let path = std::path::absolute(&self.path)?;
            let folder = path.parent().unwrap_or(&path);
            file::create_private_folder(folder)?;
            let mut file = NamedTempFile::new_in(folder)?;
            file.write_all(before.as_bytes())
                .map(|()| file.into_temp_path())
        };
        let shown = file::shown(&self.path);
        let file = copy().context(format!("nothing can be written beside {shown}"))?;
        edit(&file, |document| self.write(document, chain_id))?;
        Ok(Draft {
            file,
            path: self.path.clone(),
        })
    }

    fn write(&self, document: &mut DocumentMut, chain_id: Option<u64>) -> Result<()> {
        let (options, ic, evm) = (self.options, &self.options.ic, &self.options.evm);
        let mut remove =
            |table: &[&str], key| table_at(document, table).map(|it| set(it, key, None));
        // What a flag replaces must not stay behind to contradict it.
        if self.has_own_network && ic.network.is_none() {
            remove(&["ic"], "network")?;
            remove(&["ic"], "root_key")?;
        }
        if let (Some(chain), Some(_), false) = (&self.chain, &evm.rpc_url, self.is_new_chain) {
            remove(&["chains", &chain.name], "rpc_url_file")?;
        }
        let mut put = |table: &[&str], key: &str, value: Option<Value>| match value {
            Some(_) => table_at(document, table).map(|it| set(it, key, value)),
            None => Ok(()),
        };
        let text = |given: Option<&str>| given.map(|it| it.trim().into());
        let path = |it: &Option<PathBuf>| {
            it.as_deref()
                .map(|it| absolute(it).map(Value::from))
                .transpose()
        };
        let named = ic.identity.as_ref().filter(|key| !key.is_file());
        let named = named.map(|name| name.to_string_lossy().as_ref().into());
        let approve = options.approve.and_then(|place| place.to_possible_value());
        let mainnet = self.must_name_mainnet.then_some("ic");
        put(&["ic"], "network", text(ic.network.as_deref().or(mainnet)))?;
        put(&["ic"], "root_key", text(ic.root_key.as_deref()))?;
        put(&["ic"], "project", path(&ic.project)?)?;
        put(&["ic"], "identity", named.or(path(&ic.identity)?))?;
        put(&["ic"], "password_file", path(&ic.identity_password_file)?)?;
        let flag = |is_set: bool| is_set.then(|| true.into());
        put(&[], "read_only", flag(options.read_only))?;
        put(&[], "approve", approve.map(|it| it.get_name().into()))?;
        let tools = options.tools.and_then(|it| it.to_possible_value());
        put(&[], "tools", tools.map(|it| it.get_name().into()))?;
        put(&["evm"], "key_file", path(&evm.evm_key_file)?)?;
        put(&["evm"], "allow_writes", flag(evm.allow_writes))?;
        for canister in &self.canisters {
            if !canister.is_listed || canister.did.is_some() {
                let table = ["canisters", &canister.name];
                put(&table, "id", Some(canister.id.to_text().into()))?;
                put(&table, "did", canister.did.as_ref().map(Value::from))?;
            }
            put(
                &["canisters", &canister.name],
                "token",
                text(canister.token.as_deref()),
            )?;
        }

        let Some((chain, id)) = self.chain.as_ref().zip(chain_id) else {
            return Ok(());
        };
        let known = Known::with_id(id).filter(|_| self.is_new_chain && chain.name == FLAG_CHAIN);
        let chain_name = known.map_or(chain.name.clone(), Known::name);
        if self.is_new_chain || evm.rpc_url.is_some() {
            let table = ["chains", &chain_name];
            put(&table, "rpc_url", text(Some(chain.endpoint.url().as_str())))?;
            put(&table, "chain_id", i64::try_from(id).ok().map(Value::from))?;
        }
        for contract in &self.contracts {
            let table = ["contracts", contract.name.as_str()];
            put(&table, "chain", Some((&chain_name).into()))?;
            put(&table, "address", Some(contract.address.to_string().into()))?;
            put(&table, "abi", contract.abi.as_ref().map(Value::from))?;
        }
        Ok(())
    }
}

impl Draft {
    pub fn options(&self) -> Options {
        Options {
            draft: Some(self.file.to_path_buf()),
            ..Options::of_file(&self.path)
        }
    }

    /// For a call, a day and a month.
    pub fn set_limits(&self, [group, name]: [&str; 2], limits: &[Decimal; 3]) -> Result<()> {
        edit(&self.file, |document| {
            let table = table_at(document, &[group, name, "limits"])?;
            for (key, limit) in ["per_call", "per_day", "per_month"].into_iter().zip(limits) {
                set(table, key, Some(limit.to_string().into()));
            }
            Ok(())
        })
    }

    pub fn commit(&self) -> Result<()> {
        file::replace(&self.path, &read_text(&self.file)?)
            .map_err(|cause| anyhow!("{} was not changed: {cause}", file::shown(&self.path)))
    }
}
