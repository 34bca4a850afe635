//! The files that the owner's shell, desktop or tools run by themselves, as at a login.
//!
//! Whoever writes one runs a program as the owner, outside any sandbox and unasked. Unlike credentials they may be read.

use std::collections::VecDeque;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::folded_name::folded_names;
use crate::{Workspace, fold, nearly_canonical, relative};

/// Below the home folder. These count in a workspace that holds only a part of the home, or what a link there leads to.
#[cfg(unix)]
const PLACES: &[&str] = &[
    ".profile",
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".bash_aliases",
    ".zshenv",
    ".zprofile",
    ".zshrc",
    ".zlogin",
    ".gitconfig",
    ".config/git",
    ".config/fish",
    ".config/powershell",
    ".config/autostart",
    ".config/environment.d",
    ".config/systemd",
    ".local/share/systemd",
    ".local/bin",
    ".cargo/env",
    "bin",
    "Library/LaunchAgents",
];
#[cfg(windows)]
const PLACES: &[&str] = &[
    ".profile",
    ".bashrc",
    ".bash_profile",
    ".gitconfig",
    ".config/git",
    "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup",
    "AppData/Local/Microsoft/WindowsApps",
];

/// The folders among the places that hold programs. A link there leads to a program that runs only when it is called.
const PROGRAM_FOLDERS: [&str; 2] = ["bin", "WindowsApps"];
/// Dotfile managers link single files into the places, at no great depth. This many entries of each are looked at.
const MAX_SEARCHED_ENTRIES: usize = 1000;
/// PowerShell's profiles and modules lie in these, in the Documents folder.
const POWERSHELL_FOLDERS: [&str; 2] = ["powershell", "windowspowershell"];
/// Besides the names that start with a dot, these are the folders at the top of a home that are for programs' settings.
const SETTINGS_FOLDERS: [&str; 2] = ["appdata", "library"];
/// macOS keeps the owner's own documents here.
const CLOUD_FOLDERS: [&str; 2] = ["library/cloudstorage", "library/mobile documents"];

static OWN_PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| Some(nearly_canonical(&env::current_exe().ok()?)));

/// The startup files in one workspace. Its paths are folded, and relative to the root.
pub struct StartupFiles {
    /// The names in the root's absolute path.
    root_names: Vec<String>,
    places: Vec<String>,
    /// The home folder, if the workspace holds all of it.
    home: Option<String>,
}

impl StartupFiles {
    pub fn of(workspace: &Workspace) -> Self {
        Self::in_root(workspace.root(), env::home_dir().as_deref())
    }

    /// `root` is a workspace's real path. A root that lies in one of the places does not make all of it a startup file,
    /// since the owner has chosen that very folder.
    pub fn in_root(root: &Path, home: Option<&Path>) -> Self {
        let root_names = folded_names(root);
        let mut places = Vec::from_iter(own_program_in(root));
        let Some(home) = home.map(nearly_canonical) else { return Self { root_names, places, home: None } };
        for place in PLACES {
            let named: PathBuf = home.iter().chain(Path::new(place)).collect();
            places.extend(below(root, &named));
            places.extend(below(root, &nearly_canonical(&named)));
            if !PROGRAM_FOLDERS.iter().any(|name| named.ends_with(name)) {
                places.extend(link_targets_in(named).iter().filter_map(|target| below(root, target)));
            }
        }
        places.retain(|place| !place.is_empty());
        Self { root_names, places, home: below(root, &home) }
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// Whether a path is a startup file, or lies in a folder of them.
    pub fn contains(&self, path: &str) -> bool {
        let path = fold(path);
        self.places.iter().any(|place| relative::is_within(&path, place))
            || self.is_library_beside_own_program(&path)
            || self.is_powershells(&path)
            || self.is_a_programs_setting(&path)
    }

    /// Whether a folder holds a startup file, or would once that has been made.
    pub fn has_any_below(&self, folder: &str) -> bool {
        self.places.iter().any(|place| relative::is_within(place, &fold(folder)))
    }

    /// Windows loads a library from beside a program before it looks among the system's.
    fn is_library_beside_own_program(&self, folded_path: &str) -> bool {
        let own_folder = OWN_PROGRAM.as_deref().and_then(Path::parent);
        cfg!(windows)
            && folded_path.ends_with(".dll")
            && !folded_path.contains('/')
            && own_folder.is_some_and(|folder| folded_names(folder) == self.root_names)
    }

    /// Whether a path is in PowerShell's folder. OneDrive moves the Documents folder, and gives it a name in the owner's
    /// language, so any folder at the top of OneDrive's may be that.
    fn is_powershells(&self, folded_path: &str) -> bool {
        let names: Vec<_> = self.root_names.iter().map(String::as_str).chain(relative::names(folded_path)).collect();
        let mut below_the_root = names.windows(3).skip(self.root_names.len().saturating_sub(2));
        below_the_root.any(|names| {
            POWERSHELL_FOLDERS.contains(&names[2]) && (names[1] == "documents" || names[0].starts_with("onedrive"))
        })
    }

    /// Whether a path is in one of the places where programs keep their settings in the home folder. Too many programs
    /// run what their settings name for a list of them to be complete.
    fn is_a_programs_setting(&self, folded_path: &str) -> bool {
        let Some(home) = self.home.as_deref().filter(|home| relative::is_within(folded_path, home)) else {
            return false;
        };
        let in_home = folded_path[home.len()..].trim_start_matches('/');
        let Some(top) = relative::names(in_home).next() else { return false };
        let is_in_a_cloud = CLOUD_FOLDERS.iter().any(|cloud| relative::is_within(in_home, cloud));
        top.starts_with('.') || (SETTINGS_FOLDERS.contains(&top) && !is_in_a_cloud)
    }
}

/// onputer runs its own program unasked, to read a document or to start a command, and at login. Windows also loads the
/// libraries beside a program, so there its folder counts, unless that is the whole workspace.
fn own_program_in(root: &Path) -> Option<String> {
    let program = below(root, OWN_PROGRAM.as_deref()?)?;
    match program.rsplit_once('/') {
        Some((folder, _)) if cfg!(windows) => Some(folder.to_owned()),
        _ => Some(program),
    }
}

/// A path as it is from `root`, folded. `None` if it is not at or below that.
fn below(root: &Path, path: &Path) -> Option<String> {
    Some(folded_names(path).strip_prefix(folded_names(root).as_slice())?.join("/"))
}

/// The real paths that the links in a folder, and in the folders below it, lead to.
fn link_targets_in(top: PathBuf) -> Vec<PathBuf> {
    let mut targets = Vec::new();
    let mut folders = VecDeque::from([top]);
    let mut entries_left = MAX_SEARCHED_ENTRIES;
    while let Some(folder) = folders.pop_front() {
        let Ok(entries) = folder.read_dir() else { continue };
        for entry in entries.flatten().take(entries_left) {
            entries_left -= 1;
            match entry.file_type() {
                Ok(kind) if kind.is_symlink() => targets.push(nearly_canonical(&entry.path())),
                Ok(kind) if kind.is_dir() => folders.push_back(entry.path()),
                _ => {}
            }
        }
    }
    targets
}
