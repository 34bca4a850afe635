//! How a command line reaches each shell unchanged.

use std::{
    env,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use super::{ProcessError, command};
use crate::platform;

/// cmd's limit is 8,191, which its own name and flags count towards.
const MAX_CMD_CHARS: usize = 8100;

/// The command arrives in the environment, which takes more than a Windows command line and needs no quoting.
/// `-EncodedCommand` would make PowerShell write its errors as CLIXML. `exit` would drop a table that is still being
/// formatted. Windows PowerShell counts a native command's redirected stderr as a failure, whatever its exit code,
/// and would read and write a UTF-8 file in the system's code page.
const POWERSHELL_SCRIPT: &str = "\
    $ProgressPreference = 'SilentlyContinue'; \
    $OutputEncoding = [Text.UTF8Encoding]::new($false); \
    try { [Console]::OutputEncoding = $OutputEncoding; [Console]::InputEncoding = $OutputEncoding } catch { $Error.Clear() }; \
    $OnputerText = $env:ONPUTER_COMMAND_1 + $env:ONPUTER_COMMAND_2; \
    $env:ONPUTER_COMMAND_1 = $null; $env:ONPUTER_COMMAND_2 = $null; \
    try { $null = [scriptblock]::Create($OnputerText) } \
    catch { [Console]::Error.WriteLine($_.Exception.InnerException.Message); exit 1 }; \
    if ($PSVersionTable.PSVersion.Major -lt 6) { \
foreach ($OnputerName in '*-Content', 'Out-File', 'Select-String') { $PSDefaultParameterValues[$OnputerName + ':Encoding'] = 'utf8' } }; \
$global:OnputerOk = $null; $global:LASTEXITCODE = 0; \
<# input #> . ([scriptblock]::Create($OnputerText + [char]10 + [char]10 + '$global:OnputerOk = $?')); \
if ($null -eq $OnputerOk) { $global:OnputerOk = -not $Error.Count }; \
if ($LASTEXITCODE) { $Host.SetShouldExit($LASTEXITCODE) } \
    elseif ($OnputerOk -or ($Error.Count -and $Error[0].FullyQualifiedErrorId -like 'NativeCommandError*')) { $Host.SetShouldExit(0) } \
    else { $Host.SetShouldExit(1) }";

/// Git Bash splits its command line by rules of its own, which lose backslashes.
const GIT_BASH_SCRIPT: &str = r#"onputer_text=$ONPUTER_COMMAND_1$ONPUTER_COMMAND_2; unset ONPUTER_COMMAND_1 ONPUTER_COMMAND_2; eval "$onputer_text""#;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Shell {
    #[default]
    Default,
    Powershell,
    Cmd,
    Bash,
    Pwsh,
    Sh,
    Zsh,
}

impl Shell {
    pub const DEFAULT_NAME: &str = if cfg!(windows) {
        "powershell"
    } else if cfg!(target_os = "macos") {
        "zsh"
    } else {
        "sh"
    };

    pub fn command(self, text: &str, cwd: &Path) -> Result<Command, ProcessError> {
        // cmd would print a warning and run the command in the Windows folder.
        if self == Self::Cmd && cwd.as_os_str().as_encoded_bytes().starts_with(br"\\") {
            return Err(ProcessError::UnusableFolder);
        }
        let mut shell = self.invocation(text)?;
        shell.current_dir(cwd);
        Ok(shell)
    }

    fn invocation(self, text: &str) -> Result<Command, ProcessError> {
        let unavailable = || ProcessError::ShellUnavailable { shell: self };
        let posix = |program: PathBuf, script: &str| {
            let mut shell = command(program);
            shell.args(["-c", script]);
            shell
        };
        match (self, cfg!(windows)) {
            (Self::Default, false) => Ok(posix(["/bin", Self::DEFAULT_NAME].iter().collect(), text)),
            (Self::Sh | Self::Zsh, true) => Err(unavailable()),
            (Self::Bash | Self::Sh | Self::Zsh, false) => {
                Ok(posix(on_path(&self.to_string()).next().ok_or_else(unavailable)?, text))
            }
            (Self::Powershell | Self::Cmd, false) => Err(unavailable()),
            (Self::Bash, true) => Ok(with_text(posix(git_bash().ok_or_else(unavailable)?, GIT_BASH_SCRIPT), text)),
            (Self::Pwsh, _) => Ok(powershell(on_path("pwsh").next().ok_or_else(unavailable)?, text)),
            (Self::Default | Self::Powershell, true) => Ok(powershell("powershell.exe".into(), text)),
            (Self::Cmd, true) => cmd(text.trim()),
        }
    }
}

fn powershell(program: PathBuf, text: &str) -> Command {
    let mut shell = command(program);
    // Naming `$input` makes PowerShell read the standard input itself, and then no native program gets it.
    let script =
        POWERSHELL_SCRIPT.replace("<# input #>", if text.to_lowercase().contains("$input") { "$input |" } else { "" });
    shell.args(["-NoLogo", "-NoProfile", "-NonInteractive", "-Command", &script]);
    with_text(shell, text)
}

/// One variable holds 32,767 UTF-16 units, and a character may take two.
fn with_text(mut shell: Command, text: &str) -> Command {
    let first = crate::text::first_chars(text, 16_000);
    shell.env("ONPUTER_COMMAND_1", first).env("ONPUTER_COMMAND_2", &text[first.len()..]);
    shell
}

fn cmd(text: &str) -> Result<Command, ProcessError> {
    if text.encode_utf16().count() > MAX_CMD_CHARS {
        return Err(ProcessError::CommandTooLong(MAX_CMD_CHARS));
    }
    if text.contains('\n') {
        return Err(ProcessError::MultilineCommand);
    }
    let mut shell = command(env::var_os("ComSpec").unwrap_or_else(|| "cmd.exe".into()));
    // With /s, cmd takes off the outer quotes and leaves the rest as it is.
    platform::append_raw_argument(shell.args(["/d", "/s", "/c"]), &format!("\"{text}\""));
    Ok(shell)
}

/// Relative entries of PATH are left out: they would find a program that the workspace planted.
fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    folders.into_iter().map(move |folder| folder.join(&file)).filter(|path| path.is_absolute() && path.is_file())
}

/// The `bash.exe` on PATH is usually WSL's, which sees another file system.
fn git_bash() -> Option<PathBuf> {
    let installed = env::var_os("ProgramFiles").map(|folder| PathBuf::from(folder).join(r"Git\cmd\git.exe"));
    on_path("git").chain(installed).find_map(|git| {
        git.ancestors().skip(2).take(2).map(|folder| folder.join(r"bin\bash.exe")).find(|bash| bash.is_file())
    })
}
