//! Rules, each of which allows one program whose arguments begin with given words, and the rule to propose for a command.
//!
//! The lists here only choose what is proposed and how the owner is warned. They allow nothing.

use std::path::{Path, PathBuf};

use onputer_base::locale::Phrase;
use onputer_process::CommandPart;
use serde::{Deserialize, Serialize};

/// Programs whose arguments are themselves code or a command. No rule is proposed for them, unless it names a module.
const INTERPRETERS: &str = "sh bash zsh dash fish ksh cmd powershell pwsh wsl python py pypy node deno ruby perl php lua \
    java rscript osascript cscript wscript mshta rundll awk gawk sed find xargs env sudo doas su ssh nohup nice timeout \
    watch busybox";
/// Programs whose first argument says what they do.
const WITH_SUBCOMMANDS: &str = "git gh npm npx pnpm yarn bun cargo go dotnet pip uv uvx poetry conda bundle composer \
    docker kubectl flutter dart swift ruff";
/// Subcommands that run the program or the script which the next word names.
const LAUNCHING_SUBCOMMANDS: &str = "run exec dlx compose";
/// Programs that run a project's own scripts, tests or plug-ins.
const PROJECT_RUNNERS: &str = "npm npx pnpm yarn bun cargo go dotnet pip uv uvx poetry conda bundle composer docker \
    flutter dart swift pytest tox nox mypy pylint make cmake ctest ninja just mvn gradle ant rake rspec jest vitest \
    mocha vite eslint prettier phpunit";
/// These run hooks, which tools such as husky and pre-commit keep in the project, or a command that a flag names.
const GIT_SUBCOMMANDS_THAT_RUN_CODE: &str = "commit merge pull push fetch clone checkout switch rebase am cherry-pick \
    revert bisect config submodule worktree difftool mergetool grep";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// Another file of the same name, as earlier on `PATH`, is not covered.
    pub program: PathBuf,
    /// The program's name as the owner saw it, and the first arguments.
    pub prefix: Vec<String>,
}

impl Rule {
    /// `None` unless the part begins with those words.
    pub fn of_prefix(prefix: &str, part: &CommandPart) -> Option<Self> {
        let prefix: Vec<_> = prefix.split_whitespace().map(str::to_owned).collect();
        let fits = !prefix.is_empty() && part.words.starts_with(&prefix);
        if fits { Some(Self { program: part.program.clone(), prefix }) } else { None }
    }

    /// `None` if every rule that would be of use lets the chat run whatever it likes.
    pub fn proposed_for(part: &CommandPart) -> Option<Self> {
        let name = program_name(&part.program);
        let word = |index: usize| part.words.get(index).map_or("", String::as_str);
        let length = if is_in(INTERPRETERS, &name) {
            if word(1) == "-m" && name.starts_with("py") { 3 } else { return None }
        } else if !is_in(WITH_SUBCOMMANDS, &name) {
            1
        } else if is_in(LAUNCHING_SUBCOMMANDS, word(1)) && is_name(word(2)) {
            3
        } else {
            2
        };
        let last = word(length - 1);
        if length > 1 && (!is_name(last) || is_in(INTERPRETERS, &program_name(Path::new(last)))) {
            return None;
        }
        Self::of_prefix(&part.words[..length].join(" "), part)
    }

    pub fn covers(&self, part: &CommandPart) -> bool {
        self.program == part.program && part.words[1..].starts_with(self.prefix.get(1..).unwrap_or_default())
    }

    pub fn text(&self) -> String {
        self.prefix.join(" ")
    }

    fn is_known_to_run_the_chats_code(&self, workspace: &Path) -> bool {
        let name = program_name(&self.program);
        let subcommand = self.prefix.get(1).filter(|word| is_name(word));
        self.program.starts_with(workspace)
            || is_in(INTERPRETERS, &name)
            || is_in(PROJECT_RUNNERS, &name)
            || (name == "git" && subcommand.is_none_or(|subcommand| is_in(GIT_SUBCOMMANDS_THAT_RUN_CODE, subcommand)))
    }
}

/// What the owner should know of these rules.
pub fn warning(rules: &[Rule], workspace: &Path) -> Phrase {
    let trusting = rules.iter().filter(|rule| rule.is_known_to_run_the_chats_code(workspace));
    match Vec::from_iter(trusting.map(Rule::text)).join(", ") {
        prefixes if prefixes.is_empty() => Phrase::new("warning-rule"),
        prefixes => Phrase::new("warning-rule-is-trust").with("prefixes", prefixes),
    }
}

/// In lower case, and without an extension or a version: `Python3.12.exe` gives `python`.
fn program_name(program: &Path) -> String {
    let name = program.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.split('.').next().unwrap_or_default().trim_end_matches(|character: char| character.is_ascii_digit()).to_owned()
}

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// Whether a word could be a subcommand, a script's name or a module's.
fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphabetic())
        && word.chars().all(|character| character.is_ascii_alphanumeric() || "-_:.".contains(character))
}
