//! What a file is, going by its path.

use onputer_workspace::{split, stem_and_extension};
use schemars::JsonSchema;
use serde::Serialize;

use super::languages::Language;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Test,
    Config,
    Docs,
    Source,
    Other,
}

/// The top-level folder, or `.`.
pub fn area(path: &str) -> &str {
    path.split_once('/').map_or(".", |(area, _)| area)
}

pub fn role(path: &str) -> Role {
    match (split(path).1, stem_and_extension(path).1) {
        _ if is_test(path) => Role::Test,
        ("tsconfig.json" | "jsconfig.json" | "CMakeLists.txt", _) => Role::Config,
        _ if project_type(path).is_some() => Role::Config,
        (_, "md" | "rst" | "txt") => Role::Docs,
        _ if Language::of(path).is_some() => Role::Source,
        _ => Role::Other,
    }
}

pub fn is_test(path: &str) -> bool {
    let (stem, extension) = stem_and_extension(path);
    let ends_with = |text: &str, end: &str| {
        text.as_bytes()[text.len().saturating_sub(end.len())..].eq_ignore_ascii_case(end.as_bytes())
    };
    // `Shop.Tests/` and `ShopTests/` are how .NET and Swift name theirs.
    let is_test_folder = |name: &str| {
        ["test", "tests", "__tests__", "spec", "specs"].iter().any(|known| name.eq_ignore_ascii_case(known))
            || name.ends_with("Tests")
    };
    path.split('/').any(is_test_folder)
        || [".test", "_test", ".spec", "_spec"].iter().any(|end| ends_with(stem, end))
        || (extension.eq_ignore_ascii_case("py")
            && stem.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("test_")))
}

/// Tests, examples and the like, which are not what a project is about.
pub fn is_accessory(path: &str) -> bool {
    const FOLDERS: [&str; 10] =
        ["examples", "example", "samples", "docs", "doc", "benches", "benchmarks", "fixtures", "vendor", "third_party"];
    is_test(path) || path.split('/').any(|name| FOLDERS.contains(&name))
}

pub fn project_type(path: &str) -> Option<&'static str> {
    Some(match (split(path).1, stem_and_extension(path).1) {
        ("package.json", _) => "node",
        ("pyproject.toml" | "requirements.txt" | "setup.cfg", _) => "python",
        ("go.mod", _) => "go",
        ("Cargo.toml", _) => "rust",
        (_, "sln" | "slnx" | "csproj") => "dotnet",
        ("pom.xml" | "build.gradle" | "build.gradle.kts", _) => "java",
        ("Package.swift", _) => "swift",
        _ => return None,
    })
}

pub fn is_entrypoint(path: &str) -> bool {
    let is_script = || {
        Language::of(path)
            .is_some_and(|language| ["typescript", "javascript", "python", "go", "rust"].contains(&language.name))
    };
    split(path).1 == "Program.cs"
        || (["index", "main", "app", "server", "cli"].contains(&stem_and_extension(path).0) && is_script())
}
