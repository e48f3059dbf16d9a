//! The operating system's users, and what they can change.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use chaingate_core::{file, untrusted};
use nix::unistd::{Group, Uid, User};

/// A member of any can read every file, with no password.
const ROOT_GROUPS: [&str; 5] = ["docker", "lxd", "incus-admin", "libvirt", "disk"];
const OTHERS_MAY_WRITE: u32 = 0o022;
const STICKY: u32 = 0o1000;
/// As many as the system itself follows.
const MAX_LINKS: usize = 40;

pub fn find_user(name: &str) -> Result<User> {
    let user = User::from_name(name.trim()).ok().flatten();
    user.with_context(|| format!("this machine has no user named {}.", untrusted::name(name)))
}

pub fn group_that_is_root(name: &str) -> Option<&'static str> {
    let user = find_user(name).ok()?;
    let has_them = |it: Group| it.gid == user.gid || it.mem.contains(&user.name);
    ROOT_GROUPS
        .into_iter()
        .find(|it| Group::from_name(it).ok().flatten().is_some_and(has_them))
}

/// Fails unless only we and root can change `path`, or put something else in its place.
pub fn require_out_of_reach(path: &Path) -> Result<()> {
    let mut open = vec![std::path::absolute(path)?];
    for _ in 0..MAX_LINKS {
        let Some(path) = open.pop() else {
            return Ok(());
        };
        // Under a sticky folder, anyone may make what is not there yet.
        let mut is_held = false;
        for (part, found) in path
            .ancestors()
            .filter_map(|it| Some((it, it.symlink_metadata().ok()?)))
        {
            let is_guarded = found.mode() & OTHERS_MAY_WRITE == 0
                || found.is_symlink()
                || (is_held && found.mode() & STICKY != 0);
            if !is_guarded || ![0, Uid::effective().as_raw()].contains(&found.uid()) {
                let word = file::shell_word(part);
                bail!(
                    "another user can change {word}, and the service relies on {}. Move that, or make it the service's or root's alone.",
                    file::shown(&path)
                );
            }
            open.extend(part.read_link().map(|target| part.with_file_name(target)));
            is_held = true;
        }
    }
    bail!("{} leads through too many links.", file::shown(path))
}
