//! What was done, as the owner thinks of it: calls and groups of calls, whatever tasks hold them. The index finds them.

mod call_group;
mod listed_call;
mod search;

pub use call_group::{CallGroup, FailedCommand, UndoState};
pub use listed_call::{CallOutcome, ListedCall};
pub(crate) use listed_call::{ChainLink, fold};
pub use search::{CallSearch, CallerFilter};
