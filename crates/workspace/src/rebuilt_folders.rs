//! The folders that a tool makes again from a project's own files. They are all that the snapshot leaves out.

const NAMES: [&str; 9] = [
    "node_modules",
    "__pycache__",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".parcel-cache",
    ".dart_tool",
    ".angular",
];
/// Cargo, pytest, mypy, ruff and others mark their folders with this file: <https://bford.info/cachedir/>.
const CACHE_TAG: &str = "CACHEDIR.TAG";
const VIRTUAL_ENVIRONMENT_MARK: &str = "pyvenv.cfg";
/// A folder that holds more than these is a project in which `python -m venv .` was run.
const VIRTUAL_ENVIRONMENT_PARTS: [&str; 11] =
    ["pyvenv.cfg", "bin", "scripts", "lib", "lib64", "include", "share", "etc", "man", ".gitignore", ".lock"];

pub fn has_rebuilt_name(folder_name: &str) -> bool {
    NAMES.contains(&folder_name)
}

/// Whether a folder that holds just these names is a cache or a virtual environment.
pub fn has_rebuilt_contents<'a>(mut names: impl Iterator<Item = &'a str> + Clone) -> bool {
    let is_part = |name: &str| VIRTUAL_ENVIRONMENT_PARTS.iter().any(|part| part.eq_ignore_ascii_case(name));
    names.clone().any(|name| name == CACHE_TAG)
        || (names.clone().any(|name| name == VIRTUAL_ENVIRONMENT_MARK) && names.all(is_part))
}
