//! Working out the view of one program, from the rules and from what is on the disk now.
//!
//! Other confined programs may be running, and may change whatever they can write while this looks. So nothing is
//! shown by a path that one of them could turn into a link, and whatever is hidden is also pinned.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, mem};

use onputer_base::platform;
use onputer_workspace::{is_denied_name, nearly_canonical};

use super::private::{self, SensitiveEntry};
use super::view::{Access, Resolved, View};
use super::{SandboxPurpose, SandboxRules, Unavailable, readable_entries, settings, toolchains};
use crate::git::PrivateHistory;

const SEARCH_TIME: Duration = Duration::from_secs(10);
/// Each layer and each pin is a mount, and bubblewrap's time grows with the square of their number.
const MAX_MOUNTS: usize = 1500;
/// A toolchain is too large to walk before each command, so only this many names are looked at, from the top down, in
/// a folder that `PATH` leads to. A folder of the owner's own scripts is smaller.
const MAX_NAMES_ON_PATH: usize = 100;
/// The usual toolchains are known to keep their credentials at the top.
const ONLY_THE_TOP: usize = 0;
/// This bounds the nesting of submodules within submodules, together with the folders in their names.
const MAX_MODULE_DEPTH: usize = 6;

pub struct ViewBuilder<'a> {
    rules: &'a SandboxRules,
    /// The views of the confined programs that are running.
    others: &'a [Arc<View>],
    private_history: &'a PrivateHistory,
    /// The folders of Git's data that the view shows.
    git_folders: BTreeSet<PathBuf>,
    home: Option<PathBuf>,
    roots: Vec<PathBuf>,
    /// The folders in which some chat may be able to write.
    exposed: Vec<PathBuf>,
    view: View,
}

/// What a view is for.
pub struct ViewRequest<'a> {
    pub root: &'a Path,
    pub purpose: SandboxPurpose<'a>,
    /// The folder for temporary files, on a system that cannot give `/tmp` to one program alone.
    pub temporary_folder: Option<&'a Path>,
}

impl<'a> ViewBuilder<'a> {
    pub fn new(rules: &'a SandboxRules, others: &'a [Arc<View>], private_history: &'a PrivateHistory) -> Self {
        let home = rules.home.as_deref().map(nearly_canonical);
        let roots: Vec<_> = rules.roots.iter().map(|root| nearly_canonical(root)).collect();
        let mut exposed: Vec<_> = rules.write.iter().map(|path| nearly_canonical(path)).collect();
        exposed.extend(roots.iter().filter(|root| !rules.is_too_wide(root)).cloned());
        Self {
            rules,
            others,
            private_history,
            git_folders: BTreeSet::new(),
            home,
            roots,
            exposed,
            view: View::default(),
        }
    }

    pub fn view(mut self, request: &ViewRequest<'_>) -> Result<View, Unavailable> {
        let access = match request.purpose {
            SandboxPurpose::Command { .. } => Access::Write,
            SandboxPurpose::Analysing { .. } | SandboxPurpose::Reading => Access::Read,
        };
        self.add_system(request.temporary_folder);
        let added = self.add_configured(access);
        self.view.layers.insert(request.root.to_owned(), access);
        self.add_toolchains();
        self.hide_other_workspaces(request, &added);
        let own = self.hide_own_files(request.root)?;
        if let SandboxPurpose::Command { needs_own_program: true, .. } = request.purpose
            && let Some(program) = Resolved::of(&self.rules.own_program)
            && !self.view.shows(&program.real)
        {
            self.view.add(program, Access::Read);
        }
        self.hide_private_files(request, &added)?;
        self.hide_bound_sockets();
        self.make_firm(added.iter().chain(&own));
        if !self.view.shows(request.root) {
            return Err(Unavailable::UnreadableRoot);
        }
        if self.view.layers.len() + self.view.pins.len() > MAX_MOUNTS {
            return Err(Unavailable::TooManyPrivateFiles(MAX_MOUNTS));
        }
        Ok(self.view)
    }

    fn add_system(&mut self, temporary_folder: Option<&Path>) {
        for folder in toolchains::system_folders().iter().filter_map(|path| Resolved::of(path)) {
            self.view.add(folder, Access::Read);
        }
        // Hiding each of these costs a mount, and only root's permissions would let a command read them.
        if platform::is_administrator() {
            for secret in toolchains::SYSTEM_SECRETS.iter().filter_map(|path| Resolved::of(Path::new(path))) {
                self.view.hide(&secret.real);
            }
        }
        let mut scratch_folders = Vec::new();
        if let Some(home) = self.rules.home.as_deref().and_then(Resolved::of)
            && home.real.parent().is_some()
        {
            // Many tools give up if they cannot keep a cache.
            scratch_folders.push(home.real.join(".cache"));
            self.view.add(home, Access::HiddenFolder);
        }
        if let Some(folder) = temporary_folder {
            self.view.layers.insert(folder.to_owned(), Access::Write);
            return;
        }
        scratch_folders.push("/tmp".into());
        for folder in scratch_folders {
            let folder = Resolved::of(&folder).unwrap_or(Resolved { real: folder, links: Vec::new() });
            self.view.add(folder, Access::Scratch);
        }
    }

