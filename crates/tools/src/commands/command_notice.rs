//! Telling the model why a command went wrong, where its output alone would not, and what to try.

use std::collections::BTreeMap;
use std::path::Path;

use onputer_base::process_status::{ProcessState, ProcessStatus};
use onputer_process::network::{Host, RefusalCause};
use onputer_process::{NO_EDITOR, Shell, ShellSettings};

use super::refused_hosts;

const WANTED_A_TERMINAL: [&str; 11] = [
    "could not read Username",
    "could not read Password",
    "/dev/tty",
    "not a tty",
    "not a TTY",
    "not a terminal",
    "not to a terminal",
    "a terminal is required",
    "EOFError: EOF when reading",
    "\nEOFError\n",
    "NonInteractive mode",
];
/// vim says this, and then waits all the same. Nothing but its own settings could make it give up.
const WAITS_WITHOUT_A_TERMINAL: &str = "Vim: Warning: Input is not from a terminal";
/// What dash says of bash's own syntax.
const WANTED_BASH: [&str; 5] =
    [": source: not found", ": [[: not found", ": Bad substitution", "-o pipefail\n", "Syntax error: \"(\" unexpected"];
/// What programs say when the sandbox stops them, and seldom otherwise. A pipe may hide their exit code.
const MET_THE_SANDBOX: [&str; 12] = [
    "Read-only file system",
    "EROFS",
    "Network is unreachable",
    "ENETUNREACH",
    "Could not resolve host",
    "failure in name resolution",
    "EAI_AGAIN",
    "ENOTCACHED",
    "bwrap: ",
    "sandbox-exec: ",
    "cannot be started in the sandbox",
    "Device or resource busy",
];
/// These signs have other causes too, so they count only if the command did not succeed.
const MAY_HAVE_MET_THE_SANDBOX: [&str; 19] = [
    "--offline",
    ".env: not found",
    "identity unknown",
    "ermission denied",
    "EACCES",
    "peration not permitted",
    "EPERM",
    "EBUSY",
    "onnection refused",
    "ECONNREFUSED",
    "connect to",
    "ENOTFOUND",
    "lookup address",
    "Function not implemented",
    "No such process",
    " is denied",
    "액세스가 거부",
    "UnauthorizedAccess",
    "WinError 10013",
];
/// What Chromium says when it can make neither a profile in the home folder nor a sandbox of its own.
const STOPPED_CHROMIUM: [&str; 6] = [
    "user data directory",
    "--database is required",
    "ProcessSingleton",
    "No usable sandbox",
    "Failed to move to new namespace",
    "SUID sandbox helper",
];
/// What gzip, bzip2 and xz say of a file that has more than one name.
const REFUSED_A_LINKED_FILE: [&str; 2] = [" other link", "more than one hard link"];
const FOUND_NOTHING: [&str; 5] = ["No such file", "ENOENT", "nonexistent", "can't cd", "not found"];
const STARTS_OF_OUTSIDE_PATHS: [&str; 7] = [" /", "'/", "\"/", "‘/", "~/", "../", ": .."];
const NOT_FOUND_CODES: [i64; 2] = [127, 9009];
const WAYS_TO_WRITE_A_FILE: [&str; 5] = ["set-content", "add-content", "out-file", " > ", " >> "];

/// What is known of a command when a result is built.
pub struct CommandFacts<'a> {
    pub command: &'a str,
    pub cwd: &'a str,
    pub shell_settings: ShellSettings,
    pub status: &'a ProcessStatus,
    /// The last of its output.
    pub end: &'a str,
    pub refused_hosts: &'a BTreeMap<Host, RefusalCause>,
    /// The result shows bytes that could not be decoded.
    pub is_garbled: bool,
    pub looks_like_utf16: bool,
    /// The hidden file for which it was ended.
    pub uncovered_file: Option<&'a Path>,
}

