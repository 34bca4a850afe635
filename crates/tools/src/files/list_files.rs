//! list_files.

use onputer_workspace::{EntryKind, Glob, Walk, WalkOptions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show, count};
use crate::tool::schema::{PathText, number};
use crate::tool::{Call, Profile, Tool, ToolError};

/// List files and folders, in path order. Follows .gitignore; links and private files are left out.
#[derive(Deserialize, JsonSchema)]
pub struct ListFiles {
    #[serde(default)]
    path: PathText,
    #[serde(default = "number::<2>")]
    #[schemars(range(min = 1, max = 100))]
    depth: usize,
    #[serde(default)]
    offset: usize,
    #[serde(default = "number::<100>")]
    #[schemars(range(min = 1, max = 500))]
    limit: usize,
    /// Like *.rs, within depth, or src/**/*.{ts,tsx}, at any depth.
    #[schemars(length(min = 1, max = 1000))]
    glob: Option<String>,
    #[serde(default)]
    include_ignored: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Listing {
    entries: Vec<ListedEntry>,
    next_offset: usize,
    has_more: bool,
    scan_truncated: bool,
    ignored_entries: usize,
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    folders_below_depth: usize,
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    unreadable_entries: usize,
}

#[derive(Serialize, JsonSchema)]
struct ListedEntry {
    path: String,
    #[serde(rename = "type")]
    kind: EntryKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
}

impl Tool for ListFiles {
    const NAME: &'static str = "list_files";
    const PROFILE: Profile = Profile::READ;
    type Output = Listing;

    fn run(self, call: &mut Call<'_>) -> Result<Listing, ToolError> {
        let glob = self.glob.as_deref().map(Glob::new).transpose()?;
        let reaches_any_depth = self.glob.as_ref().is_some_and(|glob| glob.contains("**"));
        let options = WalkOptions {
            marks_ignored: false,
            depth: if reaches_any_depth { None } else { Some(self.depth) },
            glob,
            include_ignored: self.include_ignored,
            deadline: Some(call.deadline),
        };
        let mut walk = Walk::new(call.workspace, &call.workspace.resolve_folder(&self.path)?, options)?;
        let found = walk.by_ref().skip(self.offset).take(self.limit + 1);
        let found: Vec<_> = found
            .map(|entry| ListedEntry { path: entry.path.to_string(), kind: entry.kind, bytes: entry.bytes() })
            .collect();
        let (entries, has_more) = budget::page(found, self.limit, PAGE_BYTES);
        Ok(Listing {
            next_offset: self.offset + entries.len(),
            entries,
            has_more,
            scan_truncated: !has_more && !walk.is_finished(),
            ignored_entries: walk.skipped.ignored,
            // Without a glob the folders themselves are listed, which says as much.
            folders_below_depth: if self.glob.is_some() { walk.skipped.too_deep } else { 0 },
            unreadable_entries: walk.skipped.unreadable.len(),
        })
    }
}

/// A smaller file can be read whole without a thought.
const NOTABLE_BYTES: u64 = 8 * 1024;

impl Show for Listing {
    fn show(&self, page: &mut Page) {
        if self.entries.is_empty() {
            page.none("entries", self.next_offset);
        }
        page.by_folder(self.entries.iter().map(|entry| match (entry.kind, entry.bytes) {
            (EntryKind::Directory, _) => (entry.path.as_str(), "/".to_owned()),
            (_, Some(bytes @ NOTABLE_BYTES..)) => (entry.path.as_str(), format!(" ({} KB)", bytes / 1024)),
            _ => (entry.path.as_str(), String::new()),
        }));
        if self.ignored_entries > 0 {
            page.warn(format!("{} ignored; see include_ignored", self.ignored_entries));
        }
        if self.folders_below_depth > 0 {
            page.warn(format!("{} below `depth` not searched", count(self.folders_below_depth, "folder")));
        }
        if self.unreadable_entries > 0 {
            page.warn(format!("{} could not be read", self.unreadable_entries));
        }
        if self.scan_truncated {
            page.warn("Time ran out before the end; narrow `path`.");
        }
        page.more(self.has_more, self.next_offset);
    }
}
