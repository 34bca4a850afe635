//! How a command line reaches each shell unchanged, and the variables that it runs with.

use std::path::{Path, PathBuf};

use onputer_base::platform::{self, TerminalSettings};
use onputer_base::text::{Charset, first_chars};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Inherited, Launch, ProcessError, Program, Programs, Streams, keys, user_environment};

/// cmd's limit is 8,191, which its own name and flags count towards.
const MAX_CMD_CHARS: usize = 8100;

/// No program has this name, so whatever wants an editor fails at once, and says the name.
pub const NO_EDITOR: &str = "onputer-no-editor";
/// These outrank the editors in the user's settings, and each passes on to the next that Git would try. `GIT_EDITOR`
/// would be simpler, but it would also outrank a command's own `-c core.editor=true`.
const GIT_EDITORS: [(&str, &str); 2] = [
    ("core.editor", "${VISUAL:-$EDITOR}"),
    ("sequence.editor", r#"edit() { eval "$(git var GIT_EDITOR)" '"$@"'; }; edit"#),
];

/// The command arrives in the environment, which takes more than a Windows command line and needs no quoting.
/// `-EncodedCommand` would make PowerShell write its errors as CLIXML. `exit` would drop a table that is still being
/// formatted. Windows PowerShell counts a native command's redirected stderr as a failure, whatever its exit code,
/// and would read and write a UTF-8 file in the system's code page, or a CSV file in ASCII.
const POWERSHELL_SCRIPT: &str = "\
    $ProgressPreference = 'SilentlyContinue'; \
    $OutputEncoding = <# encoding #>; \
    try { [Console]::OutputEncoding = $OutputEncoding; <# input encoding #> } catch { $Error.Clear() }; \
    $OnputerText = $env:ONPUTER_COMMAND_1 + $env:ONPUTER_COMMAND_2; \
    $env:ONPUTER_COMMAND_1 = $null; $env:ONPUTER_COMMAND_2 = $null; \
    try { $null = [scriptblock]::Create($OnputerText) } \
    catch { [Console]::Error.WriteLine($_.Exception.InnerException.Message); exit 1 }; \
    if ($PSVersionTable.PSVersion.Major -lt 6) { \
        foreach ($OnputerName in '*-Content', 'Out-File', 'Select-String', 'Export-Csv', 'Import-Csv', \
            'Send-MailMessage') { \
            $PSDefaultParameterValues[$OnputerName + ':Encoding'] = '<# file encoding #>' } }; \
    $global:OnputerOk = $null; $global:LASTEXITCODE = 0; \
    <# input #> . ([scriptblock]::Create($OnputerText + [char]10 + [char]10 + '$global:OnputerOk = $?')); \
    if ($null -eq $OnputerOk) { $global:OnputerOk = -not $Error.Count }; \
    if ($LASTEXITCODE) { $Host.SetShouldExit($LASTEXITCODE) } \
    elseif ($OnputerOk -or ($Error.Count -and $Error[0].FullyQualifiedErrorId -like 'NativeCommandError*')) \
        { $Host.SetShouldExit(0) } \
    else { $Host.SetShouldExit(1) }";

/// Git Bash splits its command line by rules of its own, which lose backslashes.
const GIT_BASH_SCRIPT: &str = "\
    onputer_text=$ONPUTER_COMMAND_1$ONPUTER_COMMAND_2; \
    unset ONPUTER_COMMAND_1 ONPUTER_COMMAND_2; \
    eval \"$onputer_text\"";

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
    /// The shell that this stands for on this system.
    pub fn resolved(self) -> Self {
        match self {
            Self::Default if cfg!(windows) => Self::Powershell,
            Self::Default if cfg!(target_os = "macos") => Self::Zsh,
            Self::Default => Self::Sh,
            named => named,
        }
    }

    /// Windows PowerShell 5.1, as opposed to PowerShell 7.
    pub fn is_windows_powershell(self) -> bool {
        self.resolved() == Self::Powershell
    }

    fn program(self, programs: &Programs) -> Option<Program> {
        if cfg!(windows) {
            match self {
                Self::Default | Self::Powershell => programs.find("powershell"),
                Self::Pwsh => programs.find("pwsh"),
                Self::Cmd => cmd_program(programs),
                Self::Bash => git_bash(programs),
                Self::Sh | Self::Zsh => None,
            }
        } else {
            match self {
                Self::Default => Program::at(Path::new("/bin").join(self.resolved().to_string())),
                Self::Bash | Self::Pwsh | Self::Sh | Self::Zsh => programs.find(&self.to_string()),
                Self::Powershell | Self::Cmd => None,
            }
        }
    }
}

