//! Where a project starts: by its manifests first, and by file names only where they say nothing.

use std::sync::LazyLock;

use onputer_workspace::{split, stem_and_extension};
use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::layout::{FileId, Layout, depth, joined};
use super::{Confidence, inventory};

/// The shallowest say the most about a large project.
const MAX_MANIFESTS: usize = 30;
/// A name such as `main` or `server` says little further down.
const MAX_GUESSED_DEPTH: usize = 2;
const OUTPUT_FOLDERS: [&str; 4] = ["dist/", "build/", "lib/", "out/"];

#[derive(Clone, Serialize, JsonSchema)]
pub struct Entrypoint {
    pub path: String,
    pub reason: String,
    confidence: Confidence,
}

/// `files` are those below `start`, the folder that was asked about.
pub fn find(layout: &Layout, start: &str, files: &[FileId]) -> Vec<Entrypoint> {
    let below = |id: FileId| layout.path(id)[start.len()..].trim_start_matches('/');
    let mut own: Vec<_> = files.iter().copied().filter(|id| !inventory::is_accessory(below(*id))).collect();
    own.sort_by_cached_key(|id| depth(below(*id)));
    let mut found = Vec::<Entrypoint>::new();
    let mut add = |id: FileId, reason: String, confidence| {
        if found.iter().all(|known| known.path != layout.path(id)) {
            found.push(Entrypoint { path: layout.path(id).to_owned(), reason, confidence });
        }
    };
    let declared =
        own.iter().filter_map(|manifest| Some((*manifest, declared_in(layout, *manifest)?))).take(MAX_MANIFESTS);
    let mut has_declared = false;
    for (manifest, entries) in declared {
        for (id, what) in entries {
            has_declared = true;
            add(id, format!("{what}, by {}", layout.paths[manifest].name()), Confidence::Resolved);
        }
    }
    for id in own.into_iter().take_while(|id| depth(below(*id)) <= MAX_GUESSED_DEPTH) {
        let (folder, name) = split(layout.path(id));
        let is_package = |folder: &str| layout.find_in(folder, "__init__.py").is_some();
        match name {
            "__init__.py" if folder.is_empty() || !is_package(split(folder).0) => {
                add(id, "a package".into(), Confidence::Heuristic)
            }
            "__main__.py" | "manage.py" => add(id, "its name".into(), Confidence::Heuristic),
            _ if !has_declared && inventory::is_entrypoint(layout.path(id)) => {
                add(id, "its name".into(), Confidence::Heuristic)
            }
            _ => {}
        }
    }
    found
}

/// `None` if the file is no manifest.
fn declared_in(layout: &Layout, manifest: FileId) -> Option<Vec<(FileId, String)>> {
    let (folder, name) = split(layout.path(manifest));
    let text = || layout.read(manifest).unwrap_or_default();
    let beside = |relative: &str, what: &str| Some((layout.find_in(folder, relative)?, what.to_owned()));
    Some(match name {
        "package.json" => of_node(layout, folder, &serde_json::from_str(&text()).unwrap_or_default()),
        "pyproject.toml" | "setup.cfg" | "setup.py" | "entry_points.txt" => of_python(layout, manifest, &text()),
        "Cargo.toml" => {
            let table: Value = toml::from_str(&text()).unwrap_or_default();
            let binaries = table["bin"].as_array().into_iter().flatten().filter_map(|binary| binary["path"].as_str());
            let library = table["lib"]["path"].as_str().unwrap_or("src/lib.rs");
            let mut entries: Vec<_> =
                binaries.chain(["src/main.rs"]).filter_map(|path| beside(path, "a binary")).collect();
            let in_bin = layout.children(&joined(folder, "src/bin")?);
            entries.extend(in_bin.into_iter().map(|id| (id, "a binary".to_owned())));
            entries.extend(beside(library, "the library"));
            entries
        }
        "go.mod" => {
            let is_own = |id: &FileId| {
                layout.above(layout.path(*id), &["go.mod"]) == Some(manifest)
                    && !inventory::is_accessory(layout.path(*id))
            };
            layout.named("main.go").filter(is_own).map(|id| (id, "a command".to_owned())).collect()
        }
        _ if name.ends_with(".csproj") => Vec::from_iter(beside("Program.cs", "the program")),
        _ => return None,
    })
}

