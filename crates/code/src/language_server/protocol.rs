//! The little of the Language Server Protocol that is used. These types ask for no more than is read, since real
//! servers stray from the rest: gopls leaves the `kind` of its reports empty.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

pub const METHOD_NOT_FOUND: i64 = -32601;
/// With these codes, the server has dropped a request because something changed, and wants to be asked again.
pub const ASK_AGAIN: [i64; 3] = [-32800, -32801, -32802];
/// Progress under this token is the answering of our question, and no sign that the server is not ready.
pub const OWN_TOKEN: &str = "onputer";

/// The severities of a diagnostic that are more than advice.
pub const ERROR: u8 = 1;
pub const WARNING: u8 = 2;

/// The line and the character count from 0, and the character in UTF-16 units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub character: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Span {
    pub start: Position,
    pub end: Position,
}

#[derive(Deserialize)]
pub struct Location {
    #[serde(alias = "targetUri")]
    pub uri: String,
    #[serde(alias = "targetSelectionRange")]
    pub range: Span,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Definitions {
    Many(Vec<Location>),
    One(Location),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TextEdit {
    pub range: Span,
    pub new_text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceEdit {
    pub changes: Option<BTreeMap<String, Vec<TextEdit>>>,
    /// If this is given, `changes` does not count.
    pub document_changes: Option<Vec<DocumentChange>>,
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum DocumentChange {
    Edits {
        text_document: Document,
        edits: Vec<TextEdit>,
    },
    /// Creates, moves or deletes a file.
    FileOperation(IgnoredAny),
}

#[derive(Deserialize)]
pub struct Document {
    pub uri: String,
}

#[derive(Clone, Deserialize)]
pub struct Diagnostic {
    pub range: Span,
    pub severity: Option<u8>,
    /// The code is a number or a string.
    pub code: Option<Value>,
    pub message: String,
}

#[derive(Deserialize)]
pub struct DiagnosticReport {
    pub items: Option<Vec<Diagnostic>>,
}

#[derive(Clone, Deserialize)]
pub struct Published {
    pub uri: String,
    pub version: Option<i64>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileChange {
    Created = 1,
    Changed = 2,
    Deleted = 3,
}

/// `path` is absolute.
pub fn uri_of(path: &Path) -> String {
    Url::from_file_path(path).map(String::from).unwrap_or_default()
}

/// Servers spell one path in different ways, such as `c%3A` for `C:`, so URIs are never compared.
pub fn path_of(uri: &str) -> Option<PathBuf> {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    // Rust compares drive letters without regard to case, so they need no folding here.
    url.to_file_path().ok()
}

pub fn initialize(root: &Path, options: &Value) -> Value {
    let uri = uri_of(root);
    json!({
        // In a sandbox the server could not see this process, and would end at once.
        "processId": null,
        "clientInfo": {"name": "onputer"},
        "locale": "en",
        "rootUri": uri,
        "workspaceFolders": [{"uri": uri, "name": "workspace"}],
        "initializationOptions": options,
        "capabilities": {
            "window": {"workDoneProgress": true},
            "experimental": {"serverStatusNotification": true},
            "workspace": {
                "configuration": true,
                "workspaceFolders": true,
                "didChangeWatchedFiles": {"dynamicRegistration": true},
                "workspaceEdit": {"documentChanges": true},
            },
            "textDocument": {
                "diagnostic": {"dynamicRegistration": true},
                "publishDiagnostics": {"versionSupport": true},
            },
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_survives_its_uri() {
        let path = std::env::temp_dir().join("한글 폴더").join("a#1 100%.ts");
        assert_eq!(path_of(&uri_of(&path)), Some(path));
        assert_eq!(path_of("bundled:///libs/lib.es5.d.ts"), None);
    }

    #[cfg(windows)]
    #[test]
    fn the_spellings_of_a_drive_are_one_path() {
        for uri in ["file:///c%3A/a/b.ts", "file:///C:/a/b.ts", "file:///c:/a/b.ts"] {
            assert_eq!(path_of(uri).unwrap(), Path::new(r"C:\a\b.ts"));
        }
    }
}
