//! Where servers differ. The protocol has no way to say "I am ready", and some answer before they are, with a part of
//! the truth and no error.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// The server holds a question until it can answer it, or reports its work as progress, as `tsc` and `ty` do.
    #[default]
    Plain,
    /// gopls is plain once it has been told that diagnostics will be asked for.
    Gopls,
    /// Pyright is ready once it has logged how many source files there are. It lists new ones only after a delay. Its
    /// progress is that of checking open files, which no answer waits for.
    Pyright,
    /// rust-analyzer says when it is ready in a notification of its own. Most errors come from `cargo check`.
    RustAnalyzer,
    /// clangd knows a file once it has published its diagnostics. It does not notice a change to a closed one.
    Clangd,
}

/// What a server has to be told of a project at its start.
#[derive(Default)]
pub struct ProjectLayout {
    /// With no flags of the project's, clangd takes a `.h` for Objective-C++, whose functions are not those of C.
    pub is_plain_c: bool,
    /// These paths are relative to the root. By itself, rust-analyzer looks only one folder down.
    pub cargo_manifests: Vec<String>,
}

/// rust-analyzer's progress tokens for `cargo check` start with this.
pub const CARGO_CHECK_TOKEN: &str = "rust-analyzer/flycheck";

impl Dialect {
    pub fn of(program_name: &str) -> Self {
        if program_name.contains("gopls") {
            Self::Gopls
        } else if program_name.contains("pyright") {
            Self::Pyright
        } else if program_name.contains("rust-analyzer") {
            Self::RustAnalyzer
        } else if program_name.contains("clangd") {
            Self::Clangd
        } else {
            Self::Plain
        }
    }

    /// The flags that lift a server's limits, as sets to try in turn. Left alone, clangd gives the first 1,000
    /// references as if they were all, and renames in at most 50 files. It ends at a flag that it does not know, and
    /// one that lacks the second flag at least says when it refuses a rename.
    pub fn flags_against_limits(self) -> &'static [&'static [&'static str]] {
        match self {
            Self::Clangd => &[&["--limit-references=0", "--rename-file-limit=0"], &["--limit-references=0"]],
            Self::Plain | Self::Gopls | Self::Pyright | Self::RustAnalyzer => &[&[]],
        }
    }

    pub fn initialization_options(self, layout: &ProjectLayout) -> Value {
        match self {
            // `cargo check` is run when it is wanted, since it locks the build folder against the user's own commands.
            Self::RustAnalyzer => json!({
                "linkedProjects": layout.cargo_manifests,
                "checkOnSave": false,
                "cachePriming": {"enable": false},
            }),
            Self::Gopls => json!({"pullDiagnostics": true}),
            Self::Clangd if layout.is_plain_c => json!({"fallbackFlags": ["-xc"]}),
            Self::Plain | Self::Pyright | Self::Clangd => json!({}),
        }
    }
}

/// The answer to a server that asks for a section of its settings. `options` are those that it was started with.
pub fn settings(section: &str, options: &Value) -> Value {
    match section {
        "rust-analyzer" => options.clone(),
        // `tsc` would otherwise download type packages.
        "js/ts" | "typescript" | "javascript" => json!({
            "disableAutomaticTypeAcquisition": true,
            "tsserver": {"automaticTypeAcquisition": {"enabled": false}},
        }),
        _ => Value::Null,
    }
}

/// Whether a line of pyright's log says that it has listed the project's files.
pub fn ends_pyrights_listing(line: &str) -> bool {
    line.starts_with("No source files found") || (line.starts_with("Found ") && line.contains(" source file"))
}
