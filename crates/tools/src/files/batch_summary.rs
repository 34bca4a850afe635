//! A large batch of changes, summed up by what was done in which folder.

use onputer_base::text::abridge;
use onputer_workspace::split;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::output::page::{Page, Show, comma_list, count};

/// A batch of up to this many changes is listed whole, and a larger one in at most this many groups.
const MAX_LINES: usize = 20;
const MAX_EXAMPLES: usize = 3;
const MAX_EXAMPLE_CHARS: usize = 60;

/// One change of a batch.
pub struct BatchItem<'a> {
    pub action: String,
    pub path: &'a str,
    pub to: Option<&'a str>,
}

/// It is empty for a batch that is small enough to list.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct BatchSummary(Vec<Group>);

#[derive(Serialize, Deserialize, JsonSchema)]
struct Group {
    action: String,
    /// The last group of an action has no folder if it stands for several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    folder: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    to_folder: Option<String>,
    count: usize,
    /// The names of its first entries.
    examples: Vec<String>,
}

fn folder_of(path: &str) -> String {
    match split(path.trim_end_matches('/')).0 {
        "" => "./".to_owned(),
        folder => format!("{folder}/"),
    }
}

impl BatchSummary {
    pub fn of(items: &[BatchItem<'_>]) -> Self {
        let mut summary = Self::default();
        if items.len() > MAX_LINES {
            for item in items {
                summary.add(item);
            }
        }
        summary
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn add(&mut self, item: &BatchItem<'_>) {
        let mut folder = Some(folder_of(item.path));
        let mut to_folder = item.to.map(folder_of);
        if self.position(&item.action, &folder, &to_folder).is_none() && self.0.len() >= MAX_LINES {
            (folder, to_folder) = (None, None);
        }
        let name = match folder.as_deref() {
            Some(folder) => item.path.strip_prefix(folder).unwrap_or(item.path),
            None => item.path,
        };
        let name = abridge(name, MAX_EXAMPLE_CHARS);
        match self.position(&item.action, &folder, &to_folder) {
            Some(index) => {
                let group = &mut self.0[index];
                group.count += 1;
                if group.examples.len() < MAX_EXAMPLES {
                    group.examples.push(name);
                }
            }
            None => {
                let examples = vec![name];
                self.0.push(Group { action: item.action.clone(), folder, to_folder, count: 1, examples });
            }
        }
    }

    fn position(&self, action: &str, folder: &Option<String>, to_folder: &Option<String>) -> Option<usize> {
        self.0
            .iter()
            .position(|group| group.action == action && group.folder == *folder && group.to_folder == *to_folder)
    }
}

impl Show for BatchSummary {
    fn show(&self, page: &mut Page) {
        page.line(format!("summary of {}", count(self.0.iter().map(|group| group.count).sum(), "change")));
        for Group { action, folder, to_folder, count, examples } in &self.0 {
            let mut item = format!("{action} {count} in {}", folder.as_deref().unwrap_or("other folders"));
            if let Some(to_folder) = to_folder.as_ref().filter(|to_folder| Some(*to_folder) != folder.as_ref()) {
                item += &format!(" to {to_folder}");
            }
            page.item(format!("{item}: {}{}", comma_list(examples), if *count > examples.len() { ", …" } else { "" }));
        }
    }
}
