//! Commands that would check a change. They are only ever suggested.

use std::collections::{BTreeMap, BTreeSet};

use onputer_workspace::{join, parents, split, stem_and_extension};
use schemars::JsonSchema;
use serde::Serialize;

use super::languages::{Language, PackageJson};
use super::layout::{FileId, Layout, depth, joined};

/// With more tests than this, the whole suite is the simpler command.
const MAX_NAMED_TESTS: usize = 20;
const PYTHON_MARKERS: [&str; 6] =
    ["pyproject.toml", "pytest.ini", "setup.cfg", "setup.py", "tox.ini", "requirements.txt"];
const JAVA_MANIFESTS: [&str; 3] = ["pom.xml", "build.gradle", "build.gradle.kts"];

#[derive(Clone, Serialize, JsonSchema)]
pub struct Recommendation {
    pub command: String,
    pub cwd: String,
    pub(super) source: String,
    reason: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Runner {
    Node,
    Pytest,
    Cargo,
    Go,
    Dotnet,
    Java,
    Swift,
}

/// A manifest, with what is affected below it. Paths are relative to its folder.
#[derive(Default)]
struct Project<'a> {
    affected: Vec<&'a str>,
    tests: Vec<&'a str>,
}

pub fn recommend<'a>(layout: &Layout, affected: &[&'a str], tests: &[&'a str]) -> Vec<Recommendation> {
    let mut projects = BTreeMap::<_, Project<'a>>::new();
    // The files of one folder and one kind have the same manifests.
    let mut known_manifests = BTreeMap::new();
    if let Some(root) = layout.find("package.json") {
        projects.insert((root, Runner::Node), Project::default());
    }
    for (path, is_test) in affected.iter().map(|path| (*path, false)).chain(tests.iter().map(|path| (*path, true))) {
        let language = Language::of(path).map_or("", |language| language.name);
        let kind = if language.is_empty() { split(path).1 } else { language };
        let above = known_manifests.entry((split(path).0, kind)).or_insert_with(|| manifests(layout, path, kind));
        for &(manifest, runner) in above.iter() {
            let project = projects.entry((manifest, runner)).or_default();
            let relative = path.strip_prefix(split(layout.path(manifest)).0).unwrap_or(path).trim_start_matches('/');
            let can_run_it = !language.is_empty() && (runner != Runner::Node || language.ends_with("script"));
            if !is_test {
                project.affected.push(relative);
            } else if can_run_it {
                project.tests.push(relative);
            }
        }
    }
    // pytest fails where it finds nothing, as in a folder of examples.
    let has_tests = |manifest: FileId| {
        ["tests", "test"]
            .iter()
            .filter_map(|name| joined(split(layout.path(manifest)).0, name))
            .any(|folder| layout.is_folder(&folder))
    };
    projects.retain(|(manifest, runner), project| {
        *runner != Runner::Pytest || !project.tests.is_empty() || has_tests(*manifest)
    });
    let mut recommendations = Vec::new();
    for ((manifest, runner), project) in projects {
        let source = layout.path(manifest);
        let (folder, _) = split(source);
        let cwd = if folder.is_empty() { "." } else { folder };
        for (command, reason) in project.commands(layout, manifest, runner) {
            recommendations.push(Recommendation { command, cwd: cwd.to_owned(), source: source.to_owned(), reason });
        }
    }
    recommendations
}

/// Every `package.json` above a file, and the nearest manifest of the file's own kind. `kind` is the file's language
/// or, without one, its name.
fn manifests(layout: &Layout, path: &str, kind: &str) -> Vec<(FileId, Runner)> {
    let packages = parents(path).filter_map(|folder| layout.find_in(folder, "package.json"));
    packages.map(|package| (package, Runner::Node)).chain(nearest_manifest(layout, path, kind)).collect()
}

fn nearest_manifest(layout: &Layout, path: &str, kind: &str) -> Option<(FileId, Runner)> {
    let is_dotnet = |id: &FileId| matches!(stem_and_extension(layout.path(*id)).1, "csproj" | "sln" | "slnx");
    let (manifest, runner) = match kind {
        _ if kind == "python" || PYTHON_MARKERS.contains(&kind) => {
            (layout.above(path, &PYTHON_MARKERS), Runner::Pytest)
        }
        "rust" | "Cargo.toml" | "Cargo.lock" => (layout.above(path, &["Cargo.toml"]), Runner::Cargo),
        "go" | "go.mod" | "go.sum" => (layout.above(path, &["go.mod"]), Runner::Go),
        _ if kind == "java" || JAVA_MANIFESTS.contains(&kind) => (layout.above(path, &JAVA_MANIFESTS), Runner::Java),
        "swift" => (layout.above(path, &["Package.swift"]), Runner::Swift),
        _ if kind == "csharp" || kind.ends_with(".csproj") => {
            (parents(path).find_map(|folder| layout.children(folder).into_iter().find(is_dotnet)), Runner::Dotnet)
        }
        _ => return None,
    };
    Some((manifest?, runner))
}

/// One word for sh and for PowerShell alike, or `None` if no quoting suits both.
fn quoted(word: &str) -> Option<String> {
    let has_only = |signs: &str| word.chars().all(|character| character.is_alphanumeric() || signs.contains(character));
    if word.starts_with('-') {
        None
    } else if has_only("./_-") {
        Some(word.to_owned())
    } else if has_only("./_-@+,=[] ") {
        Some(format!("'{word}'"))
    } else {
        None
    }
}

