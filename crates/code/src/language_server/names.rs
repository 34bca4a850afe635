//! What a symbol may be renamed to. The servers for Python and TypeScript write whatever they are given.

use onputer_base::text::is_word;

use super::Family;

const PYTHON_KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";
const JAVASCRIPT_KEYWORDS: &str = "break case catch class const continue debugger default delete do else enum export \
    extends false finally for function if import in instanceof new null return super switch this throw true try typeof \
    var void while with";

impl Family {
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
