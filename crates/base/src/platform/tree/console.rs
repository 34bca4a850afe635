//! A program in a pseudo-console (ConPTY), inside a job. The standard library cannot attach either at creation.

use std::ffi::{OsStr, OsString};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::ExitStatusExt;
use std::process::ExitStatus;
use std::{io, iter, thread};

use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::oneshot;
use windows::Win32::Foundation::HANDLE;
use windows::Win32::System::Console::{COORD, ClosePseudoConsole, CreatePseudoConsole, HPCON, SetConsoleCtrlHandler};
use windows::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicAccountingInformation,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows::Win32::System::Threading::{
    CREATE_SUSPENDED, CREATE_UNICODE_ENVIRONMENT, CreateProcessW, DeleteProcThreadAttributeList,
    EXTENDED_STARTUPINFO_PRESENT, GetExitCodeProcess, INFINITE, InitializeProcThreadAttributeList,
    LPPROC_THREAD_ATTRIBUTE_LIST, PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, PROCESS_INFORMATION, ResumeThread,
    STARTF_USESTDHANDLES, STARTUPINFOEXW, TerminateProcess, UpdateProcThreadAttribute, WaitForSingleObject,
};
use windows::core::{PCWSTR, PWSTR};

use super::{InputMode, Spawn, StreamEnds};

/// A pseudo-console does not tell how its program has set it.
pub struct TerminalSettings;

impl TerminalSettings {
    /// What ends a program's input, typed at the start of a line.
    pub const END_OF_INPUT: &str = "\x1a\r";
    /// A console hands over no line without Enter.
    pub const END_OF_LAST_LINE: &str = "\r";
    pub const FIRST_MODE: InputMode = InputMode { echoes: false, max_line_bytes: None };

    pub fn input_mode(&self) -> InputMode {
        Self::FIRST_MODE
    }
}

/// Dropping the tree ends everything in its job.
pub struct ConsoleTree {
    job: OwnedHandle,
    console: Option<PseudoConsole>,
    pid: u32,
    exit: oneshot::Receiver<io::Result<ExitStatus>>,
}

impl ConsoleTree {
    pub fn spawn(spawn: &Spawn<'_>, columns: u16, rows: u16) -> io::Result<(Self, StreamEnds)> {
        let ((its_input, input), (output, its_output)) = (io::pipe()?, io::pipe()?);
        let size = COORD { X: columns.cast_signed(), Y: rows.cast_signed() };
        // Without the flag that inherits a cursor, the console asks nothing before it starts.
        // SAFETY: both handles are open, and the console makes its own copies of them.
        let console = PseudoConsole(unsafe { CreatePseudoConsole(size, raw(&its_input), raw(&its_output), 0) }?);
        let ends = StreamEnds {
            stdin: Some(ChildStdin::from_std(OwnedHandle::from(input).into())?),
            stdout: Some(ChildStdout::from_std(OwnedHandle::from(output).into())?),
            stderr: None,
            terminal: Some(TerminalSettings),
        };
        let job = new_job()?;
        // A server that was started in a new process group ignores Ctrl+C, and its children would inherit that.
        // SAFETY: no handler is passed, so this only clears a flag.
        let _ = unsafe { SetConsoleCtrlHandler(None, false) };
        let Suspended { process, thread, pid } = Suspended::create(spawn, &console)?;
        // SAFETY: the three handles are open for the whole block.
        unsafe {
            if let Err(error) = AssignProcessToJobObject(raw(&job), raw(&process)) {
                let _ = TerminateProcess(raw(&process), 1);
                return Err(error.into());
            }
            if ResumeThread(raw(&thread)) == u32::MAX {
                return Err(io::Error::last_os_error());
            }
        }
        let (sender, exit) = oneshot::channel();
        thread::Builder::new().spawn(move || sender.send(wait_for(&process)))?;
        Ok((Self { job, console: Some(console), pid, exit }, ends))
    }

    pub fn id(&self) -> u32 {
        self.pid
    }

    /// Waits for the first process only.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = (&mut self.exit).await.map_err(io::Error::other)?;
        self.is_alive();
        status
    }

    pub fn kill(&mut self) {
        // SAFETY: the job's handle is open.
        let _ = unsafe { TerminateJobObject(raw(&self.job), 1) };
    }

    /// Closes the console once the job is empty, since only that ends its output. Any sooner would end its programs.
    pub fn is_alive(&mut self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (class, bytes) = (JobObjectBasicAccountingInformation, size_of_val(&counts) as u32);
        // SAFETY: the buffer has the type and the size that this class of information needs.
        let read =
            unsafe { QueryInformationJobObject(Some(raw(&self.job)), class, (&raw mut counts).cast(), bytes, None) };
        if read.is_err() || counts.ActiveProcesses == 0 {
            self.console = None;
        }
        self.console.is_some()
    }
}

struct PseudoConsole(HPCON);

impl Drop for PseudoConsole {
    /// Before Windows 11 24H2, closing waits until the output has been read, which the caller's thread has to do.
    fn drop(&mut self) {
        let console = self.0;
        // SAFETY: this is the console's only owner, and it is closed once.
        let _ = thread::Builder::new().spawn(move || unsafe { ClosePseudoConsole(console) });
    }
}

