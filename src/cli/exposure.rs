//! Whether the agent's user can reach a key, as `whoami` and `doctor` say it.

use chaingate_target::Level;

use crate::config::{Config, Folders};
use crate::keys::Index;

const IN_REACH: &str =
    "An agent with a shell as this user can read the key, and sign past every limit.";

/// For a key of the agent's own user.
pub fn offer() -> String {
    match command_of_the_service() {
        Some(command) => format!(
            "{IN_REACH} The service has keys and settings of its own. To work on those, begin a command with: {command}"
        ),
        None if cfg!(unix) => {
            format!("{IN_REACH} To put it out of reach, run: sudo chaingate service install")
        }
        None => format!("{IN_REACH} Keep little under it."),
    }
}

/// How the operator runs a command as an installed service's user, unless this is that user.
pub fn command_of_the_service() -> Option<String> {
    #[cfg(unix)]
    {
        let service = crate::service::Layout::HERE;
        (service.is_installed() && !service.is_our_user()).then(|| service.as_its_user())
    }
    #[cfg(not(unix))]
    None
}

/// `admitted` are the users of the service, if this is its user. `None` where there is no key.
pub fn of(config: &Config, admitted: Option<&[String]>) -> Option<(Level, String)> {
    let keys = config.keys();
    let has_wallet = config
        .evm
        .signer
        .as_ref()
        .is_some_and(|it| it.is_on_the_page());
    if keys.is_empty() {
        return has_wallet.then(|| {
            (
                Level::Ok,
                "No key is here: the person's own wallet signs.".to_owned(),
            )
        });
    }
    let Some(admitted) = admitted else {
        // Nothing on this machine's own networks is worth a warning.
        return Some((
            if config.is_public() {
                Level::Warning
            } else {
                Level::Ok
            },
            offer(),
        ));
    };
    let index = Folders::find().and_then(|it| Index::read(&it.marks));
    let doubt = match index.map(|it| keys.iter().find(|key| !it.vouches_for(key))) {
        Ok(Some(key)) => Some(format!(
            "The key of {key} is exposed: the service did not make it, so the agent's user may have read it. Move its funds to one that `chaingate key new` makes as the service's user."
        )),
        Ok(None) => admitted.iter().find_map(|it| root_by_group(it)),
        Err(cause) => Some(format!(
            "It cannot be told whether a key is exposed: {cause}"
        )),
    };
    let safe = || {
        "The keys belong to the service's own user, and the agent's user cannot read them without becoming root.".to_owned()
    };
    Some(doubt.map_or_else(|| (Level::Ok, safe()), |it| (Level::Warning, it)))
}

#[cfg(unix)]
fn root_by_group(user: &str) -> Option<String> {
    let group = crate::service::group_that_is_root(user)?;
    Some(format!(
        "The agent's user can read the keys: {user} is in the group {group}, which can become root. Take them out of it."
    ))
}

#[cfg(not(unix))]
fn root_by_group(_: &str) -> Option<String> {
    None
}

/// `Some` if this is a service's user, with the users that it admits while it runs.
pub fn admitted() -> Option<Vec<String>> {
    #[cfg(unix)]
    {
        use crate::service::control::{Request, ask, path_in};
        let stopped = || crate::service::Layout::HERE.is_our_user().then(Vec::new);
        ask(&path_in(&Folders::find().ok()?.state), &Request::Users).or_else(stopped)
    }
    #[cfg(not(unix))]
    None
}