/// How a command line is run and read.
#[derive(Clone, Copy, Debug, Default)]
pub struct ShellSettings {
    pub shell: Shell,
    /// The character set that the output is read in.
    pub charset: Charset,
    pub has_terminal: bool,
    pub is_sandboxed: bool,
    /// Whether a rule lets it run, so that nobody has seen it.
    pub is_under_rule: bool,
    /// Whether the command's sandbox hides something only because another command is running.
    pub lacks_something_new: bool,
    /// Whether the command's sandbox hides a repository's objects.
    pub lacks_history: bool,
}

impl ShellSettings {
    pub fn new(shell: Shell, encoding: Option<Charset>, has_terminal: bool) -> Self {
        let charset = match encoding {
            // A pseudo-console speaks UTF-8, whatever its programs write in.
            _ if has_terminal && cfg!(windows) => Charset::default(),
            Some(charset) => charset,
            None if shell == Shell::Cmd => system_charset(),
            None => Charset::default(),
        };
        Self { shell, charset, has_terminal, ..Self::default() }
    }

    /// The bytes of the input that a command is started with.
    pub fn first_input(self, text: &str) -> Result<Vec<u8>, ProcessError> {
        if !self.has_terminal {
            return self.charset.encode(text).map_err(ProcessError::UnencodableInput);
        }
        let keys = keys::encode(text, false, self.charset)?;
        keys::check_lines(&keys, TerminalSettings::FIRST_MODE, 0)?;
        Ok(keys)
    }

    pub fn launch(self, text: &str, folder: &Path, programs: &Programs) -> Result<Launch, ProcessError> {
        // cmd would print a warning and run the command in the Windows folder.
        if self.shell == Shell::Cmd && folder.as_os_str().as_encoded_bytes().starts_with(br"\\") {
            return Err(ProcessError::UnusableFolder);
        }
        let program = self.shell.program(programs).ok_or(ProcessError::ShellUnavailable { shell: self.shell })?;
        let streams = if self.has_terminal { Streams::Terminal } else { Streams::Merged };
        let shell = Launch { streams, ..Launch::new(program, folder) };
        let shell = with_command_variables(shell, self);
        match self.shell {
            Shell::Cmd => cmd(shell, text.trim()),
            Shell::Powershell | Shell::Pwsh => Ok(self.powershell(shell, text)),
            Shell::Default if cfg!(windows) => Ok(self.powershell(shell, text)),
            Shell::Bash if cfg!(windows) => Ok(with_text(shell.with_arguments(["-c", GIT_BASH_SCRIPT]), text)),
            Shell::Default | Shell::Bash | Shell::Sh | Shell::Zsh => Ok(shell.with_arguments(["-c", text])),
        }
    }

    fn powershell(self, shell: Launch, text: &str) -> Launch {
        // Naming `$input` makes PowerShell read the standard input itself, and then no native program gets it.
        let input = if text.to_lowercase().contains("$input") { "$input |" } else { "" };
        let (encoding, file_encoding) = match self.charset.legacy_code_page() {
            Some(number) => (format!("[Text.Encoding]::GetEncoding({number})"), "Default"),
            None => ("[Text.UTF8Encoding]::new($false)".to_owned(), "utf8"),
        };
        // An older console that is set to UTF-8 input gives NUL for each Korean letter that is typed.
        let input_encoding = if self.has_terminal { "" } else { "[Console]::InputEncoding = $OutputEncoding" };
        let script = POWERSHELL_SCRIPT
            .replace("<# input encoding #>", input_encoding)
            .replace("<# input #>", input)
            .replace("<# encoding #>", &encoding)
            .replace("<# file encoding #>", file_encoding);
        let mut arguments = vec!["-NoLogo", "-NoProfile"];
        if !self.has_terminal {
            arguments.push("-NonInteractive");
        }
        if cfg!(windows) {
            // By default Windows runs no .ps1 file, and so neither npm nor npx. A policy that an administrator has set
            // still holds.
            arguments.extend(["-ExecutionPolicy", "Bypass"]);
        }
        with_text(shell.with_arguments(arguments).with_arguments(["-Command", &script]), text)
    }
}

/// The character set that cmd writes in on Windows. This is UTF-8 on other systems, and for a code page that cannot be
/// decoded.
pub fn system_charset() -> Charset {
    platform::console_code_page().and_then(Charset::of_code_page).unwrap_or_default()
}

/// Passes the command in two variables, since one holds only 32,767 UTF-16 units and a character may take two.
fn with_text(shell: Launch, text: &str) -> Launch {
    let first = first_chars(text, 16_000);
    shell.with_variable("ONPUTER_COMMAND_1", first).with_variable("ONPUTER_COMMAND_2", &text[first.len()..])
}

