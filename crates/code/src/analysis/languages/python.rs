use onputer_workspace::{parents, split};

use super::{Language, Resolvers, Syntax};
use crate::analysis::facts::Import;
use crate::analysis::layout::{Layout, Target, joined};

pub static LANGUAGE: Language = Language {
    name: "python",
    extensions: &["py", "pyi"],
    syntax: |_, _| Ok(&SYNTAX),
    may_define,
    resolve,
    ..Language::PLAIN
};

static SYNTAX: Syntax = Syntax::new(tree_sitter_python::LANGUAGE, &[include_str!("python.scm")])
    .importing(read_imports)
    .exporting(|_, name| !name.starts_with('_'));

fn may_define(before: &str, after: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t', '\\', '\r', '\n']);
    ["def", "class", "type"].iter().any(|keyword| before.ends_with(keyword))
        || after.trim_start().starts_with(['=', ':', '\\'])
}

fn read_imports(statement: &str, _: &[&str]) -> Vec<Import> {
    let code = statement.lines().map(|line| line.split('#').next().unwrap_or_default()).collect::<Vec<_>>().join(" ");
    let code = code.replace(['(', ')', '\\', '\t'], " ").replace('*', " *").replace(".import ", ". import ");
    let names = |list: &str| {
        list.split(',').filter_map(|item| item.split_whitespace().next().map(Box::from)).collect::<Vec<Box<str>>>()
    };
    match code.strip_prefix("from").and_then(|rest| rest.split_once(" import ")) {
        Some((module, list)) => names(list)
            .into_iter()
            .map(|member| Import { member: Some(member), ..Import::new(module.replace(' ', "")) })
            .collect(),
        None => names(code.trim_start_matches("import")).into_iter().map(Import::new).collect(),
    }
}

fn resolve(Resolvers { layout, .. }: &Resolvers, from: &str, import: &Import) -> Vec<Target> {
    let name = import.specifier.trim_start_matches('.');
    let (dots, module) = (import.specifier.len() - name.len(), name.replace('.', "/"));
    let find_in = |root: &str, module: &str| {
        let path = joined(root, module)?;
        import
            .member
            .as_ref()
            .and_then(|member| find_module(layout, &joined(&path, member)?))
            .or_else(|| find_module(layout, &path))
    };
    if dots > 0 {
        return Vec::from_iter(
            parents(from).nth(dots - 1).and_then(|package| find_in(package, &module)).map(Target::resolved),
        );
    }
    // A package's own folder is not on the search path: `import json` there does not mean the json.py beside it.
    let is_package = |folder: &str| layout.find_in(folder, "__init__.py").is_some();
    let outermost = parents(from).filter(|folder| is_package(folder)).last();
    let mut roots = parents(outermost.unwrap_or(from)).flat_map(|folder| [folder.to_owned(), format!("{folder}/src")]);
    let (top, rest) = module.split_once('/').unwrap_or((&module, ""));
    let in_root = || if is_package("") && layout.root_name() == top { find_in("", rest) } else { None };
    if let Some(file) = roots.find_map(|root| find_in(&root, &module)).or_else(in_root) {
        return vec![Target::resolved(file)];
    }
    let elsewhere =
        layout.ending_in(&format!("{top}/__init__.py")).into_iter().map(|id| split(split(layout.path(id)).0).0);
    let elsewhere = elsewhere
        .filter(|root| ![*root].into_iter().chain(parents(root)).any(is_package))
        .filter_map(|root| find_in(root, &module));
    Vec::from_iter(layout.nearest(from, elsewhere).map(Target::heuristic))
}

fn find_module(layout: &Layout, path: &str) -> Option<usize> {
    ["/__init__.py", ".py", "/__init__.pyi", ".pyi"]
        .iter()
        .find_map(|ending| layout.find([path, ending].concat().trim_start_matches('/')))
}
