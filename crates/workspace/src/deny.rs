//! Which names and files no tool may open.

use std::path::{Path, PathBuf};

use parking_lot::RwLock;

use crate::credential_stores::is_credential_store;
use crate::folded_name::folded_names;
use crate::{fold, path};

const NAMES: &[&str] = &[
    ".git",
    ".onputer",
    ".ssh",
    ".aws",
    ".azure",
    ".gnupg",
    ".npmrc",
    ".pypirc",
    ".netrc",
    "_netrc",
    ".git-credentials",
    ".pgpass",
    ".my.cnf",
    ".s3cfg",
    ".boto",
    ".vault-token",
    ".cloudflared",
    ".password-store",
    ".thunderbird",
    ".claude.json",
    ".zsh_sessions",
    ".bash_sessions",
    ".histfile",
    "fish_history",
    "consolehost_history.txt",
];
const ENDINGS: [&str; 4] = [".pem", ".key", ".p12", ".pfx"];
const ENV_TEMPLATES: [&str; 3] = [".env.example", ".env.sample", ".env.template"];
const SSH_KEYS: [&str; 5] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_xmss"];

/// Whether a name is denied in every folder.
pub fn is_denied_name(name: &str) -> bool {
    is_denied_folded_name(&fold(name))
}

/// Whether a folder's entry is denied, by its name or by its place. `folder` gives the folder's absolute path.
pub fn is_denied_entry(name: &str, folder: impl Fn() -> PathBuf) -> bool {
    let name = fold(name);
    is_denied_folded_name(&name) || is_credential_store(&name, folder)
}

/// The outermost denied file or folder on a path below `root`, as the start of that path.
pub fn private_top<'a>(root: &Path, path: &'a str) -> Option<&'a str> {
    let mut start = 0;
    for name in path.split('/') {
        if is_denied_entry(name, || root.join(&path[..start])) {
            return Some(&path[..start + name.len()]);
        }
        start += name.len() + 1;
    }
    None
}

fn is_denied_folded_name(name: &str) -> bool {
    NAMES.contains(&name)
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || (name.starts_with(".env") && !ENV_TEMPLATES.contains(&name))
        || (SSH_KEYS.iter().any(|key| name.starts_with(key)) && !name.ends_with(".pub"))
        // What was typed into a shell or a database's prompt, passwords included.
        || (name.starts_with('.') && name.ends_with("_history"))
        || is_temporary_name(name)
}

/// Whether it is the name of a file that a write has staged.
pub fn is_temporary_name(name: &str) -> bool {
    name.starts_with(".onputer-") && name.ends_with(".tmp")
}

/// The server's own files and folders, which are denied by real path wherever they are kept.
#[derive(Default)]
pub struct Protected(RwLock<Vec<PathBuf>>);

impl Protected {
    /// The paths need not exist yet. A workspace that is open already learns of them in `note_protected_files`.
    pub fn add(&self, paths: &[PathBuf]) {
        for path in paths.iter().map(|own| path::nearly_canonical(own)) {
            let mut known = self.0.write();
            if !known.contains(&path) {
                known.push(path);
            }
        }
    }

    pub(super) fn under(&self, root: &Path) -> Vec<String> {
        let root = folded_names(root);
        let relative = |path: Vec<String>| match path.strip_prefix(root.as_slice()) {
            Some(below) => Some(below.join("/")),
            None => root.starts_with(&path).then(String::new),
        };
        self.0.read().iter().filter_map(|path| relative(folded_names(path))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_names_are_denied_in_any_spelling() {
        for name in [".GIT", ".envrc", ".Env.local", "a.PEM", "id_rsa", "id_ed25519_sk", ".ſsh", ".g\u{200c}it"] {
            assert!(is_denied_name(name), "{name}");
        }
        for name in [".env.example", ".gitignore", "id_rsa.pub", "id_generator.py", "dist", "key", "environment"] {
            assert!(!is_denied_name(name), "{name}");
        }
    }
}
