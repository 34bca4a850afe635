//! Where the programs are that a command may need: the system's, those on `PATH`, and the usual toolchains.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use onputer_workspace::nearly_canonical;

use super::readable_entries;
use crate::user_environment;

/// The system's folders on Linux and on macOS. Other users' files, drives, `/run` and `/var` are not among them.
const SYSTEM: [&str; 18] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/nix/store",
    "/gnu/store",
    "/snap",
    "/sys/devices/system/cpu",
    "/System",
    "/Library",
    "/Applications",
    "/var/db/dyld",
    "/var/db/timezone",
    "/var/select",
];
/// The variables that name the system's folders on Windows. `ProgramData` is left out, since programs keep logins there.
const WINDOWS_SYSTEM: [&str; 3] = ["SystemRoot", "ProgramFiles", "ProgramFiles(x86)"];
/// These are hidden because permissions alone would not keep them from a server that runs as root.
pub const SYSTEM_SECRETS: [&str; 5] =
    ["/etc/shadow", "/etc/shadow-", "/etc/ssh", "/etc/ssl/private", "/Library/Keychains"];

/// The usual toolchains in the home folder. Where a tool keeps credentials among its own files, only the folders that
/// it needs are named.
const IN_HOME: &str = "
    .cargo .rustup
    .nvm .fnm .volta .bun .deno .local/share/fnm .local/share/pnpm Library/pnpm
    .cache/node/corepack .cache/deno .cache/ms-playwright .yarn/berry/cache
    .pyenv .virtualenvs .local/lib .local/pipx/venvs .local/pipx/shared .local/share/pipx .local/share/virtualenvs
    .local/share/uv/python .local/share/uv/tools .cache/pypoetry/virtualenvs Library/Python
    .conda/envs miniconda3 miniforge3 anaconda3 micromamba
    go/bin go/pkg/mod
    .sdkman/candidates .jdks .m2/repository .m2/wrapper .gradle/caches .gradle/wrapper .gradle/jdks
    .nuget/packages .dotnet/dotnet .dotnet/host .dotnet/packs .dotnet/sdk .dotnet/shared .dotnet/tools
    .rbenv .rvm .gem .ghcup .opam .pub-cache
    .asdf .tool-versions .local/share/mise";
const IN_WINDOWS_PROFILE: &str = "
    AppData/Local/Programs/Git AppData/Local/Programs/Python AppData/Roaming/Python
    AppData/Roaming/uv/python AppData/Roaming/uv/tools
    AppData/Roaming/nvm AppData/Local/nvm AppData/Local/Volta AppData/Local/pnpm
    scoop/apps";

/// Each of these variables names a toolchain's folder, and is passed on to a confined program.
pub const FOLDER_VARIABLES: [&str; 17] = [
    "CARGO_HOME",
    "RUSTUP_HOME",
    "NVM_DIR",
    "VOLTA_HOME",
    "BUN_INSTALL",
    "PNPM_HOME",
    "PYENV_ROOT",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "GOROOT",
    "GOMODCACHE",
    "JAVA_HOME",
    "DOTNET_ROOT",
    "GEM_HOME",
    "RBENV_ROOT",
    "ASDF_DATA_DIR",
    "MISE_DATA_DIR",
];

const CREDENTIALS: [&str; 5] = ["credentials", "credentials.toml", "credentials.json", "auth.json", "auth.toml"];
const SETTINGS: [&str; 6] = ["config", "config.toml", ".condarc", "pip.conf", "pip.ini", "npmrc"];

/// One of these beside `bin` shows that the whole folder is an installation: of Go, conda, Java or Homebrew.
const INSTALLATION_MARKS: [&str; 4] = ["go.env", "conda-meta", "release", "Cellar"];
/// Without such a mark, only these parts are shown with `bin`, since many tools keep their login beside it.
const PROGRAM_PARTS: [&str; 6] = ["lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"];
/// What Git for Windows needs beside its `cmd`. A portable one may keep a home folder there too.
const GIT_PARTS: [&str; 6] = ["bin", "etc", "usr", "mingw64", "mingw32", "clangarm64"];
/// What is shown of a Node.js package that no package manager has installed. It may be the owner's own project.
const PACKAGE_PARTS: [&str; 5] = ["package.json", "bin", "dist", "lib", "node_modules"];
/// How far above a program its `package.json` is looked for.
const MAX_PACKAGE_DEPTH: usize = 2;

