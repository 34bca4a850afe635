//! From the config's `owngit` entries to links. A fault stays with its entry.

use std::path::PathBuf;
use std::sync::Arc;

use onputer_base::error_code::ErrorCode;
use onputer_base::platform::expand_home;
use onputer_owngit::operations::Subject;
use onputer_owngit::{DEFAULT_RESULT_LIMIT, Error, Link, LinkSettings, RESULT_LIMITS};
use onputer_process::Programs;
use onputer_workspace::nearly_canonical;
use serde::Deserialize;
use serde_json::Value;

use crate::config::Config;

/// One entry of the config's `owngit`.
pub struct Integration {
    /// `None` if its root is not a workspace.
    pub workspace: Option<usize>,
    pub link: Result<Arc<Link>, Error>,
    has_credential_file: bool,
    pub runs_checks: bool,
    pub result_limit: usize,
}

impl Integration {
    /// A faulty entry offers its tools too, and they report the fault.
    pub fn offers(&self, subject: Subject) -> bool {
        subject.is_offered(self.has_credential_file, self.runs_checks)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Entry {
    root: PathBuf,
    server: Option<String>,
    repository: Option<String>,
    password_file: Option<PathBuf>,
    credential_file: Option<PathBuf>,
    #[serde(default)]
    accept_insecure_http: bool,
    run_checks: Option<bool>,
    result_limit: Option<usize>,
}

fn path_of(entry: &Value, key: &str) -> Option<PathBuf> {
    std::path::absolute(expand_home(entry[key].as_str()?.as_ref())).ok()
}

/// The password and credential files that the config names. Those of a faulty entry are secret too.
pub fn secret_files(config: &Config) -> impl Iterator<Item = PathBuf> {
    config.owngit.iter().flat_map(|entry| ["passwordFile", "credentialFile"].map(|key| path_of(entry, key))).flatten()
}

/// What is masked whatever its shape: the token, and the secrets of the links.
pub fn secrets(config: &Config, integrations: &[Integration]) -> Vec<String> {
    let links = integrations.iter().filter_map(|entry| entry.link.as_ref().ok());
    links.flat_map(|link| link.secrets()).chain([&config.token]).cloned().collect()
}

/// A check that runs under an earlier link still keeps a second one from starting in its workspace.
pub fn succeeding(mut integrations: Vec<Integration>, earlier: &[Integration]) -> Vec<Integration> {
    for entry in &mut integrations {
        let before = earlier.iter().find(|other| other.workspace == entry.workspace).map(|other| &other.link);
        if let (Ok(link), Some(Ok(before))) = (&mut entry.link, before)
            && let Some(link) = Arc::get_mut(link)
        {
            link.share_turns_with(before);
        }
    }
    integrations
}

/// `ids` has the workspace id of each of the config's roots. This may run Git, so it must be called on a blocking
/// thread of the runtime.
pub fn open(config: &Config, ids: &[usize], programs: &Programs) -> Vec<Integration> {
    let mut integrations = Vec::<Integration>::new();
    for (index, written) in config.owngit.iter().enumerate() {
        let root = path_of(written, "root").map(|root| nearly_canonical(&root));
        let position = config.roots.iter().position(|known| Some(nearly_canonical(known)) == root);
        let workspace = position.map(|position| ids[position]);
        let parsed = Entry::deserialize(written);
        let entry = parsed.as_ref().ok();
        let runs_checks = entry.and_then(|entry| entry.run_checks).unwrap_or(true);
        let result_limit = entry.and_then(|entry| entry.result_limit).unwrap_or(DEFAULT_RESULT_LIMIT);
        let is_taken = integrations.iter().any(|earlier| earlier.workspace == workspace);
        let link = match (parsed, root, workspace) {
            (Err(error), _, _) => Err(invalid(&error.to_string())),
            (Ok(_), Some(_), Some(_)) if is_taken => Err(invalid("an earlier entry has the same root")),
            (Ok(entry), Some(root), Some(_)) => entry.open_link(root, programs),
            (Ok(entry), _, _) => Err(invalid(&format!("its root {} is not one of \"roots\"", entry.root.display()))),
        };
        integrations.push(Integration {
            workspace,
            link: link.map(Arc::new).map_err(|error| naming_the_entry(error, index)),
            has_credential_file: written.get("credentialFile").is_some(),
            runs_checks,
            result_limit,
        });
    }
    integrations
}

impl Entry {
    fn open_link(self, workdir: PathBuf, programs: &Programs) -> Result<Link, Error> {
        if self.result_limit.is_some_and(|limit| !RESULT_LIMITS.contains(&limit)) {
            return Err(invalid("\"resultLimit\" must be 4096 to 4194304"));
        }
        Link::open(LinkSettings {
            workdir,
            programs: programs.clone(),
            server: self.server,
            repository: self.repository,
            password_file: self.password_file.as_deref().map(expand_home),
            credential_file: self.credential_file.as_deref().map(expand_home),
            accepts_insecure_http: self.accept_insecure_http,
            may_lack_repository: false,
        })
    }
}

fn invalid(problem: &str) -> Error {
    Error::new(ErrorCode::InvalidOwngitEntry, problem)
}

fn naming_the_entry(error: Error, index: usize) -> Error {
    let message = format!("\"owngit\" entry {index} of the config: {error}; once that is fixed, save the config again");
    Error { message, ..error }
}
