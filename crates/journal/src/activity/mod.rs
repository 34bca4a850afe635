//! What was done, as the owner thinks of it: calls and groups of calls, whatever tasks hold them. The index finds them.

mod line;
mod search;
mod work;

pub use line::{Line, Outcome};
pub(crate) use line::{Link, fold};
pub use search::{Search, Who};
pub use work::{Failure, Standing, Work};
