//! What Windows has in place of a file's mode.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

use tempfile::NamedTempFile;
use windows_permissions::constants::SeObjectType::SE_FILE_OBJECT;
use windows_permissions::constants::{AccessRights, AceType, SecurityInformation};
use windows_permissions::utilities::current_process_sid;
use windows_permissions::{Ace, LocalBox, SecurityDescriptor, wrappers};

/// The system and administrators, who can take any file as root can, and the file's own owner.
const TRUSTED: [&str; 3] = ["S-1-5-18", "S-1-5-32-544", "S-1-3-4"];
const EVERYONE: &str = "S-1-1-0";
const FILE_SHARE_DELETE: u32 = 4;

/// Who can reach a file. Each is a security identifier.
pub struct Access {
    pub user: String,
    pub is_owned: bool,
    pub others: Vec<String>,
}

pub fn of(file: &File) -> io::Result<Access> {
    let user = current_process_sid()?.to_string();
    let is_trusted = |id: &str| id == user || TRUSTED.contains(&id);
    let parts = SecurityInformation::Owner | SecurityInformation::Dacl;
    let descriptor = wrappers::GetSecurityInfo(file, SE_FILE_OBJECT, parts)?;
    let mut others = admitted(&descriptor)?;
    others.retain(|id| !is_trusted(id));
    others.sort();
    others.dedup();
    let owner = descriptor.owner();
    Ok(Access {
        is_owned: owner.is_some_and(|it| is_trusted(&it.to_string())),
        others,
        user,
    })
}

/// Makes a temporary file for the user alone, whatever `folder` would pass on.
pub fn private_draft(folder: &Path) -> io::Result<NamedTempFile> {
    let rights = AccessRights::FileGenericWrite | AccessRights::WriteDac;
    let mut draft = tempfile::Builder::new().make_in(folder, |path| {
        OpenOptions::new()
            .write(true)
            .create_new(true)
            .access_mode(rights.bits())
            // Nobody may open it before the list is set. Renaming it counts as deleting.
            .share_mode(FILE_SHARE_DELETE)
            .open(path)
    })?;
    let alone: LocalBox<SecurityDescriptor> =
        format!("D:P(A;;FA;;;{})", current_process_sid()?).parse()?;
    let parts = SecurityInformation::Dacl | SecurityInformation::ProtectedDacl;
    let (file, list) = (draft.as_file_mut(), alone.dacl());
    wrappers::SetSecurityInfo(file, SE_FILE_OBJECT, parts, None, None, list, None)?;
    // Some drives take a list and do not keep it.
    if !of(file)?.others.is_empty() {
        return Err(io::Error::other(
            "other users could read it there. Choose a place in your own profile.",
        ));
    }
    Ok(draft)
}

fn admitted(descriptor: &SecurityDescriptor) -> io::Result<Vec<String>> {
    // A null list, as on a FAT drive, admits everyone, and `dacl` panics on it.
    let text = wrappers::ConvertSecurityDescriptorToStringSecurityDescriptor(
        descriptor,
        SecurityInformation::Dacl,
    )?;
    let is_null = text.to_string_lossy().contains("NO_ACCESS_CONTROL");
    let Some(list) = (!is_null).then(|| descriptor.dacl()).flatten() else {
        return Ok(vec![EVERYONE.to_owned()]);
    };
    let entries = (0..list.len()).filter_map(|index| list.get_ace(index));
    let ids = entries.filter(|it| admits(it)).filter_map(Ace::sid);
    Ok(ids.map(ToString::to_string).collect())
}

/// Whether the entry lets someone read or change the content, or give themselves that right.
fn admits(entry: &Ace) -> bool {
    // FILE_READ_DATA, FILE_WRITE_DATA and FILE_APPEND_DATA.
    let content = AccessRights::Bit0 | AccessRights::Bit1 | AccessRights::Bit2;
    let generic = AccessRights::GenericRead | AccessRights::GenericWrite | AccessRights::GenericAll;
    let control = AccessRights::WriteDac | AccessRights::WriteOwner;
    let denies = matches!(
        entry.ace_type(),
        AceType::ACCESS_DENIED_ACE_TYPE | AceType::ACCESS_DENIED_CALLBACK_ACE_TYPE
    );
    !denies && entry.mask().intersects(content | generic | control)
}
