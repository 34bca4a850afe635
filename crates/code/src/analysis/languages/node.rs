//! Resolving JavaScript and TypeScript imports as the compiler does in bundler mode, with oxc_resolver.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use onputer_workspace::{parents, split};
use oxc_resolver::{FileMetadata, FileSystem, ResolveError, ResolveOptions, ResolverGeneric, TsconfigDiscovery};
use serde::Deserialize;
use serde_json::Value;

use super::Resolvers;
use crate::analysis::facts::Import;
use crate::analysis::layout::{FileId, Layout, Target, joined};

/// Where the resolver believes the workspace to be. It is shown nothing else.
const ROOT: &str = if cfg!(windows) { r"C:\workspace" } else { "/workspace" };

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PackageJson {
    name: Option<String>,
    workspaces: Value,
    pub package_manager: Option<String>,
    pub scripts: BTreeMap<String, Value>,
}

impl PackageJson {
    pub fn read(layout: &Layout, id: FileId) -> Self {
        layout.read(id).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }
}

pub struct Resolver {
    files: Files,
    oxc: ResolverGeneric<Files>,
}

/// The layout as a file system, with the workspace's own packages linked into `node_modules`.
#[derive(Clone, Default)]
struct Files {
    layout: Option<Arc<Layout>>,
    packages: Arc<HashMap<String, Package>>,
}

struct Package {
    folder: String,
    /// Whether a package manager would link it too.
    is_member: bool,
}

pub fn resolve(resolvers: &Resolvers, from: &str, import: &Import) -> Vec<Target> {
    let layout = &resolvers.layout;
    resolvers.node.get_or_init(|| Resolver::new(layout)).targets(layout, from, &import.specifier)
}

impl Resolver {
    fn new(layout: &Arc<Layout>) -> Self {
        let mut packages = HashMap::default();
        for id in layout.named("package.json") {
            let declares_members = |folder: &str| {
                layout.find_in(folder, "pnpm-workspace.yaml").is_some()
                    || layout
                        .find_in(folder, "package.json")
                        .is_some_and(|root| !PackageJson::read(layout, root).workspaces.is_null())
            };
            let folder = split(layout.path(id)).0;
            if let Some(name) = PackageJson::read(layout, id).name {
                let package = Package { folder: folder.to_owned(), is_member: parents(folder).any(declares_members) };
                packages.entry(name).or_insert(package);
            }
        }
        let files = Files { layout: Some(layout.clone()), packages: packages.into() };
        let options = ResolveOptions {
            tsconfig: Some(TsconfigDiscovery::Auto),
            condition_names: ["import", "require"].map(str::to_owned).into(),
            symlinks: false,
            node_path: false,
            ..ResolveOptions::default()
        };
        let oxc = ResolverGeneric::new_with_file_system(files.clone(), options);
        for id in layout.named("tsconfig.json").chain(layout.named("jsconfig.json")) {
            let problem =
                oxc.resolve_tsconfig(absolute(layout.path(id))).map_or(true, |config| !config.diagnostics().is_empty());
            if problem {
                layout.warnings.lock().insert(format!("{} is invalid, or extends a file that is circular, missing or not in the workspace; some aliases may not resolve.", layout.path(id)));
            }
        }
        Self { files, oxc }
    }

