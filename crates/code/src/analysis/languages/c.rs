//! C and C++.

use std::sync::LazyLock;

use onputer_base::text::words;
use onputer_workspace::split;
use regex::Regex;

use super::{Language, Resolvers, Syntax, preprocessor};
use crate::analysis::facts::Import;
use crate::analysis::layout::Target;

const COMMON: &str = include_str!("c.scm");

pub static C: Language = Language {
    name: "c",
    extensions: &["c", "h"],
    syntax: |path, text| Ok(if path.ends_with('h') && CPP_MARK.is_match(text) { &CPP_SYNTAX } else { &C_SYNTAX }),
    resolve,
    ..Language::PLAIN
};

pub static CPP: Language = Language {
    name: "cpp",
    extensions: &["cpp", "hpp", "cc", "cxx", "hh", "hxx"],
    syntax: |_, _| Ok(&CPP_SYNTAX),
    resolve,
    ..Language::PLAIN
};

/// The two languages share `.h`.
static CPP_MARK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m-u)^\s*(class|namespace|template|using)\b|\w::\w|^\s*public:").expect("the pattern is tested")
});

static C_SYNTAX: Syntax = syntax(tree_sitter_c::LANGUAGE, &[COMMON]);
static CPP_SYNTAX: Syntax = syntax(tree_sitter_cpp::LANGUAGE, &[COMMON, include_str!("cpp.scm")]);

const fn syntax(grammar: tree_sitter_language::LanguageFn, queries: &'static [&'static str]) -> Syntax {
    Syntax::new(grammar, queries)
        .unwrapping(&[
            ("function_declarator", "declarator"),
            ("pointer_declarator", "declarator"),
            ("array_declarator", "declarator"),
            ("init_declarator", "declarator"),
            ("parenthesized_declarator", ""),
            ("reference_declarator", ""),
            ("qualified_identifier", "name"),
            ("template_function", "name"),
            ("template_method", "name"),
            ("template_type", "name"),
        ])
        .masking(preprocessor::without_macros)
        .importing(|name, _| vec![Import::new(name.trim_matches('"'))])
        .exporting(|header, _| words(header).all(|(_, word)| word != "static"))
}

/// Only the build knows the include path, so any match but the one beside the file is a guess.
fn resolve(Resolvers { layout, .. }: &Resolvers, from: &str, import: &Import) -> Vec<Target> {
    let name = import.specifier.trim_matches(['<', '>']).replace('\\', "/");
    let is_system = import.specifier.starts_with('<');
    if !is_system && let Some(beside) = layout.find_in(split(from).0, &name) {
        return vec![Target::resolved(beside)];
    }
    let is_likely = |id: &usize| {
        !is_system
            || name.contains('/')
            || layout.path(*id) == name
            || layout.path(*id).ends_with(&format!("include/{name}"))
    };
    Vec::from_iter(layout.nearest(from, layout.ending_in(&name).into_iter().filter(is_likely)).map(Target::heuristic))
}
