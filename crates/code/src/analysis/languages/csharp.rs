use super::{Language, Syntax, preprocessor};

pub static LANGUAGE: Language = Language {
    name: "csharp",
    extensions: &["cs"],
    syntax: |_, _| Ok(&SYNTAX),
    sees: Some(|_, _| true),
    ..Language::PLAIN
};

static SYNTAX: Syntax =
    Syntax::new(tree_sitter_c_sharp::LANGUAGE, &[include_str!("csharp.scm")]).masking(preprocessor::without_conditions);
