//! Windows.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use tokio::signal::windows as signal;
use windows::Win32::Foundation::{HANDLE, HANDLE_FLAG_INHERIT, HANDLE_FLAGS, SetHandleInformation};
use windows::Win32::Storage::FileSystem::{
    FILE_ATTRIBUTE_OFFLINE, FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS, FILE_ATTRIBUTE_RECALL_ON_OPEN, FILE_BASIC_INFO,
    FILE_GENERIC_READ, FILE_GENERIC_WRITE, FileBasicInfo, GetFileInformationByHandleEx, WRITE_DAC,
};
use windows::Win32::System::Threading::{CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};

use super::windows_security::{USER, open_for_access_list, read_access_list, write_access_list};
use super::{Privacy, access_list};

pub use super::windows_security::{limit_own_memory, tie_children_to_this_process};

const ERROR_ACCESS_DENIED: i32 = 5;
const ERROR_SHARING_VIOLATION: i32 = 32;
const ERROR_LOCK_VIOLATION: i32 = 33;

/// A folder that exists already is left as it is. FAT and some network drives have no access lists; `doctor` says so.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    if !path.is_dir() {
        fs::create_dir_all(path)?;
        let _ = open_for_access_list(path, true).and_then(|folder| restrict(&folder, true));
    }
    Ok(())
}

/// Creates or empties a file. This is meant for a file inside a private folder, whose access list it inherits.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    File::create(path)
}

/// A new file that is private wherever it is.
pub fn create_secret_file(path: &Path) -> io::Result<File> {
    // The file is shared with nobody, so that no other handle can be opened before the list is in place.
    let rights = FILE_GENERIC_READ | FILE_GENERIC_WRITE | WRITE_DAC;
    let file = fs::OpenOptions::new().write(true).create_new(true).access_mode(rights.0).share_mode(0).open(path)?;
    let _ = restrict(&file, false);
    Ok(file)
}

pub fn create_public_file(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

/// Windows has no FIFO that could stand in a file's place.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::open(path)
}

fn restrict(file: &File, is_folder: bool) -> io::Result<()> {
    write_access_list(file, &access_list::user_only(USER.as_deref().ok_or(io::ErrorKind::NotFound)?, is_folder))
}

/// The error says what is wrong, and how to mend it.
pub fn check_privacy(file: &File, path: &Path, privacy: Privacy) -> Result<(), String> {
    let list = read_access_list(file)
        .map_err(|error| format!("has no readable access list ({error}); keep it on an NTFS drive"))?;
    let Some(problem) = access_list::problem(&list, USER.as_deref().unwrap_or_default(), privacy) else {
        return Ok(());
    };
    let inherited = if path.is_dir() { "(OI)(CI)" } else { "" };
    let path = path.display();
    let reset = format!(r#"icacls "{path}" /reset"#);
    let grant = format!(r#"icacls "{path}" /inheritance:r /grant:r "%USERNAME%:{inherited}F""#);
    Err(format!("{problem}; run in cmd: {reset} && {grant}"))
}

pub fn check_privacy_at(path: &Path) -> Result<(), String> {
    let file = open_for_access_list(path, false).map_err(|error| format!("cannot be opened: {error}"))?;
    check_privacy(&file, path, Privacy::NoOtherUser)
}

/// The child leaves this process's job, if that job lets it.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    // A child gets every inheritable handle, and whoever waits for the end of our output would wait for the child too.
    for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: this only clears a flag, and fails for a handle that is not open.
        let _ = unsafe { SetHandleInformation(HANDLE(handle), HANDLE_FLAG_INHERIT.0, HANDLE_FLAGS(0)) };
    }
    let apart = CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP;
    match command.creation_flags((apart | CREATE_BREAKAWAY_FROM_JOB).0).spawn() {
        Err(error) if error.raw_os_error() == Some(ERROR_ACCESS_DENIED) => command.creation_flags(apart.0).spawn(),
        spawned => spawned,
    }
}

/// Whether a file manager leaves it out of its folder's list.
pub fn is_hidden(entry: &std::fs::DirEntry) -> bool {
    use std::os::windows::fs::MetadataExt;
    let hidden = windows::Win32::Storage::FileSystem::FILE_ATTRIBUTE_HIDDEN.0;
    entry.metadata().is_ok_and(|metadata| metadata.file_attributes() & hidden != 0)
}