    fn targets(&self, layout: &Layout, from: &str, specifier: &str) -> Vec<Target> {
        let importer = absolute(from);
        let find = |importer: &Path, specifier: &str| {
            // The second finds what is not code, such as a style sheet.
            let resolution = self
                .oxc
                .resolve_dts(importer, specifier)
                .or_else(|_| self.oxc.resolve_file(importer, specifier))
                .ok()?;
            let (path, package) = self.files.relative(resolution.path())?;
            let file = layout.find(&path)?;
            Some(if package.is_none_or(|package| package.is_member) {
                Target::resolved(file)
            } else {
                Target::heuristic(file)
            })
        };
        let mut targets = Vec::from_iter(find(&importer, specifier));
        let path = targets.first().map(|target: &Target| layout.path(target.file));
        // Types describe the JavaScript beside them, and that is what runs.
        let implementation = [(".d.ts", ".js"), (".d.mts", ".mjs"), (".d.cts", ".cjs")]
            .iter()
            .find_map(|(types, code)| layout.find(&[path?.strip_suffix(types)?, code].concat()));
        if let Some(file) = implementation {
            targets.push(Target::heuristic(file));
        }
        if specifier.starts_with('.')
            && let Some(wanted) = joined(split(from).0, specifier)
            && let Some(file) = self.source_of_output(layout, &importer, &wanted)
        {
            targets.push(Target::heuristic(file));
        }
        if targets.is_empty()
            && let Some((package, rest)) = self.files.package(specifier)
        {
            // Its entry points are probably build output that is not there.
            let manifest = absolute(&package.folder).join("package.json");
            let inside = |folder: &str| find(&manifest, &format!("./{folder}{rest}"));
            if let Some(target) = inside("src").or_else(|| inside(".")) {
                targets.push(Target::heuristic(target.file));
            }
        }
        targets
    }

    /// The TypeScript file that a path inside `outDir` is compiled from.
    fn source_of_output(&self, layout: &Layout, importer: &Path, wanted: &str) -> Option<FileId> {
        let config = self.oxc.find_tsconfig(importer).ok()??;
        let (output, _) = self.files.relative(config.compiler_options.out_dir.as_ref()?)?;
        let rest = wanted.strip_prefix(&output)?.strip_prefix('/')?;
        let (stem, extensions) = match rest.rsplit_once('.') {
            Some((stem, "mjs")) => (stem, &["mts"][..]),
            Some((stem, "cjs")) => (stem, &["cts"][..]),
            Some((stem, "js" | "jsx")) => (stem, &["ts", "tsx"][..]),
            _ => (rest, &["ts", "tsx"][..]),
        };
        layout.nearest(wanted, extensions.iter().flat_map(|extension| layout.ending_in(&format!("{stem}.{extension}"))))
    }
}

fn absolute(path: &str) -> PathBuf {
    [ROOT].into_iter().chain(path.split('/')).collect()
}

impl Files {
    /// The package that a specifier starts with, and the rest of the specifier.
    fn package<'s>(&self, specifier: &'s str) -> Option<(&Package, &'s str)> {
        let end = specifier
            .match_indices('/')
            .nth(usize::from(specifier.starts_with('@')))
            .map_or(specifier.len(), |(at, _)| at);
        Some((self.packages.get(&specifier[..end])?, &specifier[end..]))
    }

    /// The path in the layout, and the package through whose link it was reached.
    fn relative(&self, path: &Path) -> Option<(String, Option<&Package>)> {
        let path = path.to_str()?.strip_prefix(ROOT)?.replace(std::path::MAIN_SEPARATOR, "/");
        let path = if path.is_empty() { "" } else { path.strip_prefix('/')? };
        match path.strip_prefix("node_modules/").and_then(|linked| self.package(linked)) {
            Some((package, rest)) => Some((joined(&package.folder, rest)?, Some(package))),
            None => Some((path.to_owned(), None)),
        }
    }

    fn look_up<T>(&self, path: &Path, look: impl FnOnce(&Layout, &str) -> Option<T>) -> io::Result<T> {
        let found = self.layout.as_ref().zip(self.relative(path)).and_then(|(layout, (path, _))| look(layout, &path));
        found.ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

impl FileSystem for Files {
    fn new() -> Self {
        Self::default()
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read_to_string(path).map(String::into_bytes)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        self.look_up(path, |layout, path| layout.read(layout.find(path)?))
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.look_up(path, |layout, path| {
            let is_links =
                path == "node_modules" || path.strip_prefix("node_modules/@").is_some_and(|scope| !scope.contains('/'));
            let (is_file, is_folder) = (layout.find(path).is_some(), is_links || layout.is_folder(path));
            (is_file || is_folder).then(|| FileMetadata::new(is_file && !is_folder, is_folder, false))
        })
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.metadata(path)
    }

    fn read_link(&self, _: &Path) -> Result<PathBuf, ResolveError> {
        Err(io::Error::from(io::ErrorKind::InvalidInput).into())
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.to_owned())
    }
}