    /// Shows the paths that the config adds, and gives their real paths.
    fn add_configured(&mut self, writing: Access) -> Vec<PathBuf> {
        let mut added = Vec::new();
        for (paths, access) in [(&self.rules.read, Access::Read), (&self.rules.write, writing)] {
            for path in paths.iter().filter_map(|path| Resolved::of(path)) {
                let can_be_confined = !shows_processes(&path.real) && platform::can_confine_on_drive_of(&path.real);
                if can_be_confined && !path.has_link_in(&self.exposed) {
                    added.push(path.real.clone());
                    self.view.links.extend(path.links);
                    self.view.layers.insert(path.real, access);
                }
            }
        }
        added
    }

    fn add_toolchains(&mut self) {
        for folder in toolchains::usual(self.home.as_deref()) {
            let Some(real) = self.add_toolchain(&folder, ONLY_THE_TOP) else { continue };
            for file in toolchains::global_npm_settings(&real) {
                self.hide_secrets_in(&file);
            }
        }
        let search_path = self.rules.programs.search_path();
        for folder in env::split_paths(&search_path).filter(|folder| !toolchains::is_of_windows(folder)) {
            let Some(real) = self.add_programs(&folder) else { continue };
            if toolchains::is_packaged(&real) {
                continue;
            }
            for entry in readable_entries(&real) {
                if entry.file_type().is_ok_and(|kind| kind.is_symlink()) && !self.leads_to_a_neighbour(&entry.path()) {
                    self.add_linked_program(&entry.path());
                }
            }
        }
    }

    /// Whether a link leads into its own folder, or into a shown one beside it. Most links in a `bin` do, and there can
    /// be hundreds, which it would take milliseconds to follow.
    fn leads_to_a_neighbour(&self, link: &Path) -> bool {
        let (Ok(target), Some(folder)) = (link.read_link(), link.parent()) else { return true };
        match target.strip_prefix("..") {
            Ok(rest) => {
                !rest.starts_with("..") && folder.parent().is_some_and(|prefix| self.view.shows(&prefix.join(rest)))
            }
            Err(_) => target.iter().count() == 1,
        }
    }

    /// Shows a folder of programs with what they need. Gives its real path, if it can be shown.
    fn add_programs(&mut self, folder: &Path) -> Option<PathBuf> {
        let folder = Resolved::of(folder).filter(|folder| !folder.has_link_in(&self.exposed))?;
        // The parts around it come first, since one of them may hold the folder, which then needs no mount of its own.
        if toolchains::is_bin(&folder.real) && !toolchains::is_packaged(&folder.real) {
            for part in toolchains::around(&folder.real, self.home.as_deref()) {
                self.add_toolchain(&part, MAX_NAMES_ON_PATH);
            }
            self.add_package_of(&folder.real);
        }
        for part in toolchains::behind_launchers(&folder.real) {
            self.add_toolchain(&part, ONLY_THE_TOP);
        }
        self.add_resolved_toolchain(folder, MAX_NAMES_ON_PATH)
    }

    fn add_linked_program(&mut self, link: &Path) {
        let Some(program) = Resolved::of(link).filter(|program| program.real.is_file()) else { return };
        if !self.view.shows(&program.real) && !program.has_link_in(&self.exposed) {
            self.add_package_of(&program.real);
        }
        if let Some(folder) = program.real.parent()
            && toolchains::is_bin(folder)
            && !self.view.shows(folder)
            && !program.has_link_in(&self.exposed)
        {
            self.add_programs(folder);
        }
        self.add_resolved_toolchain(program, ONLY_THE_TOP);
    }

    fn add_package_of(&mut self, programs: &Path) {
        for part in toolchains::package_parts(programs, self.home.as_deref()) {
            self.add_toolchain(&part, MAX_NAMES_ON_PATH);
        }
    }

    fn add_toolchain(&mut self, path: &Path, names: usize) -> Option<PathBuf> {
        self.add_resolved_toolchain(Resolved::of(path)?, names)
    }

