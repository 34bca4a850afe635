use super::{Language, Syntax};

pub static LANGUAGE: Language = Language {
    name: "swift",
    extensions: &["swift"],
    syntax: |_, _| Ok(&SYNTAX),
    sees: Some(|_, _| true),
    ..Language::PLAIN
};

static SYNTAX: Syntax = Syntax::new(tree_sitter_swift::LANGUAGE, &[include_str!("swift.scm")]);