/// The root of each drive. None is touched, since a share that is away would take long to answer.
pub fn drives() -> Vec<std::path::PathBuf> {
    // SAFETY: it takes nothing, and gives a bit for each letter.
    let bits = unsafe { windows::Win32::Storage::FileSystem::GetLogicalDrives() };
    let letters = ('A'..='Z').zip(0..).filter(|(_, index)| bits & (1 << index) != 0);
    letters.map(|(letter, _)| format!("{letter}:\\").into()).collect()
}

pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all()
}

pub fn sync_content(file: &File) -> io::Result<()> {
    file.sync_data()
}

/// NTFS journals changes to folders itself.
pub fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

/// When anything about the file last changed, in nanoseconds since 1970. FAT does not keep it.
pub fn change_time(file: &File) -> Option<i64> {
    /// Windows counts in tenths of a microsecond, from 1601.
    const TICKS_BEFORE_1970: i64 = 116_444_736_000_000_000;
    let (mut basic, size) = (FILE_BASIC_INFO::default(), size_of::<FILE_BASIC_INFO>() as u32);
    // SAFETY: the handle is open, and the pointer and the size describe `basic`.
    unsafe { GetFileInformationByHandleEx(HANDLE(file.as_raw_handle()), FileBasicInfo, (&raw mut basic).cast(), size) }
        .ok()?;
    Some(basic.ChangeTime.saturating_sub(TICKS_BEFORE_1970).saturating_mul(100))
}

/// Windows has no limit on open files that would need raising.
pub fn allow_open_files(_: u64) {}

pub fn file_mode(_: &Metadata) -> Option<u32> {
    None
}

/// Whether opening a file would fetch it from a cloud, going by its attributes in its folder's listing.
pub fn is_placeholder(attributes: u32, _: impl FnOnce() -> std::path::PathBuf) -> bool {
    attributes & (FILE_ATTRIBUTE_OFFLINE | FILE_ATTRIBUTE_RECALL_ON_OPEN | FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS).0 != 0
}

/// As `is_placeholder`, without a listing. Outside one, the bit of `FILE_ATTRIBUTE_RECALL_ON_OPEN` means something
/// else.
pub fn is_placeholder_at(path: &Path) -> bool {
    let marks = FILE_ATTRIBUTE_OFFLINE | FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS;
    path.symlink_metadata().is_ok_and(|metadata| metadata.file_attributes() & marks.0 != 0)
}

/// Whether another program's open handle may be the cause, so that a retry can help. Renaming over an open
/// file reports "access denied", not a sharing violation.
pub fn is_in_use(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION | ERROR_LOCK_VIOLATION))
}

/// A line that is being edited in a console cannot be discarded. It shows before the request, and still counts.
pub fn discard_typed_input() -> bool {
    true
}

/// A console has no background.
pub fn let_background_reads_fail() {}

pub fn signal_name(_: ExitStatus) -> Option<String> {
    None
}

/// Exit codes are unsigned here: a crash is 0xC0000005, not a negative number.
pub fn exit_code(status: ExitStatus) -> Option<i64> {
    status.code().map(|code| i64::from(code.cast_unsigned()))
}

/// Starts listening at once; the future ends on Ctrl+C, Ctrl+Break, the closing of the window or a system shutdown.
pub fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut pause) = (signal::ctrl_c()?, signal::ctrl_break()?);
    let (mut close, mut shutdown) = (signal::ctrl_close()?, signal::ctrl_shutdown()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = pause.recv() => {}
            _ = close.recv() => {}
            _ = shutdown.recv() => {}
        }
        // With no listener left, a second Ctrl+C would end the process in the middle of its shutdown.
        std::mem::forget((interrupt, pause, close, shutdown));
    })
}

/// The code page with which a new console starts, and in which cmd therefore writes.
pub fn console_code_page() -> Option<u16> {
    // SAFETY: the call takes nothing and only reads a setting.
    unsafe { windows::Win32::Globalization::GetOEMCP() }.try_into().ok()
}

/// Ctrl+C can be sent only to a whole console, so this does nothing.
pub fn interrupt(_pid: u32) -> bool {
    false
}
