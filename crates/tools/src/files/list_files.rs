//! The `list_files` tool.

use std::cmp::Reverse;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use onputer_base::text::is_document_extension;
use onputer_journal::log::Time;
use onputer_workspace::{
    Entry, EntryKind, Glob, Walk, WalkOptions, WorkspacePath, find_duplicates, stem_and_extension,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show, count, listable};
use crate::tool::schema::{PathText, number};
use crate::tool::{Call, Profile, Tool, ToolError};

const MAX_DEPTH: usize = 100;
/// A smaller file can be read whole without a thought.
const NOTABLE_BYTES: u64 = 8 * 1024;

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
    /// Files at any depth, the newest or the largest first.
    sort: Option<Order>,
    /// Groups of files with the same content, at any depth.
    #[serde(default)]
    duplicates: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Order {
    Modified,
    Size,
}

#[derive(Default, Serialize, JsonSchema)]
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
    #[serde(skip)]
    layout: Layout,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Layout {
    #[default]
    ByFolder,
    Sorted,
    Duplicates,
}

#[derive(Clone, Serialize, JsonSchema)]
struct ListedEntry {
    #[serde(serialize_with = "as_text")]
    #[schemars(with = "String")]
    path: WorkspacePath,
    #[serde(rename = "type")]
    kind: EntryKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    modified: Option<Time>,
    /// With `duplicates`: the files that have the same number here have the same content.
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<usize>,
}

fn as_text<S: serde::Serializer>(path: &WorkspacePath, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(path.as_str())
}

impl ListedEntry {
    fn of(entry: Entry) -> Self {
        let stamp = if entry.kind == EntryKind::File { entry.stamp() } else { None };
        let modified = stamp.and_then(|stamp| Timestamp::from_nanosecond(stamp.modified.into()).ok());
        Self {
            path: entry.path,
            kind: entry.kind,
            bytes: stamp.map(|stamp| stamp.size),
            modified: modified.map(Time),
            group: None,
        }
    }
}

impl Tool for ListFiles {
    const NAME: &'static str = "list_files";
    const PROFILE: Profile = Profile::READ;
    type Output = Listing;

    /// The newest file of a folder, or a copy, may lie at any depth.
    fn respell(given: &mut Map<String, Value>) {
        let is_given =
            |name| given.get(name).is_some_and(|value| !value.is_null() && *value != false && *value != "false");
        if (is_given("sort") || is_given("duplicates")) && !is_given("depth") {
            given.insert("depth".to_owned(), MAX_DEPTH.into());
        }
    }

    fn run(self, call: &mut Call<'_>) -> Result<Listing, ToolError> {
        let layout = match self.sort {
            _ if self.duplicates => Layout::Duplicates,
            Some(_) => Layout::Sorted,
            None => Layout::ByFolder,
        };
        let reaches_any_depth = self.glob.as_ref().is_some_and(|glob| glob.contains("**"));
        let options = WalkOptions {
            marks_ignored: false,
            depth: if reaches_any_depth { None } else { Some(self.depth) },
            glob: self.glob.as_deref().map(Glob::new).transpose()?,
            include_ignored: self.include_ignored,
            deadline: Some(call.deadline),
        };
        let mut walk = Walk::new(call.workspace, &call.workspace.resolve_folder(&self.path)?, options)?;
        let mut listing = Listing { layout, ..Listing::default() };
        let found: Vec<_> = if layout == Layout::ByFolder {
            walk.by_ref().skip(self.offset).take(self.limit + 1).map(ListedEntry::of).collect()
        } else {
            self.ordered_files(call, &mut walk, &mut listing)
                .into_iter()
                .skip(self.offset)
                .take(self.limit + 1)
                .collect()
        };
        (listing.entries, listing.has_more) = budget::page(found, self.limit, PAGE_BYTES);
        listing.next_offset = self.offset + listing.entries.len();
        let has_stopped_at_full_page = listing.has_more && layout == Layout::ByFolder;
        listing.scan_truncated |= !(walk.is_finished() || has_stopped_at_full_page);
        listing.ignored_entries = walk.skipped.ignored;
        listing.unreadable_entries += walk.skipped.unreadable.len();
        // Otherwise the folders themselves are listed, which says as much.
        if self.glob.is_some() || layout != Layout::ByFolder {
            listing.folders_below_depth = walk.skipped.too_deep;
        }
        Ok(listing)
    }
}

impl ListFiles {
    /// All the files, or all the duplicates, in the order that was asked for. Notes in `listing` what was not compared.
    fn ordered_files(&self, call: &Call<'_>, walk: &mut Walk<'_>, listing: &mut Listing) -> Vec<ListedEntry> {
        let mut files = Vec::from_iter(walk.filter(|entry| entry.kind == EntryKind::File).map(ListedEntry::of));
        match self.sort {
            Some(Order::Modified) => files.sort_by_key(|file| Reverse(file.modified)),
            Some(Order::Size) => files.sort_by_key(|file| Reverse(file.bytes)),
            None => {}
        }
        if !self.duplicates {
            return files;
        }
        let sizes = Vec::from_iter(files.iter().map(|file| (&file.path, file.bytes.unwrap_or_default())));
        let duplicates = find_duplicates(call.workspace, &sizes, call.deadline);
        listing.scan_truncated = duplicates.ran_out_of_time;
        listing.unreadable_entries = duplicates.unreadable;
        let mut grouped = Vec::new();
        for (indexes, group) in duplicates.groups.iter().zip(1..) {
            grouped.extend(indexes.iter().map(|index| ListedEntry { group: Some(group), ..files[*index].clone() }));
        }
        grouped
    }
}

impl ListedEntry {
    /// The time is the user's own, so that "yesterday" means the same to both.
    fn modified_text(&self, format: &str) -> Option<String> {
        Some(TimeZone::system().to_datetime(self.modified?.0).strftime(format).to_string())
    }

    fn size_text(&self) -> String {
        match self.bytes.unwrap_or_default() {
            bytes @ NOTABLE_BYTES.. => format!("{} KB", bytes / 1024),
            bytes => format!("{bytes} B"),
        }
    }

    /// What follows its name in its folder's line. The date of a document tells versions apart, where code has Git.
    fn brief_facts(&self) -> String {
        if self.kind == EntryKind::Directory {
            return "/".to_owned();
        }
        let mut facts = Vec::new();
        if self.bytes >= Some(NOTABLE_BYTES) {
            facts.push(self.size_text());
        }
        if is_document_extension(stem_and_extension(self.path.as_str()).1) {
            facts.extend(self.modified_text("%Y-%m-%d"));
        }
        if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(" ")) }
    }

    fn line(&self) -> String {
        let modified = self.modified_text("%Y-%m-%d %H:%M").unwrap_or_default();
        format!("{}, {}, {modified}", listable(self.path.as_str()), self.size_text())
    }
}

impl Show for Listing {
    fn show(&self, page: &mut Page) {
        if self.entries.is_empty() {
            page.none(if self.layout == Layout::Duplicates { "duplicates" } else { "entries" }, self.next_offset);
        }
        if self.layout == Layout::ByFolder {
            page.by_folder(self.entries.iter().map(|entry| (entry.path.as_str(), entry.brief_facts())));
        } else {
            for same_group in self.entries.chunk_by(|left, right| left.group == right.group) {
                if let Some(group) = same_group[0].group {
                    page.heading(format!("group {group}"));
                }
                for entry in same_group {
                    page.item(entry.line());
                }
            }
        }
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