pub fn system_folders() -> Vec<PathBuf> {
    if cfg!(windows) {
        WINDOWS_SYSTEM.into_iter().filter_map(user_environment::variable).map(Into::into).collect()
    } else {
        SYSTEM.map(Into::into).into()
    }
}

pub fn usual(home: Option<&Path>) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> = FOLDER_VARIABLES.iter().filter_map(env::var_os).map(Into::into).collect();
    if let Some(home) = home {
        folders.extend(IN_HOME.split_whitespace().map(|folder| home.join(folder)));
        if cfg!(windows) {
            folders.extend(IN_WINDOWS_PROFILE.split_whitespace().map(|folder| home.join(folder)));
        }
    }
    folders
}

/// WSL puts Windows' folders on `PATH`. Their programs would run outside any sandbox of ours.
pub fn is_of_windows(folder: &Path) -> bool {
    folder.strip_prefix("/mnt").is_ok_and(|rest| rest.iter().next().is_some_and(|drive| drive.len() == 1))
}

/// The system's packages fill these. They are large, hold no login, and have no link to a toolchain elsewhere.
pub fn is_packaged(folder: &Path) -> bool {
    if cfg!(windows) {
        let windows = user_environment::variable("SystemRoot");
        return windows.is_some_and(|windows| folder.starts_with(nearly_canonical(windows.as_ref())));
    }
    let in_usr = folder.starts_with("/usr") && !folder.starts_with("/usr/local");
    in_usr || folder == Path::new("/bin") || folder == Path::new("/sbin")
}

pub fn is_bin(folder: &Path) -> bool {
    folder.ends_with("bin") || folder.ends_with("sbin")
}

/// What the programs in a `bin` folder need beside them.
pub fn around(bin: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let Some(prefix) = bin.parent() else { return Vec::new() };
    if holds_own_things(prefix, home) {
        return Vec::new();
    }
    let is_marked =
        |mark: &&str| if *mark == "release" { prefix.join(mark).is_file() } else { prefix.join(mark).exists() };
    if INSTALLATION_MARKS.iter().any(is_marked) {
        return vec![prefix.to_owned()];
    }
    PROGRAM_PARTS.iter().map(|part| prefix.join(part)).collect()
}

/// What the programs in a folder on Windows start, if they are only launchers, as Git's and Scoop's are.
pub fn behind_launchers(folder: &Path) -> Vec<PathBuf> {
    if !cfg!(windows) {
        Vec::new()
    } else if folder.ends_with("cmd") && folder.join("git.exe").is_file() {
        GIT_PARTS.iter().map(|part| folder.with_file_name(part)).collect()
    } else if folder.ends_with("scoop/shims") {
        vec![folder.with_file_name("apps")]
    } else {
        Vec::new()
    }
}

/// The home folder and `~/.local` hold the user's own things, even under names such as `lib` and `share`.
fn holds_own_things(folder: &Path, home: Option<&Path>) -> bool {
    home.is_some_and(|home| folder == home || folder == home.join(".local"))
}

/// What a program, or a folder of them, needs of the Node.js package that it is in. Outer folders come first.
pub fn package_parts(programs: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let mut above = programs.ancestors().skip(1).take(MAX_PACKAGE_DEPTH);
    let package = above.find(|folder| folder.join("package.json").is_file() && !holds_own_things(folder, home));
    // An installed package finds those that it depends on beside itself.
    let installed = programs.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
    match (installed, package) {
        (Some(installed), _) => [installed].into_iter().chain(package).map(Path::to_owned).collect(),
        (None, Some(package)) => PACKAGE_PARTS.iter().map(|part| package.join(part)).collect(),
        (None, None) => Vec::new(),
    }
}

/// Where `npm config set --global` writes, for each version of Node.js that nvm has.
pub fn global_npm_settings(toolchain: &Path) -> Vec<PathBuf> {
    let versions = readable_entries(&toolchain.join("versions/node"));
    versions.map(|version| version.path().join("etc/npmrc")).collect()
}

pub fn is_credential(name: &OsStr) -> bool {
    CREDENTIALS.iter().any(|known| name == *known)
}

/// A tool needs its settings, so such a file is searched for tokens and not simply hidden.
pub fn is_settings(name: &OsStr) -> bool {
    SETTINGS.iter().any(|known| name == *known)
}
