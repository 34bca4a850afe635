//! The variables that a command gets on top of the user's own.

use onputer_base::text::Charset;

use crate::{Inherited, Launch, Manner, user_environment};

/// No program has this name, so whatever wants an editor fails at once, and says the name.
pub const NO_EDITOR: &str = "onputer-no-editor";
/// These outrank the editors in the user's settings, and each passes on to the next that Git would try. `GIT_EDITOR`
/// would be simpler, but it would also outrank a command's own `-c core.editor=true`.
const GIT_EDITORS: [(&str, &str); 2] = [
    ("core.editor", "${VISUAL:-$EDITOR}"),
    ("sequence.editor", r#"edit() { eval "$(git var GIT_EDITOR)" '"$@"'; }; edit"#),
];

pub fn for_command(mut launch: Launch, manner: Manner) -> Launch {
    let mut removed = Vec::new();
    if manner.has_terminal {
        // These describe the terminal that the server was started in.
        removed.extend(["COLUMNS", "LINES", "TERM_PROGRAM", "TMUX", "TMUX_PANE", "STY", "GPG_TTY"]);
        launch = launch.with_variable("TERM", "xterm-256color");
    } else {
        removed.extend(["GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "VISUAL"]);
        launch = without_prompts(launch, manner);
    }
    if manner.shell.is_windows_powershell() {
        // PowerShell 7 puts its own modules first in this variable, where they hide Windows PowerShell's. Without the
        // variable, Windows PowerShell makes its usual list.
        removed.push("PSModulePath");
    }
    if let Some(encoding) = python_encoding(manner.charset) {
        launch = launch.with_variable("PYTHONIOENCODING", encoding);
    }
    Launch { inherited: Inherited::AllBut(removed), ..launch }
}

/// An editor or a password prompt may open a window, in which it would wait for a user who is not there.
fn without_prompts(mut launch: Launch, manner: Manner) -> Launch {
    // The settings that the command inherits keep their numbers. A sandboxed command inherits none.
    let mut count = if manner.is_sandboxed { 0 } else { inherited_git_settings() };
    for (key, value) in GIT_EDITORS {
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
