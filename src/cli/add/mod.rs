//! `chaingate add`.

mod gateway;
mod limits;
mod sns;
mod sourcify;

use std::path::{Path, PathBuf};

use chaingate_core::{Failure, Json, file, untrusted};
use chaingate_evm::curated::Chain;
use chaingate_target::Level;
use serde_json::json;

use super::wiring::wire;
use super::{exposure, output, pin};
use crate::config::{Addition, Draft, Options};

const SIGNATURE_CHARS: usize = 90;

/// Puts a canister or contract in the config file, pins it and prints its tools
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  chaingate add icp --identity key.pem\n  chaingate add usdc=0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913 --chain base"
)]
pub struct Args {
    /// A known name, a canister's id, NAME=ID (an SNS's root adds its DAO), or NAME=ADDRESS for a contract. With no --abi, Sourcify is asked for one
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// Writes no limits for a token. Without this, it gets some of about 100 dollars a call
    #[arg(long)]
    no_limits: bool,

    #[command(flatten)]
    options: Options,
}

pub async fn exec(args: Args) -> Result<(), Failure> {
    let mut addition = args.options.addition(&args.targets)?;
    let mut saved = Vec::new();
    let added = add(&mut addition, &mut saved, !args.no_limits).await;
    if added.is_err() {
        for abi in saved {
            // An ABI that stays behind does no harm.
            let _ = std::fs::remove_file(abi);
        }
    }
    let limits = added?;

    let options = Options::of_file(&addition.path);
    for listing in listings(&options, &addition.names()).await? {
        print_tools(&listing)?;
    }
    limits.iter().try_for_each(output::line)?;
    let config = options.check()?;
    if let Some((Level::Warning, words)) = exposure::of(&config, exposure::admitted().as_deref()) {
        output::line(format_args!("\n{words}"))?;
    }
    let path = std::path::absolute(&addition.path).unwrap_or_default();
    let config = format!(" --config {}", file::shell_word(&path));
    let config = Some(config).filter(|_| args.options.names_a_file());
    let (path, config) = (file::shown(&path), config.unwrap_or_default());
    output::line(format_args!(
        "\nSaved in {path}. To use it from a client, run: chaingate install CLIENT{config}"
    ))
}

/// Adds each ABI that it writes to `saved`. Gives what to say of the limits that it wrote.
async fn add(
    addition: &mut Addition<'_>,
    saved: &mut Vec<PathBuf>,
    sets_limits: bool,
) -> Result<Vec<String>, Failure> {
    let mut chain_id = None;
    if let Some(settings) = addition.chain.clone() {
        let chain = Chain::alone(settings, Default::default());
        chain_id = Some(output::waiting("Asking the node", chain.id()).await?);
        for contract in addition.contracts.iter_mut().filter(|it| it.lacks_an_abi()) {
            let abi = sourcify::verified_abi(&chain, contract.address);
            let abi = output::waiting("Asking Sourcify", abi).await;
            let abi = abi.map_err(|error| error.about(&contract.name))?;
            let relative = format!("abis/{}.json", contract.name);
            let path = addition.path.with_file_name(&relative);
            saved.extend(save(&path, &format!("{abi:#}\n"))?);
            contract.abi = Some(relative);
        }
    }
    let mut draft = addition.draft(chain_id).map_err(Failure::failed)?;
    let unadded = |failure: Failure| failure.noting("Nothing was added.");
    if output::waiting("Reading the interface", sns::expand(addition, &draft))
        .await
        .map_err(unadded)?
    {
        draft = addition.draft(chain_id).map_err(Failure::failed)?;
    }
    let checked = async {
        check(addition, &draft).await?;
        match sets_limits {
            true => output::waiting("Reading the token", limits::propose(addition, &draft)).await,
            false => Ok(Vec::new()),
        }
    };
    let said = checked.await.map_err(unadded)?;
    draft.commit().map(|()| said).map_err(Failure::failed)
}

async fn check(addition: &Addition<'_>, draft: &Draft) -> Result<(), Failure> {
    listings(&draft.options(), &addition.names()).await?;
    let mut names = addition.canister_names();
    names.retain(|_| addition.pins_canisters);
    names.extend(addition.contract_names());
    if names.is_empty() {
        return Ok(());
    }
    pin::pin(&draft.options(), &names, pin::Replace::Never).await
}

/// Gives the path if the file is new.
fn save(path: &Path, abi: &str) -> Result<Option<PathBuf>, Failure> {
    let fault = match std::fs::read(path).map_err(|_| file::replace(path, abi)) {
        Ok(there) if there == abi.as_bytes() => return Ok(None),
        Ok(_) => "holds another ABI. Move it away, or give it with --abi.".to_owned(),
        Err(Ok(())) => return Ok(Some(path.to_owned())),
        Err(Err(cause)) => format!("cannot be written: {cause}"),
    };
    Err(Failure::Failed(format!("{} {fault}", file::shown(path))))
}

/// What `list_methods` says of each.
async fn listings(options: &Options, names: &[String]) -> Result<Vec<Json>, Failure> {
    let (wired, mut listings) = (wire(options).await?, Vec::new());
    for name in names {
        let listing = gateway::answer(&wired, "list_methods", json!({"target": name}));
        listings.push(output::waiting("Reading the interface", listing).await?);
    }
    Ok(listings)
}

fn print_tools(listing: &Json) -> Result<(), Failure> {
    let text = |json: &Json| json.as_str().unwrap_or_default().to_owned();
    let methods = listing["methods"].as_array().into_iter().flatten();
    let row = |method: &Json| {
        let signature = untrusted::clip(&text(&method["signature"]), SIGNATURE_CHARS);
        [text(&method["tool"]), text(&method["kind"]), signature]
    };
    let rows = Vec::from_iter(methods.filter(|it| it["tool"].is_string()).map(row));
    output::line("")?;
    output::Table::new(["TOOL", "KIND", "SIGNATURE"]).print(&rows)?;
    let writes = &listing["writes"];
    let flags = match text(&listing["id"]).starts_with("0x") {
        true => "--evm-key-file FILE --allow-writes",
        false => "--identity KEY.pem",
    };
    let cure = match writes["code"] == "WRITES_DISABLED" {
        true => format!("To turn them on, add it again with {flags}."),
        false => text(&writes["reason"]),
    };
    match writes["allowed"] == false && rows.iter().any(|[_, kind, _]| kind == "write") {
        true => output::line(format_args!("Its writes are off. {cure}")),
        false => Ok(()),
    }
}
