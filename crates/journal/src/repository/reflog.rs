//! The logs in which Git notes each move of a ref.

use std::collections::HashSet;

/// The beginnings and the parts of the messages with which Git notes a commit that it has just made.
const COMMITTING_COMMANDS: [&str; 4] = ["commit", "cherry-pick", "revert", "am:"];
const COMMITTING_STEPS: [&str; 6] = ["(pick)", "(reword)", "(squash)", "(fixup)", "(continue)", ": Merge made"];

/// One move of a ref. An id is `None` where the ref did not exist.
#[derive(PartialEq, Eq, Hash)]
pub struct ReflogEntry<'a> {
    pub old_id: Option<&'a str>,
    pub new_id: Option<&'a str>,
    /// Who moved it and when, then a tab and the message.
    rest: &'a str,
}

impl ReflogEntry<'_> {
    pub fn is_of_new_commit(&self) -> bool {
        let message = self.rest.split_once('\t').map_or("", |(_, message)| message);
        COMMITTING_COMMANDS.iter().any(|command| message.starts_with(command))
            || COMMITTING_STEPS.iter().any(|step| message.contains(step))
    }
}

/// The oldest comes first.
pub fn entries(log: &str) -> impl Iterator<Item = ReflogEntry<'_>> {
    log.lines().filter_map(|line| {
        let (old_id, rest) = line.split_once(' ')?;
        let (new_id, rest) = rest.split_once(' ')?;
        Some(ReflogEntry { old_id: object_id(old_id), new_id: object_id(new_id), rest })
    })
}

pub fn added_entries<'a>(before: &'a str, after: &'a str) -> impl Iterator<Item = ReflogEntry<'a>> {
    let earlier: HashSet<_> = entries(before).collect();
    entries(after).filter(move |entry| !earlier.contains(entry))
}

/// The word, if it is an object's id. Git writes zeros for no object.
pub fn object_id(word: &str) -> Option<&str> {
    let is_id = matches!(word.len(), 40 | 64)
        && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        && word.bytes().any(|byte| byte != b'0');
    if is_id { Some(word) } else { None }
}
