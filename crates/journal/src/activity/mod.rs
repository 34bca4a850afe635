//! What was done, as the owner thinks of it: stretches of one connection's work in one workspace, whatever tasks hold
//! the calls. It is derived from the history, kept in memory, and brought up to date when it is asked.

pub(crate) mod line;
mod search;
mod work;

pub use crate::index::calls::Ledger;
pub use line::{Line, Outcome};
use parking_lot::{Mutex, MutexGuard};
pub use search::{Search, Who};
pub use work::{Failure, Standing, Work};

use crate::{history::History, timeline::Timeline};

#[derive(Default)]
pub struct Activity(Mutex<Ledger>);

impl Activity {
    /// The first call reads a small file of each call in the history. Later ones read only what is new.
    pub fn ledger(&self, history: &History, timeline: &Timeline) -> MutexGuard<'_, Ledger> {
        let mut ledger = self.0.lock();
        ledger.catch_up(history, timeline);
        ledger
    }
}
