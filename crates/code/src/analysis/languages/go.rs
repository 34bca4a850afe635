use onputer_workspace::split;

use super::{Language, Resolvers, Syntax};
use crate::analysis::facts::Import;
use crate::analysis::layout::{Layout, Target, joined};

pub static LANGUAGE: Language = Language {
    name: "go",
    extensions: &["go"],
    syntax: |_, _| Ok(&SYNTAX),
    resolve,
    sees: Some(|user, owner| split(user).0 == split(owner).0),
    ..Language::PLAIN
};

static SYNTAX: Syntax = Syntax::new(tree_sitter_go::LANGUAGE, &[include_str!("go.scm")])
    .unwrapping(&[("pointer_type", ""), ("parenthesized_type", ""), ("generic_type", "type")])
    .importing(|literal, _| vec![Import::new(literal.trim_matches(['"', '`']))])
    .exporting(|_, name| name.starts_with(char::is_uppercase));

pub struct Module {
    name: String,
    folder: String,
}

fn modules(layout: &Layout) -> Vec<Module> {
    let module = |id| {
        let text = layout.read(id)?;
        let name = text.lines().find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next())?;
        Some(Module { name: name.trim_matches('"').to_owned(), folder: split(layout.path(id)).0.to_owned() })
    };
    layout.named("go.mod").filter_map(module).collect()
}

/// An import is of a whole package.
fn resolve(resolvers: &Resolvers, _: &str, import: &Import) -> Vec<Target> {
    let layout = &resolvers.layout;
    let within = |module: &Module| {
        let rest =
            import.specifier.strip_prefix(&module.name).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
        Some((rest.len(), joined(&module.folder, rest)?))
    };
    let folder = resolvers.go_modules.get_or_init(|| modules(layout)).iter().filter_map(within).min();
    let files = folder.map(|(_, folder)| layout.children(&folder)).unwrap_or_default().into_iter();
    files
        .filter(|id| layout.path(*id).ends_with(".go") && !layout.path(*id).ends_with("_test.go"))
        .map(Target::resolved)
        .collect()
}
