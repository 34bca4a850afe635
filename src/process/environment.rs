//! The variables that a command gets on top of the user's own.

use std::env;

use super::{Inherited, Launch, Manner};
use crate::text::Charset;

/// No program has this name, so whatever wants an editor fails at once, and says the name.
pub const NO_EDITOR: &str = "onputer-no-editor";

pub fn for_command(mut launch: Launch, manner: Manner) -> Launch {
    let mut removed = Vec::new();
    if manner.has_terminal {
        // These describe the terminal that the server was started in.
        removed.extend(["COLUMNS", "LINES", "TERM_PROGRAM", "TMUX", "TMUX_PANE", "STY", "GPG_TTY"]);
        launch = launch.with_variable("TERM", "xterm-256color");
    } else {
        removed.extend(["GIT_EDITOR", "VISUAL"]);
        launch = without_prompts(launch);
    }
    if manner.shell.is_windows_powershell() {
        // PowerShell 7 puts its own modules first, which hide Windows PowerShell's. Without it, the usual list is made.
        removed.push("PSModulePath");
    }
    if let Some(encoding) = python_encoding(manner.charset) {
        launch = launch.with_variable("PYTHONIOENCODING", encoding);
    }
    Launch { inherited: Inherited::AllBut(removed), ..launch }
}

/// An editor or a password prompt may open a window, in which it would wait for a user who is not there.
fn without_prompts(launch: Launch) -> Launch {
    let git_settings = env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse::<u16>().ok()).unwrap_or(0);
    launch
        .with_variable("EDITOR", NO_EDITOR)
        // This outranks the user's core.editor. GIT_EDITOR would also outrank the command's own `-c core.editor=true`.
        .with_variable(&format!("GIT_CONFIG_KEY_{git_settings}"), "core.editor")
        .with_variable(&format!("GIT_CONFIG_VALUE_{git_settings}"), "${VISUAL:-$EDITOR}")
        .with_variable("GIT_CONFIG_COUNT", (u32::from(git_settings) + 1).to_string())
        .with_variable("GIT_TERMINAL_PROMPT", "0")
        .with_variable("GCM_INTERACTIVE", "never")
        .with_variable("SSH_ASKPASS_REQUIRE", env::var_os("SSH_ASKPASS_REQUIRE").unwrap_or("never".into()))
        .with_variable("PAGER", "cat")
        .with_variable("PYTHONUNBUFFERED", "1")
}

/// On Windows, Python writes to a pipe in the system's code page, whatever the console's is. It is told to write what
/// the output is read as, and not to fail on a character that it cannot write.
fn python_encoding(charset: Charset) -> Option<String> {
    if charset == Charset::default() {
        return Some("utf-8:surrogateescape".to_owned());
    }
    Some(format!("cp{}:backslashreplace", charset.legacy_code_page()?))
}
