//! The Windows calls that the standard library lacks: access lists, and a job for this process.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::sync::LazyLock;

use windows::Win32::Foundation::{HANDLE, HLOCAL, LocalFree};
use windows::Win32::Security::Authorization::*;
use windows::Win32::Security::*;
use windows::Win32::Storage::FileSystem::{FILE_FLAG_BACKUP_SEMANTICS, READ_CONTROL, WRITE_DAC};
use windows::Win32::System::JobObjects::*;
use windows::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};
use windows::core::{HSTRING, PWSTR};

/// A security descriptor that the system has allocated.
#[derive(Default)]
struct Descriptor(PSECURITY_DESCRIPTOR);

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: it is null, or came from a function whose result LocalFree releases.
        unsafe { LocalFree(Some(HLOCAL(self.0.0))) };
    }
}

impl Descriptor {
    fn parse(text: &str) -> io::Result<Self> {
        let mut descriptor = Self::default();
        // SAFETY: both pointers are valid for the call.
        unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                &HSTRING::from(text),
                SDDL_REVISION_1,
                &mut descriptor.0,
                None,
            )
        }?;
        Ok(descriptor)
    }

    fn text(&self, parts: OBJECT_SECURITY_INFORMATION) -> io::Result<String> {
        let mut text = PWSTR::null();
        // SAFETY: the descriptor is valid, and on success `text` is a string that the system allocated.
        unsafe {
            ConvertSecurityDescriptorToStringSecurityDescriptorW(self.0, SDDL_REVISION_1, parts, &mut text, None)?;
            Ok(take_string(text))
        }
    }
}

/// # Safety
/// `text` must end in a NUL and be for LocalFree to release. It is not valid afterwards.
unsafe fn take_string(text: PWSTR) -> String {
    // SAFETY: by the caller's promise.
    unsafe {
        let copy = String::from_utf16_lossy(text.as_wide());
        let _ = LocalFree(Some(HLOCAL(text.0.cast())));
        copy
    }
}

/// The user as access lists spell the account, which for the built-in administrator is an abbreviation.
pub static USER: LazyLock<Option<String>> = LazyLock::new(|| {
    // The buffer is aligned for a TOKEN_USER, with room for the largest SID after it.
    let (mut token, mut buffer, mut text) = (HANDLE::default(), [0_u64; 32], PWSTR::null());
    // SAFETY: each pointer is valid for its call, and the SID points into `buffer`, which outlives its use.
    let sid = unsafe {
        OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token).ok()?;
        let _closed_at_the_end = OwnedHandle::from_raw_handle(token.0);
        GetTokenInformation(token, TokenUser, Some(buffer.as_mut_ptr().cast()), size_of_val(&buffer) as u32, &mut 0)
            .ok()?;
        ConvertSidToStringSidW((*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid, &mut text).ok()?;
        take_string(text)
    };
    let owner = Descriptor::parse(&format!("O:{sid}")).ok()?.text(OWNER_SECURITY_INFORMATION).ok()?;
    Some(owner.trim_start_matches("O:").to_owned())
});

/// A file or a folder, opened only to read its access list and, if asked, to change it.
pub fn open_for_access_list(path: &Path, may_change: bool) -> io::Result<File> {
    let rights = if may_change { READ_CONTROL | WRITE_DAC } else { READ_CONTROL };
    OpenOptions::new().access_mode(rights.0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS.0).open(path)
}

/// The owner and the access list, as SDDL.
pub fn read_access_list(file: &File) -> io::Result<String> {
    let (parts, mut descriptor) = (OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, Descriptor::default());
    // SAFETY: the handle is open, and the pointer is valid for the call.
    unsafe {
        GetSecurityInfo(
            HANDLE(file.as_raw_handle()),
            SE_FILE_OBJECT,
            parts,
            None,
            None,
            None,
            None,
            Some(&mut descriptor.0),
        )
    }
    .ok()?;
    descriptor.text(parts)
}

pub fn write_access_list(file: &File, text: &str) -> io::Result<()> {
    let (descriptor, mut list) = (Descriptor::parse(text)?, std::ptr::null_mut());
    let inheritance =
        if text.contains("D:P") { PROTECTED_DACL_SECURITY_INFORMATION } else { UNPROTECTED_DACL_SECURITY_INFORMATION };
    // SAFETY: the handle is open, and `list` points into the descriptor, which outlives both calls.
    unsafe {
        GetSecurityDescriptorDacl(descriptor.0, &mut false.into(), &mut list, &mut false.into())?;
        Ok(SetSecurityInfo(
            HANDLE(file.as_raw_handle()),
            SE_FILE_OBJECT,
            DACL_SECURITY_INFORMATION | inheritance,
            None,
            None,
            Some(list),
            None,
        )
        .ok()?)
    }
}

/// Puts this process in a job that ends with it. A child starts suspended and joins its own job only afterwards, but it
/// is born into this one, and so dies with the server even in between.
pub fn tie_children_to_this_process() {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let _ = join_new_job(limits);
}

/// From here on, this process ends if it needs more memory than `max_bytes`. It shows no dialog if it crashes.
pub fn limit_own_memory(max_bytes: u64) -> io::Result<()> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_PROCESS_MEMORY | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    limits.ProcessMemoryLimit = usize::try_from(max_bytes).unwrap_or(usize::MAX);
    Ok(join_new_job(limits)?)
}

fn join_new_job(limits: JOBOBJECT_EXTENDED_LIMIT_INFORMATION) -> windows::core::Result<()> {
    // SAFETY: the pointer and the size describe `limits`. The job's handle stays open until this process ends.
    unsafe {
        let job = CreateJobObjectW(None, None)?;
        let size = size_of_val(&limits) as u32;
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size)?;
        AssignProcessToJobObject(job, GetCurrentProcess())
    }
}
