//! Which programs could serve a language. None is ever downloaded.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use onputer_process::{Launch, Program, Programs};
use serde::{Deserialize, Serialize};

use super::dialect::Dialect;
use super::{Family, ServerError};

/// What the config says of one language: a program and its arguments, or nothing, which turns it off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Choice(pub Vec<String>);

#[derive(Clone, Debug, PartialEq)]
pub struct ServerCommand {
    /// The program's name, as messages show it.
    pub name: String,
    program: Program,
    arguments: Vec<String>,
}

/// The commands are tried in this order, so the best come first.
fn usual_commands(family: Family) -> &'static [&'static [&'static str]] {
    match family {
        Family::TypeScript => &[&["tsc", "--lsp", "--stdio"]],
        Family::Python => {
            &[&["ty", "server"], &["pyright-langserver", "--stdio"], &["basedpyright-langserver", "--stdio"]]
        }
        Family::Rust => &[&["rust-analyzer"]],
        Family::Go => &[&["gopls"]],
        Family::Cpp => &[&["clangd"]],
    }
}

fn how_to_install(family: Family) -> &'static str {
    match family {
        Family::TypeScript => "npm install -g typescript@7",
        Family::Python => "pip install ty",
        Family::Rust => "rustup component add rust-analyzer",
        Family::Go => "go install golang.org/x/tools/gopls@latest",
        Family::Cpp if cfg!(windows) => "winget install LLVM.clangd",
        Family::Cpp if cfg!(target_os = "macos") => "xcode-select --install",
        Family::Cpp => "apt install clangd",
    }
}

/// On Windows, npm puts only a batch file on `PATH`. This is the script that it would run, from the same folder.
fn npm_script(name: &str) -> Option<&'static str> {
    match name {
        "tsc" => Some("node_modules/typescript/bin/tsc"),
        "pyright-langserver" => Some("node_modules/pyright/langserver.index.js"),
        "basedpyright-langserver" => Some("node_modules/basedpyright/langserver.index.js"),
        _ => None,
    }
}

fn flag_name(flag: &str) -> &str {
    flag.split_once('=').map_or(flag, |(name, _)| name).trim_start_matches('-')
}

impl ServerCommand {
    pub(super) fn launch(&self, root: &Path) -> Launch {
        Launch::new(self.program.clone(), root).with_arguments(&self.arguments)
    }

    /// Adds each flag that the config has not given a value of its own, after one dash or two.
    fn with_flags(&self, flags: &[&str]) -> Self {
        let mut command = self.clone();
        for flag in flags {
            if !self.arguments.iter().any(|given| flag_name(given) == flag_name(flag)) {
                command.arguments.push((*flag).to_owned());
            }
        }
        command
    }

    pub(super) fn dialect(&self) -> Dialect {
        Dialect::of(&self.name)
    }

    pub(super) fn does_not_start(&self, cause: &str) -> String {
        format!("{} does not start ({cause})", self.name)
    }

    pub fn line(&self) -> String {
        let mut words = vec![self.program.path().display().to_string()];
        words.extend(self.arguments.iter().cloned());
        words.join(" ")
    }
}

/// A finder searches anew each time, so a server that has just been installed is found.
#[derive(Clone)]
pub struct Finder {
    pub programs: Programs,
    pub choices: BTreeMap<Family, Choice>,
}

impl Finder {
    /// Gives the commands to try in turn, since one on `PATH` may be too old, or a stand-in for one that is not
    /// installed.
    pub fn commands(&self, family: Family) -> Vec<ServerCommand> {
        let found = match self.choices.get(&family) {
            Some(Choice(words)) => self.resolve(words),
            None => usual_commands(family).iter().flat_map(|words| self.resolve(words)).collect(),
        };
        let mut commands = Vec::new();
        for command in found {
            commands.extend(command.dialect().flags_against_limits().iter().map(|flags| command.with_flags(flags)));
        }
        commands.dedup();
        commands
    }

    fn resolve(&self, words: &[impl AsRef<str>]) -> Vec<ServerCommand> {
        let Some((given, arguments)) = words.split_first() else { return Vec::new() };
        let given = given.as_ref();
        let name = Path::new(given).file_stem().unwrap_or_default().to_string_lossy();
        let command = |program: Program| ServerCommand {
            name: name.to_string(),
            program,
            arguments: arguments.iter().map(|word| word.as_ref().to_owned()).collect(),
        };
        let mut commands = Vec::new();
        match Program::at(given) {
            Some(program) if program.path().is_file() => commands.push(command(program)),
            Some(_) => {}
            None => {
                let bare = given.strip_suffix(".exe").unwrap_or(given);
                commands.extend(self.programs.find_all(bare).into_iter().map(command));
            }
        }
        if let Some(script) = npm_script(given) {
            for script in env::split_paths(&self.programs.search_path()).map(|folder| folder.join(script)) {
                if script.is_file()
                    && let Some(node) = self.programs.find("node")
                {
                    let mut through_node = command(node);
                    through_node.arguments.insert(0, script.display().to_string());
                    commands.push(through_node);
                }
            }
        }
        commands
    }

    /// Tells the owner why a language has no server. `failure` says why a command that was found does not run.
    pub(super) fn explain_missing_server(&self, family: Family, failure: Option<&str>) -> String {
        let install = how_to_install(family);
        match (self.choices.get(&family), failure) {
            (Some(Choice(words)), _) if words.is_empty() => format!("languageServers.{family} is off in the config"),
            (Some(_), Some(failure)) => format!("{failure}; see languageServers.{family} in the config"),
            (Some(_), None) => format!("the program of languageServers.{family} in the config is not there"),
            (None, Some(failure)) => format!("{failure}; `{install}` installs one"),
            (None, None) => format!("none is on PATH; `{install}` installs one"),
        }
    }

    pub fn missing_server_error(&self, family: Family, failure: Option<&str>) -> ServerError {
        let reason = self.explain_missing_server(family, failure);
        ServerError::NoServer(format!("no language server for {}: {reason}", family.title()))
    }
}
