//! The places in a home folder where programs keep their sign-ins.
//!
//! Each is known by the last names of its path, not by where the home is. So it is found in a copy of a home too, in
//! another user's, and in the Windows home as WSL sees it.

use std::path::PathBuf;

use crate::fold;

/// The folders just above each store, and its name. All are folded.
const STORES: &[(&str, &str)] = &[
    // Tools for clouds, code hosts and package registries.
    (".config", "gh"),
    (".config", "glab-cli"),
    (".config", "hub"),
    (".config", "gcloud"),
    (".config", "doctl"),
    (".config", "rclone"),
    (".config", "github-copilot"),
    (".config", "op"),
    (".config", "ngrok"),
    (".config/git", "credentials"),
    (".config/containers", "auth.json"),
    (".config/pypoetry", "auth.toml"),
    ("appdata/roaming", "github cli"),
    ("appdata/roaming", "gcloud"),
    ("appdata/roaming", "rclone"),
    ("appdata/roaming/nuget", "nuget.config"),
    ("appdata/local", "ngrok"),
    ("library/application support", "ngrok"),
    (".docker", "config.json"),
    (".kube", "config"),
    (".kube", "cache"),
    (".cargo", "credentials"),
    (".cargo", "credentials.toml"),
    (".gem", "credentials"),
    (".m2", "settings.xml"),
    (".gradle", "gradle.properties"),
    (".terraform.d", "credentials.tfrc.json"),
    (".cache/huggingface", "token"),
    (".cache/huggingface", "stored_tokens"),
    // Coding agents and chat apps.
    (".claude", ".credentials.json"),
    (".codex", "auth.json"),
    (".gemini", "oauth_creds.json"),
    ("appdata/roaming", "claude"),
    ("library/application support", "claude"),
    // The system's own stores.
    (".local/share", "keyrings"),
    (".local/share", "kwalletd"),
    ("library", "keychains"),
    ("library", "cookies"),
    ("appdata/roaming/microsoft", "credentials"),
    ("appdata/roaming/microsoft", "protect"),
    ("appdata/local/microsoft", "credentials"),
    ("appdata/local/microsoft", "vault"),
    // The profiles of browsers and mail programs, with their cookies and saved passwords.
    (".mozilla", "firefox"),
    (".config/mozilla", "firefox"),
    (".config", "google-chrome"),
    (".config", "chromium"),
    (".config", "microsoft-edge"),
    (".config", "bravesoftware"),
    (".config", "naver-whale"),
    ("snap/chromium/common", "chromium"),
    (".var/app", "com.google.chrome"),
    (".var/app", "org.chromium.chromium"),
    (".var/app", "com.microsoft.edge"),
    (".var/app", "com.brave.browser"),
    (".var/app", "org.mozilla.firefox"),
    ("appdata/roaming/mozilla", "firefox"),
    ("appdata/roaming", "thunderbird"),
    ("appdata/local/google/chrome", "user data"),
    ("appdata/local/microsoft/edge", "user data"),
    ("appdata/local/naver/naver whale", "user data"),
    ("appdata/local", "bravesoftware"),
    ("library", "safari"),
    ("library/application support", "firefox"),
    ("library/application support/google", "chrome"),
    ("library/application support", "microsoft edge"),
    ("library/application support", "bravesoftware"),
    ("library/application support/naver", "whale"),
    // Korea's joint certificates, with which banks and offices are signed in to.
    ("appdata/locallow", "npki"),
];

/// Whether a folder's entry is such a store. The folder's absolute path is asked for only if the name could be one.
pub fn is_credential_store(folded_name: &str, folder: impl Fn() -> PathBuf) -> bool {
    let mut candidates = STORES.iter().filter(|(_, name)| *name == folded_name);
    candidates.any(|(above, _)| {
        let folder = folder();
        let mut names = folder.iter().rev().map(|name| fold(&name.to_string_lossy()));
        above.rsplit('/').all(|wanted| names.next().is_some_and(|name| name == wanted))
    })
}
