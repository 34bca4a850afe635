//! Changes as a list shows them. Of a private file it shows only the name, and of a private folder, such as `.git`,
//! only the folder.

use std::collections::HashMap;
use std::path::Path;

use crate::change::{Change, ImpliedFolders, Status};
use crate::deny::private_top;

/// One line of a list.
pub struct ListedChange<'a, T> {
    /// A folder's name ends with a `/`.
    pub name: String,
    pub status: Status,
    /// The old name of a file that has moved.
    pub old_name: Option<String>,
    /// Nothing may be shown of its content: no lines, no hash and no size.
    pub is_private: bool,
    /// One item, or all of those in a private folder. It is never empty.
    pub items: Vec<&'a T>,
}

/// The lines keep the order of the items. A folder that comes or goes with something in it has none.
pub fn list_changes<'a, T, P: AsRef<str> + PartialEq + 'a>(
    root: &Path,
    items: impl IntoIterator<Item = &'a T> + Clone,
    change_of: impl Fn(&'a T) -> &'a Change<P>,
) -> Vec<ListedChange<'a, T>> {
    let implied = ImpliedFolders::of(items.clone().into_iter().map(&change_of));
    let mut listed = Vec::<ListedChange<'a, T>>::new();
    let mut private_folders = HashMap::new();
    for item in items {
        let change = change_of(item);
        let Some(path) = change.path().map(AsRef::as_ref) else { continue };
        match private_top(root, path) {
            Some(top) if top != path || change.is_about_folder() => {
                let index = *private_folders.entry(top).or_insert(listed.len());
                if index == listed.len() {
                    let name = format!("{top}/");
                    let status = Status::Modified;
                    listed.push(ListedChange { name, status, old_name: None, is_private: true, items: Vec::new() });
                }
                listed[index].items.push(item);
                if top == path {
                    listed[index].status = change.status();
                }
            }
            top => {
                let Some(name) = implied.name(change) else { continue };
                let old_path = change.moved_from().map(AsRef::as_ref);
                let old_top = old_path.and_then(|old| private_top(root, old));
                listed.push(ListedChange {
                    name,
                    status: change.status(),
                    old_name: old_top.or(old_path).map(str::to_owned),
                    is_private: top.is_some() || old_top.is_some(),
                    items: vec![item],
                });
            }
        }
    }
    listed
}

/// The name under which a list shows a path: its own, or that of the private folder that it is in.
pub fn listed_name(root: &Path, path: &str) -> String {
    match private_top(root, path) {
        Some(top) if top != path => format!("{top}/"),
        _ => path.to_owned(),
    }
}
