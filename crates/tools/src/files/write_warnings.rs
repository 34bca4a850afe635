//! What a write is about to do that its caller probably does not mean.

use onputer_base::redact::MASK;
use onputer_base::text::{Charset, Container, Text, brief_list, is_document_extension};
use onputer_workspace::change::{Node, Side};
use onputer_workspace::{Plan, WorkspacePath, stem_and_extension};

const POWERSHELL_ENDINGS: [&str; 3] = [".ps1", ".psm1", ".psd1"];
const MAX_NAMED_PATHS: usize = 5;

/// What matters here of one version of a file.
#[derive(Default)]
struct VersionFacts {
    masks: usize,
    is_misread_script: bool,
    is_named_as_document: bool,
}

/// Only what the plan brings in is warned of. `charset` is what the caller named, if anything.
pub fn of(plan: &Plan, charset: Option<Charset>) -> Vec<String> {
    let mut with_masks = Vec::new();
    let mut misread = Vec::new();
    let mut misnamed = Vec::new();
    for change in &plan.changes {
        let Some(written) = &change.after else { continue };
        let after = facts_of(plan, written, charset);
        let before = change.before.as_ref().map(|side| facts_of(plan, side, charset)).unwrap_or_default();
        if after.masks > before.masks {
            with_masks.push(&written.path);
        }
        if after.is_misread_script && !before.is_misread_script {
            misread.push(&written.path);
        }
        if after.is_named_as_document && !before.is_named_as_document {
            misnamed.push(&written.path);
        }
    }
    let mut warnings = Vec::new();
    if !with_masks.is_empty() {
        warnings.push(format!(
            "This puts {MASK} into {}. In a command's output it stands for a hidden value; read_file gives the true \
             text.",
            brief_list(&with_masks, MAX_NAMED_PATHS)
        ));
    }
    if !misread.is_empty() {
        warnings.push(format!(
            "Windows PowerShell 5.1 will misread the non-ASCII text in {}; start the content with \\ufeff, a BOM.",
            brief_list(&misread, MAX_NAMED_PATHS)
        ));
    }
    if !misnamed.is_empty() {
        warnings.push(format!(
            "This puts plain text under a document's name, so its program may refuse to open {}. Use a name such as \
             .txt, .md, .csv or .html, or make a DOCX, HWPX or XLSX with create_document.",
            brief_list(&misnamed, MAX_NAMED_PATHS)
        ));
    }
    warnings
}

fn facts_of(plan: &Plan, side: &Side<WorkspacePath>, charset: Option<Charset>) -> VersionFacts {
    let bytes = Node::bytes(Some(&side.node), &plan.contents).unwrap_or_default();
    let Ok(text) = Text::decode(&bytes, charset) else { return VersionFacts::default() };
    let name = side.path.as_str().to_ascii_lowercase();
    // Windows PowerShell reads a script without a BOM in the system's code page.
    let is_unmarked_utf8 = text.charset == Charset::default() && !text.has_bom;
    let is_script = POWERSHELL_ENDINGS.iter().any(|ending| name.ends_with(ending));
    VersionFacts {
        masks: memchr::memmem::find_iter(text.content.as_bytes(), MASK).count(),
        is_misread_script: is_script && is_unmarked_utf8 && !text.content.is_ascii(),
        is_named_as_document: is_document_extension(stem_and_extension(&name).1) && Container::of(&bytes).is_none(),
    }
}