impl CommandFacts<'_> {
    pub fn notice(&self) -> Option<String> {
        if let Some(file) = self.uncovered_file {
            return Some(format!(
                "It was ended because {} was replaced from outside, as when the user saves it, and the sandbox could no \
                 longer hide it. Run it again.",
                file.strip_prefix(self.cwd).unwrap_or(file).display()
            ));
        }
        let mut sentences = Vec::new();
        if self.looks_like_utf16 {
            sentences.push("Some output seems to be UTF-16; pass run_command `encoding`: \"utf-16le\".".to_owned());
        } else if self.is_garbled {
            let charset = self.shell_settings.charset;
            let other = if charset.legacy_code_page().is_some() { "utf-8" } else { "cp949" };
            sentences.push(format!(
                "Some output is not valid {charset}; if it is text, pass run_command its `encoding`, such as \
                 \"{other}\"."
            ));
        }
        sentences.extend(refused_hosts::notice(self.refused_hosts));
        if self.status.state.is_finished() {
            let findings =
                [self.cause_of_failure(), self.side_effect(), self.hidden_repository(), self.sandbox_as_cause()];
            for sentence in findings.into_iter().flatten() {
                sentences.push(sentence.to_owned());
            }
        } else if !self.shell_settings.has_terminal && self.says_any(&[WAITS_WITHOUT_A_TERMINAL]) {
            sentences.push("It waits for a terminal that it does not have; stop it, and use `tty`.".to_owned());
        }
        if sentences.is_empty() { None } else { Some(sentences.join(" ")) }
    }

    fn cause_of_failure(&self) -> Option<&'static str> {
        let shell = self.shell_settings.shell.resolved();
        // A script goes on after some of these, and may then exit with 0.
        if shell == Shell::Sh && self.says_any(&WANTED_BASH) {
            return Some("sh is plain POSIX; for this syntax pass `shell`: \"bash\".");
        }
        if self.status.state != ProcessState::Failed {
            return None;
        }
        if self.says_any(&REFUSED_A_LINKED_FILE) {
            return Some(
                "The other link may be onputer's, which holds a large file for undo until it is copied; if so, -f is safe.",
            );
        }
        if self.says_any(&[NO_EDITOR, "${VISUAL:-$EDITOR}"]) {
            return Some(
                "It wanted an editor, and has no terminal; pass the text in flags (-m, --no-edit), set \
                 GIT_EDITOR=true, or use `tty`.",
            );
        }
        if !self.shell_settings.has_terminal && self.says_any(&WANTED_A_TERMINAL) {
            return Some("It seems to want a terminal; pass the answers in flags or `stdin`, or use `tty`.");
        }
        if shell == Shell::Powershell && self.says_any(&["'&&'", "'||'"]) {
            return Some("Windows PowerShell 5.1 has no && or ||; write `a; if ($?) { b }`, or pass `shell`: \"cmd\".");
        }
        let has_not_found_code = self.status.exit_code.is_some_and(|code| NOT_FOUND_CODES.contains(&code));
        if !has_not_found_code && !self.says_any(&["CommandNotFoundException", "is not recognized as"]) {
            return None;
        }
        Some(if self.shell_settings.is_sandboxed {
            "A program was not found. The sandbox has only the system, PATH and the usual toolchains; `unconfined`: \
             true asks the user."
        } else if cfg!(windows) {
            "A program was not found. PATH is the one that onputer started with, and no profile is read; give its full \
             path."
        } else {
            "A program was not found. No login profile is read; if one puts it on PATH, run `$SHELL -lc '...'`."
        })
    }

    fn hidden_repository(&self) -> Option<&'static str> {
        if !self.shell_settings.lacks_something_new || !self.command.contains("git") {
            return None;
        }
        Some(
            "A .git that appeared while another sandboxed command runs looks empty until that one ends, so Git may \
             have answered for the repository around it; use git_changes or git_history.",
        )
    }

    fn sandbox_as_cause(&self) -> Option<&'static str> {
        if !self.shell_settings.is_sandboxed {
            return None;
        }
        let has_git_failed =
            self.command.contains("git") && (self.status.state == ProcessState::Failed || self.says_any(&["fatal: "]));
        if self.says_any(&["not a git repository"]) {
            return Some(
                "The sandbox hides a repository whose data is outside the workspace, as for a linked worktree or a \
                 folder inside a repository; use git_changes or git_history, or `unconfined`: true.",
            );
        }
        if self.shell_settings.lacks_history && (has_git_failed || self.says_any(&["bad object"])) {
            return Some(
                "The sandbox hides Git's objects, because the repository's history holds a private file or could not be \
                 searched for one; nothing is damaged. Use git_changes or git_history, or `unconfined`: true. The user \
                 can add the .git to `sandbox.read`.",
            );
        }
        if self.changes_the_stash() {
            return Some(
                "The sandbox keeps the workspace's .git read-only, and there git stash may fail without a word; repeat \
                 with `unconfined`: true, which asks the user.",
            );
        }
        if self.status.state != ProcessState::Completed && self.says_any(&STOPPED_CHROMIUM) {
            return Some(
                "In the sandbox, Chromium needs --no-sandbox, --user-data-dir=/tmp/profile and XDG_CONFIG_HOME=/tmp; or \
                 repeat with `unconfined`: true, which asks the user.",
            );
        }
        if self.says_any(&["unsupported file type", "cannot hash"]) {
            return Some(
                "The sandbox hides a tracked private file, which Git takes for changed; use git_changes, or \
                 `unconfined`: true.",
            );
        }
        if self.refused_hosts.is_empty() && self.seems_to_have_met_the_sandbox() {
            return Some(if cfg!(windows) {
                "The sandbox may be the cause: it has no network, hides private files and all outside the workspace, \
                 and keeps .git read-only. If this is needed, repeat with `unconfined`: true, which asks the user."
            } else {
                "The sandbox may be the cause: it reaches only `hosts`, by an HTTP proxy, hides private files and all \
                 outside the workspace, and keeps .git read-only. If this is needed, repeat with `unconfined`: true, which asks the user."
            });
        }
        None
    }

    fn changes_the_stash(&self) -> bool {
        self.command.split([';', '&', '|', '\n', '(', ')']).any(|part| {
            let from_git = part.split_whitespace().skip_while(|word| *word != "git");
            let mut from_stash = from_git.skip_while(|word| *word != "stash");
            from_stash.next().is_some() && !matches!(from_stash.next(), Some("list" | "show"))
        })
    }

    fn seems_to_have_met_the_sandbox(&self) -> bool {
        let misses_something_outside = |line: &str| {
            let has_any = |signs: &[&str]| signs.iter().any(|sign| line.contains(sign));
            has_any(&FOUND_NOTHING) && has_any(&STARTS_OF_OUTSIDE_PATHS) && !line.contains(self.cwd)
        };
        self.says_any(&MET_THE_SANDBOX)
            || (self.status.state != ProcessState::Completed
                && (self.says_any(&MAY_HAVE_MET_THE_SANDBOX) || self.end.lines().any(misses_something_outside)))
    }

    fn side_effect(&self) -> Option<&'static str> {
        let command = self.command.to_lowercase();
        let command = command.replace("> $null", "");
        let writes_a_file = WAYS_TO_WRITE_A_FILE.iter().any(|way| command.contains(way));
        let is_told_how = command.contains("-encoding") || self.shell_settings.charset.legacy_code_page().is_some();
        if self.shell_settings.shell.is_windows_powershell() && writes_a_file && !is_told_how {
            return Some(
                "Windows PowerShell read files as UTF-8, which ruins CP949, and wrote them with a BOM; edit_file keeps \
                 both as they are.",
            );
        }
        None
    }

    fn says_any(&self, signs: &[&str]) -> bool {
        signs.iter().any(|sign| self.end.contains(sign))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Windows PowerShell runs nowhere but on Windows, so its notices are checked here.
    fn notice_in_windows_powershell(command: &str, state: ProcessState, end: &str) -> String {
        let (shell_settings, status) = (ShellSettings::new(Shell::Powershell, None, false), &ProcessStatus::of(state));
        let refused_hosts = &BTreeMap::new();
        CommandFacts {
            command,
            cwd: "",
            shell_settings,
            status,
            end,
            refused_hosts,
            is_garbled: false,
            looks_like_utf16: false,
            uncovered_file: None,
        }
        .notice()
        .unwrap_or_default()
    }

    #[test]
    fn what_windows_powershell_cannot_do_is_named() {
        let refusal = "'&&' 토큰은 이 버전에서 올바른 문 구분 기호가 아닙니다.";
        assert!(notice_in_windows_powershell("a && b", ProcessState::Failed, refusal).contains("if ($?)"));
        assert!(notice_in_windows_powershell("'a' | Set-Content b", ProcessState::Completed, "").contains("BOM"));
        assert!(notice_in_windows_powershell("echo a > b", ProcessState::Completed, "").contains("BOM"));
        assert_eq!(notice_in_windows_powershell("npm ci > $null", ProcessState::Completed, ""), "");
        assert_eq!(
            notice_in_windows_powershell("'a' | Set-Content -Encoding ascii b", ProcessState::Completed, ""),
            ""
        );
    }
}