/// A command and its reason. The command is `narrow` followed by the words if those are few and can be quoted, and else
/// `whole`.
fn narrowed(
    whole: &str,
    narrow: &str,
    separator: &str,
    words: impl IntoIterator<Item = impl AsRef<str>>,
) -> (String, &'static str) {
    match words.into_iter().map(|word| quoted(word.as_ref())).collect::<Option<BTreeSet<_>>>() {
        Some(words) if (1..=MAX_NAMED_TESTS).contains(&words.len()) => {
            (format!("{narrow}{}", Vec::from_iter(words).join(separator)), "the related tests")
        }
        _ => (whole.to_owned(), "all of its tests"),
    }
}

/// The project's own interpreter, as it is called from the manifest's folder.
fn python_of(layout: &Layout, manifest: &str) -> String {
    let program = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };
    for (levels, folder) in parents(manifest).enumerate() {
        for name in [".venv", "venv"] {
            if layout.exists(&join(folder, &format!("{name}/pyvenv.cfg"))) {
                return format!("./{}{name}/{program}", "../".repeat(levels));
            }
        }
    }
    match layout.above(manifest, &["uv.lock"]) {
        Some(_) => "uv run python".to_owned(),
        None if cfg!(windows) => "python".to_owned(),
        None => "python3".to_owned(),
    }
}

impl Project<'_> {
    fn commands(&self, layout: &Layout, manifest: FileId, runner: Runner) -> Vec<(String, &'static str)> {
        let (path, windows) = (layout.path(manifest), cfg!(windows));
        let stems = || self.tests.iter().map(|test| stem_and_extension(test).0);
        let classes = || stems().filter(|stem| stem.contains("Test") && stem.chars().all(onputer_base::text::is_word));
        vec![match runner {
            Runner::Node => return self.scripts(layout, manifest),
            Runner::Pytest => {
                let python = python_of(layout, path);
                let is_collected = |test: &&&str| split(test).1.starts_with("test") || test.ends_with("_test.py");
                narrowed(
                    &format!("{python} -m pytest"),
                    &format!("{python} -m pytest "),
                    " ",
                    self.tests.iter().filter(is_collected),
                )
            }
            // Unit tests sit inside the source files, so only a change to integration tests alone can be narrowed.
            Runner::Cargo => {
                let targets = self
                    .affected
                    .iter()
                    .map(|file| file.strip_prefix("tests/")?.strip_suffix(".rs").filter(|name| !name.contains('/')));
                narrowed(
                    "cargo test",
                    "cargo test --test ",
                    " --test ",
                    targets.collect::<Option<Vec<_>>>().unwrap_or_default(),
                )
            }
            Runner::Go => {
                let packages =
                    self.affected.iter().map(|file| file.ends_with(".go").then(|| format!("./{}", split(file).0)));
                narrowed("go test ./...", "go test ", " ", packages.collect::<Option<Vec<_>>>().unwrap_or_default())
            }
            Runner::Dotnet => {
                let project = quoted(split(path).1).unwrap_or_default();
                match Vec::from_iter(classes()) {
                    _ if self.tests.is_empty() => (format!("dotnet build {project}"), "it is affected"),
                    names if (1..=MAX_NAMED_TESTS).contains(&names.len()) => {
                        (format!("dotnet test {project} --filter '{}'", names.join("|")), "the related tests")
                    }
                    _ => (format!("dotnet test {project}"), "all of its tests"),
                }
            }
            Runner::Java if path.ends_with("pom.xml") => {
                narrowed("mvn test", "mvn test -Dtest=", if windows { "`," } else { "," }, classes())
            }
            Runner::Java => {
                let wrapper =
                    layout.above(path, &[if windows { "gradlew.bat" } else { "gradlew" }]).map(|id| layout.path(id));
                let up = |wrapper: &str| "../".repeat(depth(path) - depth(wrapper));
                let gradle = wrapper
                    .map_or_else(|| "gradle".to_owned(), |wrapper| format!("./{}{}", up(wrapper), split(wrapper).1));
                narrowed(&format!("{gradle} test"), &format!("{gradle} test --tests "), " --tests ", classes())
            }
            Runner::Swift => narrowed("swift test", "swift test --filter ", " --filter ", classes()),
        }]
    }

    fn scripts(&self, layout: &Layout, manifest: FileId) -> Vec<(String, &'static str)> {
        let (path, package) = (layout.path(manifest), PackageJson::read(layout, manifest));
        let lock = layout.above(
            path,
            &["pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock", "bun.lock", "bun.lockb", "package-lock.json"],
        );
        let hint = package.package_manager.as_deref().or(lock.map(|id| layout.paths[id].name())).unwrap_or_default();
        let manager = ["pnpm", "yarn", "bun"].into_iter().find(|name| hint.starts_with(name)).unwrap_or("npm");
        // PowerShell's execution policy often blocks the .ps1 that it would pick.
        let program = if cfg!(windows) && manager != "bun" { format!("{manager}.cmd") } else { manager.to_owned() };
        let mut commands = Vec::new();
        for name in ["test", "typecheck", "lint"] {
            let Some(body) = package.scripts.get(name).and_then(|body| body.as_str()) else { continue };
            let whole = format!("{program} run {name}");
            if name != "test" {
                commands.push((whole, "a script of the package"));
                continue;
            }
            let takes_files = ["vitest", "jest", "bun test"].iter().any(|runner| body.starts_with(runner))
                && !body.contains(['&', ';', '|']);
            let narrow = format!("{whole} {}", if manager == "npm" { "-- " } else { "" });
            let files = self.tests.iter().filter(|test| {
                takes_files && (test.contains(".test.") || test.contains(".spec.") || test.contains("__tests__"))
            });
            commands.push(narrowed(&whole, &narrow, " ", files));
        }
        commands
    }
}
