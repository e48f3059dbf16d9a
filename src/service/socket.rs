//! The socket on which the service meets its clients.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chaingate_core::file;
use serde_json::json;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Semaphore;

use crate::mcp::Sessions;

/// All that a caller who is not admitted is sent.
pub const REFUSED: &str = "notifications/chaingate/refused";
const MAX_CLIENTS: usize = 32;
/// After a failure such as having no more files.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Takes the place of a socket that a dead process left. Each caller's user is checked, so `mode` can be open.
pub fn listen(path: &Path, mode: u32) -> Result<UnixListener> {
    let shown = file::shown(path);
    ensure!(
        std::os::unix::net::UnixStream::connect(path).is_err(),
        "a service is listening at {shown} already."
    );
    let bind = || {
        if path
            .symlink_metadata()
            .is_ok_and(|it| it.file_type().is_socket())
        {
            fs::remove_file(path)?;
        }
        let listener = UnixListener::bind(path)?;
        fs::set_permissions(path, Permissions::from_mode(mode))?;
        io::Result::Ok(listener)
    };
    bind().with_context(|| format!("no socket can be made at {shown}"))
}

/// The next caller, and their user.
pub async fn accept(listener: &UnixListener) -> (UnixStream, u32) {
    loop {
        match listener
            .accept()
            .await
            .and_then(|(it, _)| Ok((it.peer_cred()?.uid(), it)))
        {
            Ok((user, stream)) => return (stream, user),
            Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
        }
    }
}

pub async fn serve(listener: UnixListener, sessions: Sessions, users: Vec<u32>) {
    let places = Arc::new(Semaphore::new(MAX_CLIENTS));
    loop {
        let (stream, user) = accept(&listener).await;
        let reason = match Arc::clone(&places).try_acquire_owned() {
            _ if !users.contains(&user) => {
                "the service does not admit this user. The operator can name them with --allow-user."
            }
            Err(_) => "the service has as many clients as it takes. Close one.",
            Ok(place) => {
                let ((input, output), sessions) = (stream.into_split(), sessions.clone());
                tokio::spawn(async move { drop((sessions.serve(input, output).await, place)) });
                continue;
            }
        };
        // A new socket has room for this, so turning a caller away never waits for it.
        let refusal = json!({"jsonrpc": "2.0", "method": REFUSED, "params": {"reason": reason}});
        drop(
            stream.into_std().and_then(|mut it| {
                io::Write::write_all(&mut it, format!("{refusal}\n").as_bytes())
            }),
        );
    }
}
