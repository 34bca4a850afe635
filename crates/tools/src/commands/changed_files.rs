//! What a result says of the files that changed while a command ran.

use onputer_workspace::change::Status;
use onputer_workspace::command_changes::{CommandChanges, NotSaved};

use crate::output::page::{Page, Show, comma_list};

/// What the command destroyed beyond undo, if anything. A result says this before all else.
pub fn loss(changes: &CommandChanges) -> Option<String> {
    let lost = with_reasons(changes.lost());
    if lost.is_empty() {
        return None;
    }
    let is_cut = changes.not_saved_omitted > 0 && changes.not_saved.iter().all(|entry| entry.lost);
    let more = if is_cut { format!(" and up to {} more", changes.not_saved_omitted) } else { String::new() };
    Some(format!("LOST: these were not saved, and no undo can bring them back: {lost}{more}. Tell the user."))
}

fn with_reasons<'a>(entries: impl Iterator<Item = &'a NotSaved>) -> String {
    Vec::from_iter(entries.map(|entry| format!("{} ({})", entry.path, entry.reason))).join(", ")
}

/// Writes nothing if nothing has changed. The losses are not among it.
impl Show for CommandChanges {
    fn show(&self, page: &mut Page) {
        for is_uncertain in [false, true] {
            for status in [Status::Modified, Status::Added, Status::Deleted] {
                let files =
                    self.changed_files.iter().filter(|file| (file.status, file.uncertain) == (status, is_uncertain));
                let paths: Vec<_> = files.map(|file| &file.path).collect();
                if !paths.is_empty() {
                    let mark = if is_uncertain { "uncertain, " } else { "" };
                    page.line(format!("{mark}{status}: {}", comma_list(paths)));
                }
            }
        }
        page.omitted(self.changed_files_omitted, "changed file");
        if self.changed_files.iter().any(|file| file.uncertain) {
            page.line("(uncertain: perhaps the user's or another program's, so an undo leaves it)");
        }
        let not_saved = with_reasons(self.not_saved.iter().filter(|entry| !entry.lost));
        if !not_saved.is_empty() {
            page.warn(format!("changed, but not saved for undo: {not_saved}"));
            page.omitted(self.not_saved_omitted, "such path");
        }
        page.warn_each(&self.warnings);
    }
}
