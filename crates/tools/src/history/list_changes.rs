//! The `list_changes` tool.

use std::time::Instant;

use jiff::Timestamp;
use onputer_base::id::{OperationId, TaskId};
use onputer_base::redact;
use onputer_journal::log::Time;
use onputer_journal::timeline::net::{self, ChangeRun};
use onputer_journal::timeline::{ChangeFilter, RecordedChange};
use onputer_workspace::change::{Node, Status};
use onputer_workspace::{ListedChange, MAX_WRITE_BYTES};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::named_encoding::named_encoding;
use super::since::Since;
use crate::files::diff_text::DiffText;
use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show, short_id};
use crate::tool::schema::{PathText, number};
use crate::tool::{Call, Profile, Tool, ToolError};

const SHOWN_CALLS: usize = 3;
/// The size of one file's diff among others.
const DIFF_BYTES: usize = 6000;
/// The size of the diff of a file that was asked for by its path.
const WHOLE_DIFF_BYTES: usize = 29_000;
/// The size of a page for `onputer changes`, whatever its `limit`. That command prints every change, and each page takes
/// a reading of the whole timeline. An answer holds its result twice, and must stay below 4 MiB.
const OWNERS_PAGE_BYTES: usize = 1_200_000;

/// The net file changes by tools and during commands, by path: who made them, and whether each is `undone`, `uncertain`
/// or has `changed_since`. With neither `since` nor `task_id`, all that are on record.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct ListChanges {
    /// An RFC 3339 time, or the operation_id of the first call.
    pub since: Option<Since>,
    pub task_id: Option<TaskId>,
    /// A file or folder.
    pub path: Option<PathText>,
    /// A connection's name or id.
    #[schemars(length(min = 1, max = 100))]
    pub connection: Option<String>,
    #[serde(default)]
    pub with_diff: bool,
    #[serde(default)]
    pub offset: usize,
    #[serde(default = "number::<50>")]
    #[schemars(range(min = 1, max = 500))]
    pub limit: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Changes {
    pub changes: Vec<NetChange>,
    pub total: usize,
    pub has_more: bool,
    pub next_offset: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct NetChange {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_path: Option<String>,
    pub status: Status,
    pub undone: bool,
    pub changed_since: bool,
    /// It changed while a command ran, but the user or another program may have done it.
    #[serde(default, skip_serializing_if = "onputer_base::omit::is_false")]
    pub uncertain: bool,
    /// The last calls, oldest first.
    pub by: Vec<Author>,
    #[serde(default, skip_serializing_if = "onputer_base::omit::is_zero")]
    pub by_omitted: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Author {
    pub tool: String,
    pub task_id: TaskId,
    pub operation_id: OperationId,
    pub time: String,
    /// The connection's name. There is none for the owner's token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connection: Option<String>,
}

impl Tool for ListChanges {
    const NAME: &'static str = "list_changes";
    const PROFILE: Profile = Profile::BROWSE;
    type Output = Changes;

    fn run(self, call: &mut Call<'_>) -> Result<Changes, ToolError> {
        let services = call.services;
        if let Some(id) = self.task_id {
            services.history.task_in_timeline(call.workspace.key(), id)?;
        }
        let path = self
            .path
            .as_ref()
            .map(|path| call.workspace.relative_path(path))
            .transpose()?
            .filter(|path| !path.is_empty());
        let filter = ChangeFilter {
            since: self.since.map(|since| since.resolve(call)).transpose()?.map(|since| since.point),
            task_id: self.task_id,
            connection_id: self.connection.map(|given| connection_id(call, given)).transpose()?,
            path: path.clone(),
            ..ChangeFilter::default()
        };
        services.snapshots.catch_up(call.workspace_id);
        let found = services.history.changes(call.workspace.key(), |view| view.find(&filter));
        let mut runs = net::runs(found?);
        // A name can have come to be one of the server's own since, as when it is made OwnGit's password file.
        let workspace = services.workspaces.with_private_files(call.workspace_id);
        runs.retain(|run| !run.change.sides().any(|side| workspace.is_denied(&side.path)));
        // A tool can have changed a private file only before its name came to be denied.
        let is_of_command = |run: &ChangeRun| run.entries.iter().any(|entry| entry.details.is_of_command);
        runs.retain(|run| is_of_command(run) || !run.change.sides().any(|side| call.workspace.is_denied(&side.path)));
        let named = net::listed(workspace.root(), &runs);

        let total = named.len();
        let describe = |listed: ListedChange<'_, ChangeRun>| {
            let diff_bytes = if path.as_ref() == Some(&listed.name) { WHOLE_DIFF_BYTES } else { DIFF_BYTES };
            let diff = match listed.items[..] {
                _ if !self.with_diff => None,
                [run] if !listed.is_private => Some(diff(call, run, diff_bytes)),
                _ => Some("[no diff: it is private]".to_owned()),
            };
            NetChange { diff, ..NetChange::new(call, listed) }
        };
        let (limit, page_bytes) =
            if call.caller.is_in_person { (usize::MAX, OWNERS_PAGE_BYTES) } else { (self.limit, PAGE_BYTES) };
        let mut described = named.into_iter().skip(self.offset).take(limit).map(describe);
        // The first change is given however large it is, so that paging moves on.
        let mut changes = Vec::from_iter(described.next());
        let room = page_bytes.saturating_sub(budget::serialized_bytes(&changes));
        changes.extend(budget::take_json(described.take_while(|_| Instant::now() < call.deadline), room));
        let next_offset = total.min(self.offset + changes.len());
        Ok(Changes { changes, total, has_more: next_offset < total, next_offset })
    }
}

/// A result shows a connection by its name, so that is taken too. Any other text counts as an id, which may be that of
/// a connection that has been revoked.
fn connection_id(call: &Call<'_>, given: String) -> Result<String, ToolError> {
    let mut named = call.services.connections.connections(Timestamp::now()).unwrap_or_default();
    named.retain(|grant| grant.name == given);
    match &named[..] {
        [] => Ok(given),
        [only] => Ok(only.id.clone()),
        _ => Err(ToolError::invalid_argument("several connections have that name; give an id, which read_task shows")),
    }
}

impl Show for Changes {
    fn show(&self, page: &mut Page) {
        if self.changes.is_empty() {
            page.none("changes on record", self.next_offset);
        }
        for NetChange { path, old_path, status, undone, changed_since, uncertain, by, by_omitted, diff } in
            &self.changes
        {
            let mut item = match old_path {
                Some(old_path) => format!("moved {old_path} to {path}"),
                None => format!("{status} {path}"),
            };
            let author = |Author { tool, operation_id, connection, .. }: &Author| match connection {
                Some(name) => format!("{tool} {} of {name:?}", short_id(operation_id)),
                None => format!("{tool} {}", short_id(operation_id)),
            };
            item += &format!(", by {}", Vec::from_iter(by.iter().map(author)).join(", "));
            if *by_omitted > 0 {
                item += &format!(" and {by_omitted} earlier");
            }
            if *uncertain {
                item += "; uncertain";
            }
            if *undone {
                item += "; undone";
            }
            if *changed_since {
                item += "; changed since";
            }
            page.item(item);
            page.diff(diff.as_deref().unwrap_or_default());
        }
        page.more(self.has_more, self.next_offset);
    }
}

impl NetChange {
    fn new(
        call: &Call<'_>,
        ListedChange { name, status, old_name, is_private, items }: ListedChange<'_, ChangeRun>,
    ) -> Self {
        let mut entries: Vec<_> = items.iter().flat_map(|run| &run.entries).collect();
        entries.sort_by_key(|entry| entry.moment());
        entries.dedup_by_key(|entry| entry.record.id);
        let mut by: Vec<_> = entries.into_iter().map(Author::of).collect();
        by.dedup_by_key(|author| author.operation_id);
        let by_omitted = by.len().saturating_sub(SHOWN_CALLS);
        by.drain(..by_omitted);
        Self {
            path: name,
            old_path: old_name,
            status,
            undone: items.iter().all(|run| run.is_undone),
            changed_since: !is_private && items.iter().any(|run| run.has_changed_since(call.workspace)),
            uncertain: items.iter().any(|run| run.is_uncertain),
            by,
            by_omitted,
            diff: None,
        }
    }
}

impl Author {
    fn of(RecordedChange { record, .. }: &RecordedChange) -> Self {
        Self {
            tool: record.tool.clone(),
            task_id: record.id.task_id,
            operation_id: record.id.operation_id,
            time: Time(Timestamp::from_microsecond(record.time).unwrap_or_default()).to_string(),
            connection: record.connection.as_ref().map(|connection| connection.name.clone()),
        }
    }
}

/// The diff of a net change. It is masked, as every diff of the history is.
fn diff(call: &Call<'_>, run: &ChangeRun, most_bytes: usize) -> String {
    let [before, after] = [&run.change.before, &run.change.after].map(|side| side.as_ref().map(|side| &side.node));
    let mut diff = match (before.and_then(Node::mode), after.and_then(Node::mode)) {
        (Some(old), Some(new)) if old != new => format!("mode {old:o} -> {new:o}\n"),
        _ => String::new(),
    };
    if before.zip(after).is_some_and(|(before, after)| before.has_content_of(after)) {
        return diff;
    }
    match (text(call, run, before, run.entries.first()), text(call, run, after, run.entries.last())) {
        (Ok(old), Ok(new)) if old == new && before.is_some() && after.is_some() => {
            diff += "[the text is the same; only the encoding, the BOM or a document's formatting differs]"
        }
        (Ok(old), Ok(new)) => diff += &redact::hunks_without_keys(&old, &new, 3),
        (Err(reason), _) | (_, Err(reason)) => diff += &format!("[no diff: {reason}]"),
    }
    let masked = call.services.redactor.mask(&diff);
    let shown = budget::fit_json(&masked, most_bytes);
    if shown.len() == masked.len() {
        shown.to_owned()
    } else if most_bytes < WHOLE_DIFF_BYTES {
        format!("{shown}\n[cut; pass this file as `path` for more]")
    } else {
        format!("{shown}\n[cut]")
    }
}

/// The text of one side of an entry, or why there is none.
fn text(
    call: &Call<'_>,
    run: &ChangeRun,
    node: Option<&Node>,
    entry: Option<&RecordedChange>,
) -> Result<String, String> {
    if node.is_some_and(|node| node.size() > MAX_WRITE_BYTES) {
        return Err("the file is too large".to_owned());
    }
    let (Some(node), Some(entry)) = (node, entry) else { return Ok(String::new()) };
    let bytes = call.services.history.bytes_of(entry, node).ok_or("its content was not saved")?;
    let charset = named_encoding(&call.services.history, &run.entries, node);
    DiffText::in_a_read(call, charset).text(&bytes)
}
