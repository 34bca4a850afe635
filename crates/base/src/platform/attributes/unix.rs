//! Owners, modes, access lists and extended attributes.

use std::collections::BTreeMap;
use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{AtFlags, CWD};
use rustix::io::Errno;
use xattr::FileExt;

#[cfg(target_os = "macos")]
use super::macos_access_list::{read_access_list, write_access_list};
use super::{Access, Attributes, Loss, WriteBar, WriteConstraints, nanoseconds};

/// Linux keeps a file's access list as an extended attribute. Without it, the mode would let in those whom it bars.
const ACCESS_LISTS: [&str; 2] = ["system.posix_acl_access", "system.nfs4_acl"];
/// The list that a folder hands down to what is made in it.
const INHERITED_ACCESS_LIST: &str = "system.posix_acl_default";
/// The system makes these anew for each file.
const SYSTEMS_OWN: [&str; 5] =
    ["security.ima", "security.evm", "com.apple.provenance", "com.apple.macl", "com.apple.lastuseddate#PS"];
/// Any write to a program takes its capabilities away.
const CAPABILITIES: &str = "security.capability";
const SET_USER: u32 = 0o4000;
const SET_GROUP: u32 = 0o2000;

pub fn write_constraints(path: &Path) -> io::Result<WriteConstraints> {
    let metadata = path.symlink_metadata()?;
    let is_own = metadata.uid() == rustix::process::geteuid().as_raw();
    let write_bar = match rustix::fs::accessat(CWD, path, rustix::fs::Access::WRITE_OK, AtFlags::empty()) {
        Err(Errno::ACCESS | Errno::PERM) if is_own => Some(WriteBar::ReadOnly),
        Err(Errno::ACCESS | Errno::PERM) => Some(WriteBar::NoPermission),
        // Any other cause fails the write itself, which then names it.
        _ => None,
    };
    Ok(WriteConstraints { write_bar, link_count: metadata.nlink() })
}

pub(super) fn read(file: &File, metadata: &Metadata, _: &Path, max_attachment_bytes: u64) -> Attributes {
    let mut attachments = BTreeMap::new();
    // A file system that has no attributes may fail to list them.
    for name in file.list_xattr().into_iter().flatten() {
        if SYSTEMS_OWN.iter().any(|own| name == *own) {
            continue;
        }
        let value = match file.get_xattr(&name) {
            Ok(Some(value)) if value.len() as u64 <= max_attachment_bytes && name.to_str().is_some() => {
                Some(hex::encode(value))
            }
            _ => None,
        };
        attachments.insert(name.to_string_lossy().into_owned(), value);
    }
    let owner = Some((metadata.uid(), metadata.gid()));
    Attributes {
        access: Access { owner, access_list: read_access_list(file), attachments, flags: None },
        modified: nanoseconds(metadata.modified()),
        created: None,
        shared_inode: if metadata.is_file() && metadata.nlink() > 1 { Some(metadata.ino()) } else { None },
    }
}

/// Gives a new file or folder its attributes and its mode. The result lists what could not be given, but losing an
/// access list is an error.
pub fn apply(file: &File, _: &Path, attributes: Option<&Attributes>, mode: Option<u32>) -> io::Result<Vec<Loss>> {
    let mut losses = Vec::new();
    if let Some(Attributes { access, .. }) = attributes {
        if let Some((user, group)) = access.owner {
            set_owner(file, user, group, mode.unwrap_or_default(), &mut losses)?;
        }
        set_extended_attributes(file, &access.attachments, &mut losses)?;
        if let Some(list) = &access.access_list {
            write_access_list(file, list)?;
        }
    }
    if let Some(mode) = mode {
        file.set_permissions(Permissions::from_mode(mode))?;
    }
    Ok(losses)
}

fn set_owner(file: &File, user: u32, group: u32, mode: u32, losses: &mut Vec<Loss>) -> io::Result<()> {
    // Only root may give a file away, but any member may keep its group.
    let _ = fchown(file, Some(user), Some(group)).or_else(|_| fchown(file, None, Some(group)));
    let new = file.metadata()?;
    for (is_lost, loss, bit) in
        [(new.uid() != user, Loss::Owner, SET_USER), (new.gid() != group, Loss::Group, SET_GROUP)]
    {
        if is_lost && mode & bit != 0 && new.is_file() {
            let message = "it runs as its owner or group, which cannot be kept";
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, message));
        }
        if is_lost {
            losses.push(loss);
        }
    }
    Ok(())
}

fn set_extended_attributes(
    file: &File,
    attachments: &BTreeMap<String, Option<String>>,
    losses: &mut Vec<Loss>,
) -> io::Result<()> {
    // The folder may have handed down lists that the old file did not have.
    for name in [ACCESS_LISTS[0], INHERITED_ACCESS_LIST] {
        if !attachments.contains_key(name) && matches!(file.get_xattr(name), Ok(Some(_))) {
            file.remove_xattr(name)?;
        }
    }
    // The list comes last, since it may take away the right to set the others.
    let mut in_order = Vec::from_iter(attachments);
    in_order.sort_by_key(|(name, _)| ACCESS_LISTS.contains(&name.as_str()));
    for (name, value) in in_order {
        match set_extended_attribute(file, name, value.as_deref()) {
            Err(error) if ACCESS_LISTS.contains(&name.as_str()) => {
                return Err(io::Error::new(error.kind(), format!("its access list cannot be kept ({error})")));
            }
            Ok(()) if name != CAPABILITIES => {}
            _ => losses.push(Loss::Attribute(name.clone())),
        }
    }
    Ok(())
}

fn set_extended_attribute(file: &File, name: &str, value: Option<&str>) -> io::Result<()> {
    let value =
        hex::decode(value.ok_or_else(|| io::Error::other("it could not be read"))?).map_err(io::Error::other)?;
    if file.get_xattr(name)?.as_ref() == Some(&value) { Ok(()) } else { file.set_xattr(name, &value) }
}

/// Only macOS keeps access lists apart from the extended attributes.
#[cfg(not(target_os = "macos"))]
fn read_access_list(_: &File) -> Option<String> {
    None
}

#[cfg(not(target_os = "macos"))]
fn write_access_list(_: &File, _: &str) -> io::Result<()> {
    Err(io::Error::other("its access list is of another system"))
}
