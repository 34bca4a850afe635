//! Following a file through the moves that came after a change to it.

use std::collections::HashMap;

use onputer_workspace::change::{Change, ChangeId};

use crate::timeline::ChangePosition;

#[derive(Clone, Default)]
pub struct FileMoves {
    /// For each path, the times that a file left it, oldest first.
    departures: HashMap<String, Vec<(ChangePosition, Departure)>>,
    /// Where and when each deleted file came back.
    returns: HashMap<ChangeId, (String, ChangePosition)>,
}

#[derive(Clone)]
enum Departure {
    MovedTo(String),
    /// The file was deleted by this change. A deletion that is only planned has no id.
    Deleted(Option<ChangeId>),
}

impl FileMoves {
    /// Notes a change if it moves, deletes or restores a file. Changes must be added oldest first.
    pub fn add(
        &mut self,
        id: Option<ChangeId>,
        moment: ChangePosition,
        change: &Change<String>,
        reverses: Option<ChangeId>,
    ) {
        let (path, departure) = match (&change.before, &change.after, reverses) {
            (Some(before), None, _) => (&before.path, Departure::Deleted(id)),
            (Some(before), Some(after), _) if before.path != after.path => {
                (&before.path, Departure::MovedTo(after.path.clone()))
            }
            (None, Some(after), Some(deletion)) => {
                self.returns.insert(deletion, (after.path.clone(), moment));
                return;
            }
            _ => return,
        };
        self.departures.entry(path.clone()).or_default().push((moment, departure));
    }

    /// Where the file is now that was at `path` at that moment; or where it was last, if it has been deleted.
    pub fn locate<'a>(&'a self, mut path: &'a str, mut moment: ChangePosition) -> &'a str {
        while let Some(departures) = self.departures.get(path)
            && let Some((when, departure)) = departures.get(departures.partition_point(|(when, _)| *when <= moment))
        {
            (path, moment) = match departure {
                Departure::MovedTo(new_path) => (new_path, *when),
                Departure::Deleted(id) => match id.and_then(|id| self.returns.get(&id)) {
                    Some((new_path, returned)) => (new_path, (*returned).max(*when)),
                    None => break,
                },
            };
        }
        path
    }
}