    /// Gives the toolchain's real path, if it can be shown. `names` says how far it is searched for credentials.
    fn add_resolved_toolchain(&mut self, toolchain: Resolved, names: usize) -> Option<PathBuf> {
        let real = toolchain.real.clone();
        let is_planted =
            toolchain.has_link_in(&self.exposed) || self.exposed.iter().any(|folder| real.starts_with(folder));
        let covers_a_private_place =
            self.view.layers.iter().any(|(path, access)| !access.shows_the_real_thing() && path.starts_with(&real));
        if is_planted || real.parent().is_none() || real.iter().any(|name| is_denied_name(&name.to_string_lossy())) {
            return None;
        }
        if self.view.shows(&real) {
            self.view.links.extend(toolchain.links);
            if !self.view.layers.contains_key(&real) && !toolchains::is_packaged(&real) {
                self.hide_credentials(&real, ONLY_THE_TOP);
            }
        } else if covers_a_private_place || !platform::can_confine_on_drive_of(&real) {
            return None;
        } else {
            self.view.add(toolchain, Access::Read);
            self.hide_credentials(&real, names);
        }
        Some(real)
    }

    /// Looks at all of the top folder, and below it until `names` have been seen.
    fn hide_credentials(&mut self, toolchain: &Path, mut names: usize) {
        let mut folders = VecDeque::from([toolchain.to_owned()]);
        while let Some(folder) = folders.pop_front() {
            for entry in readable_entries(&folder) {
                names = names.saturating_sub(1);
                let name = entry.file_name();
                let Ok(kind) = entry.file_type() else { continue };
                if kind.is_symlink() || name == ".git" || private::is_harmless(&entry) {
                    continue;
                }
                // Further down, such a name is more likely a library's folder, as grpc's `credentials` is.
                let is_credential = toolchains::is_credential(&name) && (folder == toolchain || kind.is_file());
                if is_credential || is_denied_name(&name.to_string_lossy()) {
                    self.view.hide(&entry.path());
                } else if kind.is_dir() {
                    folders.push_back(entry.path());
                } else if toolchains::is_settings(&name) {
                    self.hide_secrets_in(&entry.path());
                }
            }
            if names == 0 {
                break;
            }
        }
    }

    fn hide_secrets_in(&mut self, file: &Path) {
        if self.view.shows(file)
            && !self.is_in_flux(file)
            && let Some(rest) = settings::without_secrets(file, &self.rules.redactor)
        {
            self.view.hide(file);
            self.view.substitutes.insert(file.to_owned(), rest);
        }
    }

    /// A workspace that lies inside this one stays in sight if the caller may use it, since it is usually a part of the
    /// same project.
    fn hide_other_workspaces(&mut self, request: &ViewRequest<'_>, added: &[PathBuf]) {
        for other in &self.roots {
            let is_given = match request.purpose {
                SandboxPurpose::Command { granted, .. } | SandboxPurpose::Analysing { granted } => {
                    granted.contains(other)
                }
                SandboxPurpose::Reading => true,
            };
            let is_part = other.starts_with(request.root) && (is_given || other == request.root);
            if !is_part && !added.contains(other) {
                self.view.hide(other);
            }
        }
    }

    /// Whole folders are hidden, since a file that is replaced, or made later, would escape a cover of its own. Gives
    /// their real paths.
    fn hide_own_files(&mut self, root: &Path) -> Result<Vec<PathBuf>, Unavailable> {
        let mut hidden = Vec::new();
        for own in self.rules.own.iter().filter_map(|path| Resolved::of(path)) {
            let can_be_redirected = own.links.iter().any(|(link, _)| self.view.access(link) == Some(Access::Write));
            if own.real == root || can_be_redirected {
                return Err(Unavailable::HoldsOwnFiles);
            }
            self.view.hide(&own.real);
            hidden.push(own.real);
        }
        // Not even a path in the config can bring one of these files into sight.
        for file in self.rules.own_files.iter().map(|path| nearly_canonical(path)) {
            self.view.layers.retain(|path, _| !path.starts_with(&file));
            self.view.hide(&file);
        }
        Ok(hidden)
    }

    fn hide_private_files(&mut self, request: &ViewRequest<'_>, added: &[PathBuf]) -> Result<(), Unavailable> {
        let deadline = Instant::now() + SEARCH_TIME;
        let mut repositories = Vec::new();
        for top in added.iter().map(PathBuf::as_path).chain([request.root]) {
            if !self.view.shows(top) || !top.is_dir() {
                continue;
            }
            for found in private::find(top, &self.view, deadline).ok_or(Unavailable::TooLarge(SEARCH_TIME.as_secs()))? {
                match found {
                    // The owner has named this very file. A folder that is named, but cannot be listed, is hidden all
                    // the same.
                    SensitiveEntry::Private(path, _) if added.contains(&path) && path != top => {}
                    SensitiveEntry::Private(path, access) => {
                        self.view.layers.insert(path, access);
                    }
                    SensitiveEntry::Repository(path) => repositories.push(path),
                }
            }
        }
        if let SandboxPurpose::Command { .. } | SandboxPurpose::Analysing { .. } = request.purpose {
            for repository in repositories.iter().filter(|path| !added.contains(path)) {
                self.protect_repository(repository);
            }
            self.hide_private_history(added, deadline);
        }
        Ok(())
    }

