use onputer_workspace::split;

use super::{Language, Resolvers, Syntax};
use crate::analysis::facts::Import;
use crate::analysis::layout::Target;

pub static LANGUAGE: Language = Language {
    name: "java",
    extensions: &["java"],
    syntax: |_, _| Ok(&SYNTAX),
    resolve,
    sees: Some(|user, owner| package(user) == package(owner)),
    ..Language::PLAIN
};

static SYNTAX: Syntax =
    Syntax::new(tree_sitter_java::LANGUAGE, &[include_str!("java.scm")]).importing(|statement, _| {
        let words =
            statement.trim_end_matches(';').split_whitespace().filter(|word| !matches!(*word, "import" | "static"));
        vec![Import::new(words.collect::<String>())]
    });

/// `src/main/java/a/b` and `src/test/java/a/b` are one package.
fn package(path: &str) -> &str {
    split(path.split_once("/java/").map_or(path, |(_, rest)| rest)).0
}

fn resolve(Resolvers { layout, .. }: &Resolvers, from: &str, import: &Import) -> Vec<Target> {
    let path = import.specifier.replace('.', "/");
    // The last names may be nested classes or static members.
    let classes = std::iter::successors(Some(path.as_str()), |path| Some(path.rsplit_once('/')?.0))
        .filter(|class| class.contains('/'));
    if let Some(found) = classes.map(|class| layout.ending_in(&format!("{class}.java"))).find(|found| !found.is_empty())
    {
        let link = if found.len() == 1 { Target::resolved } else { Target::heuristic };
        return Vec::from_iter(layout.nearest(from, found).map(link));
    }
    // A wildcard makes a package's classes visible, whether or not they are used.
    let folders = path.strip_suffix("/*").into_iter().flat_map(|package| layout.folders_ending_in(package));
    folders
        .flat_map(|folder| layout.children(folder))
        .filter(|id| layout.path(*id).ends_with(".java"))
        .map(Target::heuristic)
        .collect()
}
