//! One view, ready to launch programs in.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use onputer_base::platform::{self, NetworkNamespace};

use super::view::Access;
use super::{
    Claim, Engine, SandboxRules, ScratchFolder, bubblewrap, container, cover_watch, environment, inside, seatbelt,
};
use crate::launch::{Confine, UncoveredFileReceiver};
use crate::network::{CommandNetwork, NetworkUse};
use crate::{Launch, Program, Streams};

/// A confinement must be kept until all that its programs started has ended, since dropping it clears the sandbox away.
#[derive(Debug)]
pub struct Confinement {
    engine: Engine,
    /// These are closed before the claim is dropped, which may remove one of them.
    _held_folders: Vec<File>,
    claim: Claim,
    policy: container::Policy,
    filter: Vec<u8>,
    uncovered: Option<UncoveredFileReceiver>,
    pub(super) network: Option<CommandNetwork>,
    own_program: PathBuf,
    home: Option<PathBuf>,
    temporary_folder: Option<ScratchFolder>,
    /// For each of the view's substitutes, the file that holds it.
    copies: BTreeMap<PathBuf, PathBuf>,
    _copies_folder: Option<ScratchFolder>,
}

/// What a view shows and hides, for comparing with a later view. A hidden file comes into sight when it is replaced, so
/// the times of the hidden entries are compared too.
#[derive(PartialEq)]
pub struct ViewFingerprint(Vec<LayerFingerprint>);

#[derive(PartialEq)]
struct LayerFingerprint {
    path: PathBuf,
    access: Access,
    /// This is given for a hidden file or folder.
    created: Option<SystemTime>,
    /// This is given only for a hidden file, since a folder's time changes with what is in it.
    modified: Option<SystemTime>,
}

impl LayerFingerprint {
    fn now(path: &Path, access: Access) -> Self {
        let (created, modified) = match (access, path.symlink_metadata()) {
            (Access::HiddenFile, Ok(metadata)) => (metadata.created().ok(), metadata.modified().ok()),
            (Access::HiddenFolder, Ok(metadata)) => (metadata.created().ok(), None),
            _ => (None, None),
        };
        Self { path: path.to_owned(), access, created, modified }
    }
}

impl Confinement {
    pub(super) fn new(
        engine: Engine,
        claim: Claim,
        policy: container::Policy,
        rules: &SandboxRules,
        temporary_folder: Option<ScratchFolder>,
        network: Option<CommandNetwork>,
    ) -> io::Result<Self> {
        let is_bubblewrap = matches!(engine, Engine::Bubblewrap(_));
        let filter = if is_bubblewrap { platform::system_call_filter()? } else { Vec::new() };
        // The other engines hide by path, so a file that is replaced stays hidden there.
        let uncovered = if is_bubblewrap { cover_watch::start(&claim.view)? } else { None };
        let is_container = matches!(engine, Engine::Container { .. });
        let held_folders = if is_container { container::hold_folders(&claim.view)? } else { Vec::new() };
        let mut copies = BTreeMap::new();
        let mut copies_folder = None;
        if is_bubblewrap && !claim.view.substitutes.is_empty() {
            let folder = copies_folder.insert(ScratchFolder::new()?);
            for (number, (path, text)) in claim.view.substitutes.iter().enumerate() {
                let copy = folder.path().join(number.to_string());
                fs::write(&copy, text)?;
                copies.insert(path.clone(), copy);
            }
        }
        let (own_program, home) = (rules.own_program.clone(), rules.home.clone());
        Ok(Self {
            engine,
            _held_folders: held_folders,
            claim,
            policy,
            filter,
            uncovered,
            network,
            own_program,
            home,
            temporary_folder,
            copies,
            _copies_folder: copies_folder,
        })
    }

    /// For the trial. Where a sandbox leaks, its attempts replace a hidden file, and a kill would hide what they found.
    pub(super) fn without_cover_watch(self) -> Self {
        Self { uncovered: None, ..self }
    }

    /// Whether a repository or an added path is hidden only because another command is running.
    pub fn hides_something_new(&self) -> bool {
        self.claim.view.hides_something_new
    }

    /// Whether a repository's objects are hidden, because they may hold a private file.
    pub fn hides_history(&self) -> bool {
        self.claim.view.hides_history
    }

    pub fn view_fingerprint(&self) -> ViewFingerprint {
        let layers = self.claim.view.layers.iter().filter(|(path, _)| Some(path.as_path()) != self.temporary_folder());
        ViewFingerprint(layers.map(|(path, access)| LayerFingerprint::now(path, *access)).collect())
    }

    /// A folder that its programs can write in, and that ends with them.
    pub fn scratch(&self) -> &Path {
        self.temporary_folder().unwrap_or(Path::new("/tmp"))
    }

    fn temporary_folder(&self) -> Option<&Path> {
        self.temporary_folder.as_ref().map(ScratchFolder::path)
    }
}

impl Confine for Confinement {
    fn set_environment(&self, launch: Launch) -> Launch {
        let mut launch = environment::for_confined(launch, self.temporary_folder(), self.network.as_ref());
        if self.hides_history() {
            // Go stamps each build with what `git status` says, and fails if that does.
            launch = launch.with_variable("GOFLAGS", "-buildvcs=false");
        }
        if let Engine::Container { .. } = self.engine {
            launch = container::with_policy(launch, &self.policy);
        }
        match (&self.engine, &self.home) {
            (Engine::Seatbelt(_) | Engine::Container { .. }, Some(home)) => {
                environment::without_hidden_git_settings(launch, &self.claim.view, home, self.scratch())
            }
            _ => launch,
        }
    }

    fn command_line(&self, launch: &Launch) -> (&Program, Vec<OsString>) {
        let view = &self.claim.view;
        let has_terminal = launch.streams == Streams::Terminal;
        let (program, mut arguments) = match &self.engine {
            Engine::Bubblewrap(program) => {
                let mut arguments = bubblewrap::arguments(view, &self.copies, &launch.folder, has_terminal);
                if self.network_namespace().is_none() {
                    arguments.insert(0, bubblewrap::OWN_NETWORK.into());
                }
                (program, arguments)
            }
            Engine::Seatbelt(program) => {
                (program, seatbelt::arguments(view, self.temporary_folder(), self.network.as_ref()))
            }
            Engine::Container { helper, .. } => (helper, container::helper_arguments(launch)),
        };
        if has_terminal && matches!(self.engine, Engine::Bubblewrap(_)) {
            arguments.extend([self.own_program.clone().into(), inside::FOREGROUND_FLAG.into()]);
        }
        arguments.push(launch.program.path().into());
        arguments.extend(launch.arguments.iter().cloned());
        (program, arguments)
    }

    fn filter(&self) -> &[u8] {
        &self.filter
    }

    fn network_namespace(&self) -> Option<&NetworkNamespace> {
        Some(&self.network.as_ref()?.loopback.as_ref()?.namespace)
    }

    fn uncovered(&self) -> Option<UncoveredFileReceiver> {
        self.uncovered.clone()
    }

    fn network_use(&self) -> Option<NetworkUse> {
        self.network.as_ref().map(CommandNetwork::network_use)
    }
}
