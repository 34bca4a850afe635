//! The languages that one server handles together, and which files concern it.

use onputer_base::text::is_word;
use onputer_workspace::stem_and_extension;
use serde::{Deserialize, Serialize};

const PYTHON_KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";
const JAVASCRIPT_KEYWORDS: &str = "break case catch class const continue debugger default delete do else enum export \
    extends false finally for function if import in instanceof new null return super switch this throw true try typeof \
    var void while with";

/// A family's name in lower case is its key in the config.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Family {
    TypeScript,
    Python,
    Rust,
    Go,
    Cpp,
}

pub(super) const COMPILATION_DATABASE: &str = "compile_commands.json";

impl Family {
    pub const ALL: [Self; 5] = [Self::TypeScript, Self::Python, Self::Rust, Self::Go, Self::Cpp];

    pub fn of(path: &str) -> Option<Self> {
        language_of(path).map(|(family, _)| family)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::TypeScript => "TypeScript and JavaScript",
            Self::Python => "Python",
            Self::Rust => "Rust",
            Self::Go => "Go",
            Self::Cpp => "C and C++",
        }
    }

    /// Whether a file or folder of this name says how the project is built, or what is installed in it. Servers read
    /// such things late or only once. `Cargo.lock` is not among them, since the server itself writes it.
    pub(super) fn is_set_up_by(self, name: &str) -> bool {
        let names: &[&str] = match self {
            Self::TypeScript if name.starts_with("tsconfig") && stem_and_extension(name).1 == "json" => return true,
            Self::TypeScript => {
                &["jsconfig.json", "package.json", "node_modules", ".package-lock.json", ".modules.yaml"]
            }
            Self::Python => &["pyproject.toml", "ty.toml", "pyrightconfig.json", "pyvenv.cfg", "site-packages"],
            Self::Rust => &["Cargo.toml", "build.rs", "rust-toolchain.toml", "rust-project.json", "rust-analyzer.toml"],
            Self::Go => &["go.mod", "go.work"],
            Self::Cpp => &[COMPILATION_DATABASE, "compile_flags.txt", ".clangd"],
        };
        names.contains(&name)
    }

    /// Whether a file that is not source code may decide what counts as a problem. TypeScript can import any JSON.
    pub fn may_depend_on(self, name: &str) -> bool {
        self.is_set_up_by(name) || (self == Self::TypeScript && stem_and_extension(name).1 == "json")
    }

    /// Whether a symbol may be renamed to this. The servers for Python and TypeScript write whatever they are given.
    pub fn is_a_name(self, text: &str) -> bool {
        let bare = match self {
            Self::Rust => text.strip_prefix("r#"),
            Self::TypeScript => text.strip_prefix('#'),
            Self::Python | Self::Go | Self::Cpp => None,
        };
        let bare = bare.unwrap_or(text);
        let is_allowed = |character| is_word(character) && (character != '$' || self == Self::TypeScript);
        !bare.is_empty() && bare.chars().all(is_allowed) && !bare.starts_with(char::is_numeric)
    }

    /// In JavaScript a member may have any name, as `delete` and `catch` show.
    pub(super) fn reserves(self, name: &str, is_a_member: bool) -> bool {
        let keywords = match self {
            Self::Python => PYTHON_KEYWORDS,
            Self::TypeScript if !is_a_member => JAVASCRIPT_KEYWORDS,
            _ => "",
        };
        keywords.split_whitespace().any(|keyword| keyword == name)
    }
}

/// The protocol's name for the language of a file.
pub(super) fn language_id(path: &str) -> Option<&'static str> {
    language_of(path).map(|(_, id)| id)
}

fn language_of(path: &str) -> Option<(Family, &'static str)> {
    Some(match stem_and_extension(path).1 {
        "ts" | "mts" | "cts" => (Family::TypeScript, "typescript"),
        "tsx" => (Family::TypeScript, "typescriptreact"),
        "js" | "mjs" | "cjs" => (Family::TypeScript, "javascript"),
        "jsx" => (Family::TypeScript, "javascriptreact"),
        "py" | "pyi" | "pyw" => (Family::Python, "python"),
        "rs" => (Family::Rust, "rust"),
        "go" => (Family::Go, "go"),
        "c" => (Family::Cpp, "c"),
        "h" | "cpp" | "hpp" | "cc" | "cxx" | "hh" | "hxx" | "inl" | "ipp" | "tpp" => (Family::Cpp, "cpp"),
        _ => return None,
    })
}
