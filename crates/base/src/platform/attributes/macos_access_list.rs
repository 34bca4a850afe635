//! The access lists of macOS, in the text form of acl_to_text(3). The libc crate does not declare these calls.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

const ACL_TYPE_EXTENDED: c_int = 0x100;

unsafe extern "C" {
    fn acl_get_fd_np(file: c_int, kind: c_int) -> *mut c_void;
    fn acl_set_fd_np(file: c_int, list: *mut c_void, kind: c_int) -> c_int;
    fn acl_to_text(list: *mut c_void, length: *mut isize) -> *mut c_char;
    fn acl_from_text(text: *const c_char) -> *mut c_void;
    fn acl_free(object: *mut c_void) -> c_int;
}

/// `None` if the file has no list.
pub fn read_access_list(file: &File) -> Option<String> {
    // SAFETY: the file is open. Each pointer is checked for null before it is used, and is freed once.
    unsafe {
        let list = acl_get_fd_np(file.as_raw_fd(), ACL_TYPE_EXTENDED);
        if list.is_null() {
            return None;
        }
        let text = acl_to_text(list, std::ptr::null_mut());
        acl_free(list);
        if text.is_null() {
            return None;
        }
        let owned = CStr::from_ptr(text).to_string_lossy().into_owned();
        acl_free(text.cast());
        Some(owned)
    }
}

pub fn write_access_list(file: &File, text: &str) -> io::Result<()> {
    let text = CString::new(text)?;
    // SAFETY: the file is open, and the text ends in a NUL. The list is checked for null, and is freed once.
    unsafe {
        let list = acl_from_text(text.as_ptr());
        if list.is_null() {
            return Err(io::Error::last_os_error());
        }
        let code = acl_set_fd_np(file.as_raw_fd(), list, ACL_TYPE_EXTENDED);
        let error = io::Error::last_os_error();
        acl_free(list);
        if code == 0 { Ok(()) } else { Err(error) }
    }
}
