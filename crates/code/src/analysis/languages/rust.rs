use onputer_workspace::{parents, split};
use serde::Deserialize;

use super::{Language, Resolvers, Syntax};
use crate::analysis::facts::Import;
use crate::analysis::layout::{FileId, Layout, Target};

const MAX_USE_DEPTH: usize = 32;

pub static LANGUAGE: Language =
    Language { name: "rust", extensions: &["rs"], syntax: |_, _| Ok(&SYNTAX), resolve, ..Language::PLAIN };

static SYNTAX: Syntax = Syntax::new(tree_sitter_rust::LANGUAGE, &[include_str!("rust.scm")])
    .unwrapping(&[
        ("generic_type", "type"),
        ("reference_type", "type"),
        ("dynamic_type", "trait"),
        ("scoped_type_identifier", "name"),
    ])
    .importing(read_imports)
    .exporting(|header, _| header.starts_with("pub"));

/// Whole paths, as the file's own module would write them.
fn read_imports(text: &str, within: &[&str]) -> Vec<Import> {
    let code = text.lines().map(|line| line.split("//").next().unwrap_or_default()).collect::<Vec<_>>().join(" ");
    let declared =
        code.strip_suffix(';').and_then(|module| module.split_whitespace().last()).map(|name| format!("self::{name}"));
    let (mut imports, mut prefixes) = (Vec::new(), vec![String::new()]);
    for piece in declared.unwrap_or(code).split_inclusive(['{', '}', ',']) {
        let name = piece.trim_end_matches(['{', '}', ',']).split_whitespace().next().unwrap_or_default();
        let path = [prefixes.last().map_or("", String::as_str), name].concat();
        match piece.chars().last() {
            Some('{') if prefixes.len() == MAX_USE_DEPTH => break,
            Some('{') => prefixes.push(path),
            end => {
                if !name.is_empty() {
                    imports.push(Import::new(from_file(path.trim_end_matches("::self"), within)));
                }
                if end == Some('}') {
                    prefixes.pop();
                }
            }
        }
    }
    imports
}

fn from_file(path: &str, within: &[&str]) -> String {
    let names: Vec<_> = path.trim_start_matches("::").split("::").map(|name| name.trim_start_matches("r#")).collect();
    let ups = names.iter().take_while(|name| **name == "super").count();
    match names[0] {
        "self" => [&["self"], within, &names[1..]].concat(),
        "super" if ups <= within.len() => [&["self"], &within[..within.len() - ups], &names[ups..]].concat(),
        "super" => names[within.len()..].to_vec(),
        _ => names,
    }
    .join("::")
}

/// A library that other crates can name.
pub struct Crate {
    name: String,
    root: FileId,
}

fn crates(layout: &Layout) -> Vec<Crate> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Manifest {
        package: Section,
        lib: Section,
    }
    #[derive(Default, Deserialize)]
    struct Section {
        name: Option<String>,
        path: Option<String>,
    }
    let library = |id| {
        let Manifest { package, lib } = toml::from_str(&layout.read(id)?).ok()?;
        let root = layout.find_in(split(layout.path(id)).0, lib.path.as_deref().unwrap_or("src/lib.rs"))?;
        Some(Crate { name: lib.name.or(package.name)?.replace('-', "_"), root })
    };
    layout.named("Cargo.toml").filter_map(library).collect()
}

fn is_crate_root(path: &str) -> bool {
    let (folder, name) = split(path);
    matches!(name, "lib.rs" | "main.rs" | "build.rs")
        || (matches!(split(folder).1, "bin" | "tests" | "examples" | "benches") && !folder.ends_with("src/tests"))
}

fn child(layout: &Layout, module: FileId, name: &str) -> Option<FileId> {
    let path = layout.path(module);
    let find = |folder: &str| {
        layout.find_in(folder, &format!("{name}.rs")).or_else(|| layout.find_in(folder, &format!("{name}/mod.rs")))
    };
    match find(path.trim_end_matches(".rs")) {
        None if is_crate_root(path) || path.ends_with("/mod.rs") => find(split(path).0),
        found => found,
    }
}

fn parent(layout: &Layout, module: FileId) -> Option<FileId> {
    let folder = parents(layout.path(module)).nth(usize::from(layout.path(module).ends_with("/mod.rs")))?;
    layout
        .find(&format!("{folder}.rs"))
        .or_else(|| ["mod.rs", "lib.rs", "main.rs"].iter().find_map(|name| layout.find_in(folder, name)))
}

fn resolve(resolvers: &Resolvers, from: &str, import: &Import) -> Vec<Target> {
    Vec::from_iter(innermost_module(resolvers, from, import).map(Target::resolved))
}

/// The file of the innermost module on an import's path.
fn innermost_module(resolvers: &Resolvers, from: &str, import: &Import) -> Option<FileId> {
    let layout = &resolvers.layout;
    let (own, mut names) = (layout.find(from)?, import.specifier.split("::"));
    let mut module = match names.next()? {
        "self" => own,
        "super" => parent(layout, own)?,
        "crate" if is_crate_root(from) => own,
        "crate" => layout.above(from, &["lib.rs", "main.rs"]).unwrap_or(own),
        name => child(layout, own, name).or_else(|| {
            let crates = resolvers.crates.get_or_init(|| crates(layout)).iter();
            layout.nearest(from, crates.filter(|known| known.name == name).map(|known| known.root))
        })?,
    };
    for name in names {
        let Some(next) = (if name == "super" { parent(layout, module) } else { child(layout, module, name) }) else {
            break;
        };
        module = next;
    }
    Some(module)
}