    /// A repository's objects hold each file that was ever committed. The owner agrees to their being read by naming
    /// the `.git` in the config, or each of those files.
    fn hide_private_history(&mut self, added: &[PathBuf], deadline: Instant) {
        for folder in mem::take(&mut self.git_folders) {
            let is_named =
                added.iter().any(|path| *path == folder || (path.ends_with(".git") && folder.starts_with(path)));
            if is_named || !self.view.shows(&folder) || !folder.join("objects").is_dir() {
                continue;
            }
            let may_be_read = |file: &String| {
                let file = folder.with_file_name(file);
                private::is_public_bundle(&file) || added.contains(&file)
            };
            let files = if Instant::now() < deadline {
                self.private_history.files_in(&folder, &self.rules.programs)
            } else {
                None
            };
            if files.is_some_and(|files| files.iter().all(may_be_read)) {
                continue;
            }
            for contents in ["objects", "lfs"].iter().filter_map(|name| Resolved::of(&folder.join(name))) {
                self.view.hide(&contents.real);
            }
            self.view.hides_history = true;
        }
    }

    /// A program can connect to a socket even in a folder that it may only read.
    fn hide_bound_sockets(&mut self) {
        for socket in private::bound_sockets() {
            if self.view.access(&socket) == Some(Access::Read) {
                self.view.hide(&socket);
            }
        }
    }

    /// Git runs what its hooks and its config name, outside any sandbox.
    fn protect_repository(&mut self, dot_git: &Path) {
        if !dot_git.is_symlink() && self.view.access(dot_git) == Some(Access::Write) {
            self.view.layers.insert(dot_git.to_owned(), Access::Read);
        }
        if !dot_git.is_symlink() && self.is_in_flux(dot_git) {
            return;
        }
        // A worktree or a submodule has a file that names the real folder.
        let pointer = settings::read_small_file(dot_git);
        let folder = match pointer.as_deref().and_then(|text| text.strip_prefix("gitdir:")) {
            Some(named) => dot_git.with_file_name(named.trim()),
            None => dot_git.to_owned(),
        };
        let Some(Resolved { real, .. }) = Resolved::of(&folder) else { return };
        if self.view.access(&real) == Some(Access::Write) && !self.view.layers.contains_key(&real) {
            self.view.layers.insert(real.clone(), Access::Read);
        }
        if real.join("HEAD").is_file() {
            self.hide_secrets_of_repository(&real, MAX_MODULE_DEPTH);
        }
    }

    /// Git keeps a submodule's config below `modules`, even after it has been taken out of the working tree.
    fn hide_secrets_of_repository(&mut self, folder: &Path, depth: usize) {
        let is_repository = folder.join("HEAD").is_file();
        if is_repository {
            self.git_folders.insert(folder.to_owned());
        }
        self.hide_secrets_in(&folder.join("config"));
        let below = if is_repository { folder.join("modules") } else { folder.to_owned() };
        if depth == 0 || below.is_symlink() {
            return;
        }
        for entry in readable_entries(&below) {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.hide_secrets_of_repository(&entry.path(), depth - 1);
            }
        }
    }

    fn is_in_flux(&self, path: &Path) -> bool {
        self.others.iter().any(|other| other.could_replace(path))
    }

    /// Hides what could be swapped before it is mounted, and pins all that a later view will rely on.
    fn make_firm<'p>(&mut self, relied_on: impl Iterator<Item = &'p PathBuf>) {
        let paths: Vec<_> = self.view.layers.keys().cloned().collect();
        for path in &paths {
            if self.view.layers[path].shows_the_real_thing() && self.is_in_flux(path) {
                self.view.layers.insert(path.clone(), Access::hiding(path));
                self.view.hides_something_new = true;
            }
        }
        for path in &paths {
            self.view.pin(path);
        }
        for path in relied_on {
            self.view.pin(path);
        }
        for root in self.roots.iter().filter(|root| root.is_dir()) {
            self.view.pin(root);
        }
    }
}

/// Through the computer's own `/proc`, a program could reach every process's files and environment. On Windows, a grant
/// of a drive's top does not reach into its folders, so that is left out too.
fn shows_processes(path: &Path) -> bool {
    path.starts_with("/proc") || path.parent().is_none()
}