/// A process that has not run yet, and so cannot have started anything outside its job.
struct Suspended {
    process: OwnedHandle,
    thread: OwnedHandle,
    pid: u32,
}

impl Suspended {
    fn create(spawn: &Spawn<'_>, console: &PseudoConsole) -> io::Result<Self> {
        let (program, folder) = (terminated(spawn.program.as_os_str())?, terminated(spawn.folder.as_os_str())?);
        let line = command_line(spawn.program.as_os_str(), spawn.arguments, spawn.unquoted_argument);
        let mut line = terminated(line.as_ref())?;
        let environment = environment_block(&spawn.environment)?;
        let mut created = PROCESS_INFORMATION::default();
        let mut startup = STARTUPINFOEXW::default();
        startup.StartupInfo.cb = size_of_val(&startup) as u32;
        // With this flag and no handles, the program gets the console's, and not ours even if those are redirected.
        startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
        // SAFETY: the list is as large as Windows asks, and it and every string outlive the calls that read them.
        unsafe {
            let mut list_bytes = 0;
            let _ = InitializeProcThreadAttributeList(None, 1, None, &mut list_bytes);
            let mut space = vec![0usize; list_bytes.div_ceil(size_of::<usize>())];
            let list = LPPROC_THREAD_ATTRIBUTE_LIST(space.as_mut_ptr().cast());
            InitializeProcThreadAttributeList(Some(list), 1, None, &mut list_bytes)?;
            startup.lpAttributeList = list;
            // The attribute's value is the console's handle itself, not its address.
            let (attribute, value) = (PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE as usize, console.0.0 as *const _);
            let result = UpdateProcThreadAttribute(list, 0, attribute, Some(value), size_of::<HPCON>(), None, None)
                .and_then(|()| {
                    CreateProcessW(
                        PCWSTR(program.as_ptr()),
                        Some(PWSTR(line.as_mut_ptr())),
                        None,
                        None,
                        false,
                        CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
                        Some(environment.as_ptr().cast()),
                        PCWSTR(folder.as_ptr()),
                        (&raw const startup).cast(),
                        &mut created,
                    )
                });
            DeleteProcThreadAttributeList(list);
            result?;
            Ok(Self {
                process: OwnedHandle::from_raw_handle(created.hProcess.0),
                thread: OwnedHandle::from_raw_handle(created.hThread.0),
                pid: created.dwProcessId,
            })
        }
    }
}

fn raw(handle: &impl AsRawHandle) -> HANDLE {
    HANDLE(handle.as_raw_handle())
}

fn new_job() -> io::Result<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let bytes = size_of_val(&limits) as u32;
    // SAFETY: the new handle has no other owner, and the buffer has the type and the size that its class needs.
    unsafe {
        let job = OwnedHandle::from_raw_handle(CreateJobObjectW(None, PCWSTR::null())?.0);
        SetInformationJobObject(raw(&job), JobObjectExtendedLimitInformation, (&raw const limits).cast(), bytes)?;
        Ok(job)
    }
}

fn wait_for(process: &OwnedHandle) -> io::Result<ExitStatus> {
    let mut code = 0;
    // SAFETY: the handle is open.
    unsafe {
        WaitForSingleObject(raw(process), INFINITE);
        GetExitCodeProcess(raw(process), &mut code)?;
    }
    Ok(ExitStatus::from_raw(code))
}

fn terminated(text: &OsStr) -> io::Result<Vec<u16>> {
    if text.as_encoded_bytes().contains(&0) {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it holds a NUL character"));
    }
    Ok(text.encode_wide().chain([0]).collect())
}

/// Windows wants the variables sorted by name, whatever their case.
fn environment_block(variables: &[(OsString, OsString)]) -> io::Result<Vec<u16>> {
    let mut sorted: Vec<_> = variables.iter().collect();
    sorted.sort_by_key(|(name, _)| name.to_ascii_uppercase());
    let mut block = Vec::new();
    for (name, value) in sorted {
        block.extend(terminated(&[name.as_os_str(), value].join(OsStr::new("=")))?);
    }
    block.extend([0, 0]);
    Ok(block)
}

/// The one line that Windows hands to a program in place of its arguments.
pub fn command_line(program: &OsStr, arguments: &[OsString], unquoted_argument: Option<&str>) -> String {
    let words = iter::once(program).chain(arguments.iter().map(OsString::as_os_str));
    let mut words: Vec<_> = words.map(|word| quoted(&word.to_string_lossy())).collect();
    words.extend(unquoted_argument.map(str::to_owned));
    words.join(" ")
}

/// Quotes a word by the rules of the C runtime, in which backslashes are special only before a quote.
fn quoted(word: &str) -> String {
    if !word.is_empty() && !word.contains([' ', '\t', '"']) {
        return word.to_owned();
    }
    let escaped = |part: &str| format!("{part}{}", &part[part.trim_end_matches('\\').len()..]);
    format!("\"{}\"", word.split('"').map(escaped).collect::<Vec<_>>().join("\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_quoted_as_the_c_runtime_reads_it() {
        let words = ["/c", "", r"a\b c\", r#"say "\"x"#];
        assert_eq!(words.map(quoted), ["/c", r#""""#, r#""a\b c\\""#, r#""say \"\\\"x""#]);
    }
}