fn of_node(layout: &Layout, folder: &str, package: &Value) -> Vec<(FileId, String)> {
    let mut named = Vec::new();
    match &package["bin"] {
        Value::Object(commands) => named
            .extend(commands.iter().filter_map(|(name, path)| Some((path.as_str()?, format!("the command {name}"))))),
        other => named.extend(other.as_str().map(|path| (path, "its command".to_owned()))),
    }
    for script in ["start", "dev"] {
        let words = package["scripts"][script].as_str().unwrap_or_default().split_whitespace();
        named.extend(words.filter(|word| word.contains('.')).map(|path| (path, format!("the script {script}"))));
    }
    let mut entries: Vec<_> =
        named.into_iter().filter_map(|(path, what)| Some((source_of(layout, folder, path)?, what))).collect();
    let mut modules = Vec::new();
    for exported in [package["exports"].get(".").unwrap_or(&package["exports"]), &package["module"], &package["main"]] {
        collect_paths(exported, &mut modules);
    }
    let module = modules.into_iter().find_map(|path| source_of(layout, folder, path));
    entries.extend(module.map(|id| (id, "the main module".to_owned())));
    entries
}

/// Those of every condition of an export, but not of other subpaths or of types.
fn collect_paths<'a>(exported: &'a Value, paths: &mut Vec<&'a str>) {
    match exported {
        Value::String(path) => paths.push(path),
        Value::Object(conditions) => {
            for (_, inner) in conditions.iter().filter(|(key, _)| !key.starts_with('.') && *key != "types") {
                collect_paths(inner, paths);
            }
        }
        _ => {}
    }
}

/// A manifest usually names what is built, and a reader wants what that is built from.
fn source_of(layout: &Layout, folder: &str, path: &str) -> Option<FileId> {
    let stem = stem_and_extension(path).0;
    let plain = path.trim_start_matches("./");
    let inner = OUTPUT_FOLDERS.iter().find_map(|output| plain.strip_prefix(output)).unwrap_or(plain);
    let places = [format!("src/{}/{stem}", split(inner).0), format!("src/{stem}")];
    let mut sources =
        places.iter().flat_map(|place| ["ts", "tsx", "mts", "js"].map(|extension| format!("{place}.{extension}")));
    let built_from = sources.find_map(|source| layout.find_in(folder, &source));
    let itself = || {
        [path, &format!("{path}.js"), &format!("{path}/index.js")].iter().find_map(|path| layout.find_in(folder, path))
    };
    if inner == plain && built_from.is_some_and(|id| layout.path(id).ends_with(".js")) {
        itself().or(built_from)
    } else {
        built_from.or_else(itself)
    }
}

/// All four formats write a script as `name = module:function`, with or without quotes.
fn of_python(layout: &Layout, manifest: FileId, text: &str) -> Vec<(FileId, String)> {
    static SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)([\w.-]+)["']?[ \t]*=[ \t]*["']?([A-Za-z_][\w.]*):([A-Za-z_][\w.]*)"#)
            .expect("a test compiles it")
    });
    let script = |found: regex::Captures<'_>| {
        let module = found[2].replace('.', "/");
        let candidates = [format!("{module}.py"), format!("{module}/__init__.py")]
            .into_iter()
            .flat_map(|path| layout.ending_in(&path));
        Some((
            layout.nearest(layout.path(manifest), candidates)?,
            format!("{} is the command {}", &found[3], &found[1]),
        ))
    };
    SCRIPT.captures_iter(text).filter_map(script).collect()
}
