//! Owners, modes, access lists and extended attributes.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{Access, AtFlags, CWD};
use rustix::io::Errno;
use xattr::FileExt;

use super::{Loss, WriteBar, WriteConstraints};

/// Linux keeps a file's access list as an extended attribute. Without it, the mode would let in those whom it bars.
const ACCESS_LISTS: [&str; 2] = ["system.posix_acl_access", "system.nfs4_acl"];
/// The system makes these anew for each file.
const SYSTEMS_OWN: [&str; 4] = ["security.ima", "security.evm", "com.apple.provenance", "com.apple.macl"];
/// Any write to a program takes its capabilities away.
const CAPABILITIES: &str = "security.capability";
const SET_USER: u32 = 0o4000;
const SET_GROUP: u32 = 0o2000;

pub fn write_constraints(path: &Path) -> io::Result<WriteConstraints> {
    let metadata = path.symlink_metadata()?;
    let is_own = metadata.uid() == rustix::process::geteuid().as_raw();
    let write_bar = match rustix::fs::accessat(CWD, path, Access::WRITE_OK, AtFlags::empty()) {
        Err(Errno::ACCESS | Errno::PERM) if is_own => Some(WriteBar::ReadOnly),
        Err(Errno::ACCESS | Errno::PERM) => Some(WriteBar::NoPermission),
        // Any other cause fails the write itself, which then names it.
        _ => None,
    };
    Ok(WriteConstraints { write_bar, has_other_links: metadata.nlink() > 1 })
}

/// Whether a file has an access list of its own or an attached attribute.
pub fn has_attachments(path: &Path) -> bool {
    // Under SELinux every file has a label, which it gets from its folder.
    attribute_names(path).iter().any(|name| name != "security.selinux" && name != "system.nfs4_acl")
}

/// Gives a staged file its mode, and all the attributes of `model`, if that is a file. The result lists what could not be
/// kept, but losing an access list is an error.
pub fn copy_attributes(file: &File, staged: &Path, model: &Path, mode: Option<u32>) -> io::Result<Vec<Loss>> {
    let mut losses = Vec::new();
    if let Ok(old) = model.symlink_metadata()
        && old.is_file()
    {
        // Only root may give a file away, but any member may keep its group.
        let _ = fchown(file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(file, None, Some(old.gid())));
        let new = file.metadata()?;
        if new.uid() != old.uid() {
            losses.push(Loss::Owner);
        }
        if new.gid() != old.gid() {
            losses.push(Loss::Group);
        }
        let runs_as = |bit: u32, id: Loss| mode.is_some_and(|mode| mode & bit != 0) && losses.contains(&id);
        if runs_as(SET_USER, Loss::Owner) || runs_as(SET_GROUP, Loss::Group) {
            return Err(io::Error::new(
                io::ErrorKind::PermissionDenied,
                "it runs as its owner or group, which cannot be kept",
            ));
        }
        copy_extended_attributes(file, model, &mut losses)?;
        copy_access_list(staged, model)?;
    }
    if let Some(mode) = mode {
        file.set_permissions(Permissions::from_mode(mode))?;
    }
    Ok(losses)
}

/// A file system that has no attributes may fail to list them.
fn attribute_names(path: &Path) -> Vec<OsString> {
    let Ok(names) = xattr::list(path) else { return Vec::new() };
    names.filter(|name| !SYSTEMS_OWN.iter().any(|own| name == own)).collect()
}

fn copy_extended_attributes(file: &File, model: &Path, losses: &mut Vec<Loss>) -> io::Result<()> {
    let is_access_list = |name: &OsStr| ACCESS_LISTS.iter().any(|list| name == *list);
    let mut names = attribute_names(model);
    // The list comes last, since it may take away the right to set the others.
    names.sort_by_key(|name| is_access_list(name));
    // The folder may have handed down a list that the old file did not have.
    if !names.iter().any(|name| is_access_list(name)) && matches!(file.get_xattr(ACCESS_LISTS[0]), Ok(Some(_))) {
        file.remove_xattr(ACCESS_LISTS[0])?;
    }
    for name in names {
        match copy_attribute(file, model, &name) {
            Err(error) if is_access_list(&name) => {
                return Err(io::Error::new(error.kind(), format!("its access list cannot be kept ({error})")));
            }
            Ok(()) if name != CAPABILITIES => {}
            _ => losses.push(Loss::Attribute(name.to_string_lossy().into_owned())),
        }
    }
    Ok(())
}

fn copy_attribute(file: &File, model: &Path, name: &OsStr) -> io::Result<()> {
    match xattr::get(model, name)? {
        Some(value) if file.get_xattr(name)?.as_ref() != Some(&value) => file.set_xattr(name, &value),
        _ => Ok(()),
    }
}

/// macOS keeps access lists apart from the attributes.
#[cfg(target_os = "macos")]
fn copy_access_list(staged: &Path, model: &Path) -> io::Result<()> {
    use std::{ffi::CString, os::unix::ffi::OsStrExt};
    let (from, to) = (CString::new(model.as_os_str().as_bytes())?, CString::new(staged.as_os_str().as_bytes())?);
    // SAFETY: both paths end in a NUL and outlive the call, which needs no state.
    let code = unsafe {
        libc::copyfile(from.as_ptr(), to.as_ptr(), std::ptr::null_mut(), libc::COPYFILE_ACL | libc::COPYFILE_NOFOLLOW)
    };
    let error = io::Error::last_os_error();
    // A file system that has no lists has none to lose.
    if code == 0 || error.raw_os_error() == Some(libc::ENOTSUP) { Ok(()) } else { Err(error) }
}

#[cfg(not(target_os = "macos"))]
fn copy_access_list(_: &Path, _: &Path) -> io::Result<()> {
    Ok(())
}