fn cmd(shell: Launch, text: &str) -> Result<Launch, ProcessError> {
    if text.encode_utf16().count() > MAX_CMD_CHARS {
        return Err(ProcessError::CommandTooLong(MAX_CMD_CHARS));
    }
    if text.contains('\n') {
        return Err(ProcessError::MultilineCommand);
    }
    // With /s, cmd takes off the outer quotes and leaves the rest as it is.
    Ok(Launch { unquoted_argument: Some(format!("\"{text}\"")), ..shell.with_arguments(["/d", "/s", "/c"]) })
}

pub fn cmd_program(programs: &Programs) -> Option<Program> {
    user_environment::variable("ComSpec").and_then(Program::at).or_else(|| programs.find("cmd"))
}

/// The `bash.exe` on PATH is usually WSL's, which sees another file system.
fn git_bash(programs: &Programs) -> Option<Program> {
    let mut gits: Vec<_> = programs.find_all("git").iter().map(|git| git.path().to_owned()).collect();
    if let Some(folder) = user_environment::variable("ProgramFiles") {
        gits.push(PathBuf::from(folder).join(r"Git\cmd\git.exe"));
    }
    // git.exe is one folder below the installation's top (cmd), or two (mingw64\bin).
    let installations = gits.iter().flat_map(|git| git.ancestors().skip(2).take(2));
    installations.map(|top| top.join(r"bin\bash.exe")).find(|bash| bash.is_file()).and_then(Program::at)
}

/// Adds the variables that a command gets on top of the user's own.
fn with_command_variables(mut launch: Launch, shell_settings: ShellSettings) -> Launch {
    let mut removed = Vec::new();
    if shell_settings.has_terminal {
        // These describe the terminal that the server was started in.
        removed.extend(["COLUMNS", "LINES", "TERM_PROGRAM", "TMUX", "TMUX_PANE", "STY", "GPG_TTY"]);
        launch = launch.with_variable("TERM", "xterm-256color");
    } else {
        removed.extend(["GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "VISUAL"]);
        launch = without_prompts(launch, shell_settings);
    }
    if shell_settings.shell.is_windows_powershell() {
        // PowerShell 7 puts its own modules first in this variable, where they hide Windows PowerShell's. Without the
        // variable, Windows PowerShell makes its usual list.
        removed.push("PSModulePath");
    }
    if let Some(encoding) = python_encoding(shell_settings.charset) {
        launch = launch.with_variable("PYTHONIOENCODING", encoding);
    }
    Launch { inherited: Inherited::AllBut(removed), ..launch }
}

/// An editor or a password prompt may open a window, in which it would wait for a user who is not there.
fn without_prompts(mut launch: Launch, shell_settings: ShellSettings) -> Launch {
    // The settings that the command inherits keep their numbers. A sandboxed command inherits none.
    let mut count = if shell_settings.is_sandboxed { 0 } else { inherited_git_settings() };
    let mut git_settings = GIT_EDITORS.to_vec();
    if shell_settings.is_under_rule {
        // A chat can write the files of a bare repository, with a config that makes even `git status` run a program.
        git_settings.push(("safe.bareRepository", "explicit"));
        // Otherwise a batch file, such as npm's, would take a program that it starts from the working folder.
        launch = launch.with_variable("NoDefaultCurrentDirectoryInExePath", "1");
    }
    for (key, value) in git_settings {
        launch = launch
            .with_variable(&format!("GIT_CONFIG_KEY_{count}"), key)
            .with_variable(&format!("GIT_CONFIG_VALUE_{count}"), value);
        count += 1;
    }
    launch
        .with_variable("GIT_CONFIG_COUNT", count.to_string())
        .with_variable("EDITOR", NO_EDITOR)
        .with_variable("GIT_TERMINAL_PROMPT", "0")
        .with_variable("GCM_INTERACTIVE", "never")
        .with_variable(
            "SSH_ASKPASS_REQUIRE",
            user_environment::variable("SSH_ASKPASS_REQUIRE").unwrap_or("never".into()),
        )
        .with_variable("PAGER", "cat")
        .with_variable("PYTHONUNBUFFERED", "1")
}

/// How many settings the user's environment gives to Git.
fn inherited_git_settings() -> u32 {
    let count = user_environment::variable("GIT_CONFIG_COUNT").unwrap_or_default();
    count.to_string_lossy().parse::<u16>().map_or(0, u32::from)
}

/// On Windows, Python writes to a pipe in the system's code page, whatever the console's is. It is told to write what
/// the output is read as, and not to fail on a character that it cannot write.
fn python_encoding(charset: Charset) -> Option<String> {
    if charset == Charset::default() {
        return Some("utf-8:surrogateescape".to_owned());
    }
    Some(format!("cp{}:backslashreplace", charset.legacy_code_page()?))
}
